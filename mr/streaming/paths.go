package streaming

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"mapreduce/mr"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/storage"
)

// ErrOutputExists means that the output directory exists, and the job is not to resume or overwrite.
var ErrOutputExists = errors.New("already exists")

// resolvePath returns the engine's path for a path or URI of Hadoop. isOnHDFS says whether
// Hadoop looks for a path without a scheme in HDFS, and not on the local file system.
func (o *Options) resolvePath(uri string, isOnHDFS bool) (string, error) {
	scheme, path := "", uri
	if match := regexp.MustCompile(`(?s)^([a-z][a-z0-9]*):(?://[^/]*|(/))(.*)`).FindStringSubmatch(uri); match != nil {
		scheme, path = match[1], match[2]+match[3]
	}
	switch scheme {
	case "":
		if isOnHDFS && filepath.IsAbs(path) {
			return o.hdfsRoot + path, nil
		}
		return path, nil
	case "file":
		return path, nil
	case "hdfs", "viewfs", "webhdfs", "maprfs", "wasb", "wasbs", "adl", "abfs", "abfss":
		if o.hdfsRoot == "" {
			return "", fmt.Errorf("the path %s %w without -hdfs-root or $MR_HDFS_ROOT, the local directory that holds the files of HDFS", uri, ErrUnsupported)
		}
		return strings.TrimSuffix(o.hdfsRoot, "/") + path, nil
	case "s3a", "s3n":
		return "s3" + uri[len(scheme):], nil
	}
	return uri, nil
}

// splitPathList splits list at each comma that is not within the braces of a pattern.
func splitPathList(list string) (paths []string) {
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth = max(depth-1, 0)
		case c == ',' && (depth == 0 || i == len(list)):
			if i > start {
				paths = append(paths, list[start:i])
			}
			start = i + 1
		}
	}
	return paths
}

// applyPaths sets the inputs and the output directory of job.
func (o *Options) applyPaths(job *mr.Job) (err error) {
	if len(o.inputs) == 0 || o.output == "" {
		return errors.New("-input and -output are required")
	}
	for _, list := range o.inputs {
		for _, uri := range splitPathList(list) {
			path, err := o.resolvePath(uri, true)
			if err != nil {
				return err
			}
			job.Inputs = append(job.Inputs, path)
		}
	}
	job.Out, err = o.resolvePath(o.output, true)
	return err
}

// CheckOutput returns [ErrOutputExists] if the output directory of job exists, unless job
// may resume or overwrite. Even then it rejects a directory with part files of another program.
func CheckOutput(job *mr.Job) error {
	tree := storage.NewTree(context.Background())
	if _, err := tree.Lstat(job.Out); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err := tree.Lstat(job.Out + "/" + manifest.WorkDirectory)
	isUnfinished := err == nil
	switch {
	case !job.Overwrite && !job.Resume && isUnfinished:
		return fmt.Errorf("the output directory %s %w: continue its job with -resume, or start from scratch with -overwrite", job.Out, ErrOutputExists)
	case !job.Overwrite && !job.Resume:
		return fmt.Errorf("the output directory %s %w: remove it, or replace its results with -overwrite", job.Out, ErrOutputExists)
	case isUnfinished: // its part files may be those of an interrupted publication
		return nil
	}
	summary, err := manifest.ReadOwnSummary(job.Out)
	if err != nil {
		return err
	}
	isListed := map[string]bool{}
	if summary != nil {
		for _, file := range summary.Files {
			isListed[file.Name] = true
		}
	}
	entries, err := tree.ReadDir(job.Out, false)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "part-") && !isListed[name] {
			return manifest.NewUnlistedFileError(job.Out + "/" + name)
		}
	}
	return err
}
