package streaming

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
)

// shippedFileMode is read-only, because all tasks share one copy. As in Hadoop, every
// shipped file is executable.
const shippedFileMode = 0o555

// A shipment is a directory with a copy of each file that tasks need.
type shipment struct {
	directory string
	entries   []shippedEntry
}

type shippedEntry struct {
	path, name string // path is absolute
	info       fs.FileInfo
	isArchive  bool
}

// addFile copies or extracts the file or directory at path as name, which defaults to its base name.
func (s *shipment) addFile(ctx context.Context, path, name string, isArchive bool) error {
	info, err := os.Stat(path)
	if err == nil {
		path, err = fspath.Abs(path)
	}
	if err != nil {
		return err
	}
	if name = cmp.Or(name, filepath.Base(path)); !filepath.IsLocal(name) || name == "." || strings.Contains(name, "/") {
		return fmt.Errorf("the link name is %q, expected a file name without a directory", name)
	}
	for _, entry := range s.entries {
		if entry.name == name && os.SameFile(entry.info, info) && entry.isArchive == isArchive {
			return nil
		} else if entry.name == name {
			return fmt.Errorf("%s is also shipped as %s: give one another name with PATH#NAME", entry.path, name)
		}
	}
	s.entries = append(s.entries, shippedEntry{path, name, info, isArchive})
	destination := s.directory + "/" + name
	if extract := selectExtractor(path); isArchive && extract != nil {
		return extractArchive(ctx, path, destination, extract)
	}
	scratchInfo, err := os.Stat(filepath.Dir(s.directory))
	if err != nil {
		return err
	}
	return copyTree(ctx, path, destination, []fs.FileInfo{scratchInfo})
}

// findName returns the name under which the file at path has been shipped.
func (s *shipment) findName(path string) (name string, isShipped bool) {
	info, _ := os.Stat(path)
	for _, entry := range s.entries {
		if !entry.isArchive && os.SameFile(entry.info, info) {
			return entry.name, true
		}
	}
	return "", false
}

// listSideInputs returns the originals, whose content is part of the job's fingerprint.
func (s *shipment) listSideInputs() (paths []string) {
	for _, entry := range s.entries {
		if _, err := input.ListSideInputs([]string{entry.path}); err == nil { // an empty directory is no side input
			paths = append(paths, entry.path)
		}
	}
	return paths
}

// formatList returns the shipped archives, or the other entries, as PATH#NAME,PATH#NAME.
func (s *shipment) formatList(isArchive bool) string {
	var uris []string
	for _, entry := range s.entries {
		if entry.isArchive == isArchive {
			uris = append(uris, entry.path+"#"+entry.name)
		}
	}
	return strings.Join(uris, ",")
}

// copyTree copies the file or directory at source, following symbolic links. It omits the
// directories in excluded, which are the copy's own and those being copied, and whatever is
// neither a directory nor a regular file.
func copyTree(ctx context.Context, source, destination string, excluded []fs.FileInfo) error {
	info, err := os.Stat(source)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case os.IsNotExist(err): // a dangling symbolic link
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		defer file.Close()
		return writeShippedFile(os.OpenFile, destination, file)
	case !info.IsDir() || slices.ContainsFunc(excluded, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	}
	entries, err := os.ReadDir(source)
	err = cmp.Or(err, os.Mkdir(destination, 0o700))
	for _, entry := range entries {
		if err == nil {
			err = copyTree(ctx, source+"/"+entry.Name(), destination+"/"+entry.Name(), append(excluded, info))
		}
	}
	return err
}

func writeShippedFile(openFile func(string, int, fs.FileMode) (*os.File, error), path string, content io.Reader) error {
	file, err := openFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, shippedFileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
