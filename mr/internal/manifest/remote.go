package manifest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
)

// A RemoteListing is the state of an output directory in object storage. Its methods apply the
// rules of the functions for a local directory.
type RemoteListing struct {
	Summary *Summary // nil if there is no _SUCCESS

	url      string
	names    []string        // of the objects directly in url
	isPrefix map[string]bool // by name
	isListed map[string]bool // by Summary
}

// readRemoteSummary is [ReadOwnSummary] for a URL.
func readRemoteSummary(ctx context.Context, url string) (*Summary, error) {
	reader := rclone.Open(ctx, url+"/"+SuccessFile)
	defer reader.Close()
	content, err := io.ReadAll(io.LimitReader(reader, maxSummaryBytes))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decodeOwnSummary(url+"/"+SuccessFile, content)
}

// ListRemote returns [ErrForeignFile] unless a job wrote the _SUCCESS and _SKIPPED at url.
func ListRemote(ctx context.Context, url string) (*RemoteListing, error) {
	entries, err := rclone.List(ctx, url, false)
	l := &RemoteListing{url: url, isPrefix: map[string]bool{}}
	for _, entry := range entries {
		if entry.IsDir {
			l.isPrefix[entry.Path] = true
		} else {
			l.names = append(l.names, entry.Path)
		}
	}
	if slices.Contains(l.names, SuccessFile) {
		l.Summary, err = readRemoteSummary(ctx, url)
	}
	if skippedURL := url + "/" + SkippedFile; err == nil && slices.Contains(l.names, SkippedFile) {
		err = checkSkippedContent(skippedURL, l.Summary, func() ([]byte, error) { return rclone.ReadFile(ctx, skippedURL) })
	}
	l.isListed = indexListedNames(l.Summary)
	return l, err
}

// ListPublishedFiles returns the names of the files that a publication has created.
func (l *RemoteListing) ListPublishedFiles() []string {
	names := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool {
		return !IsReservedName(name) && !l.isListed[name] && name != SkippedFile && name != SuccessFile
	})
	for name := range l.isListed {
		if l.isPrefix[GetOutputDirectoryName(name)] {
			names = append(names, name)
		}
	}
	return names
}

// CheckExtension is the function [CheckExtension].
func (l *RemoteListing) CheckExtension(extension string) error {
	for _, name := range l.names {
		if extension != "" && hasResultExtension(name, extension) && !l.isListed[name] {
			return NewUnlistedFileError(l.url + "/" + name)
		}
	}
	return nil
}

// CheckNewFiles returns [ErrForeignFile] if publishing the files of summary would replace, or
// mix them with, what the present _SUCCESS does not list.
func (l *RemoteListing) CheckNewFiles(ctx context.Context, summary *Summary) error {
	isNew := indexListedNames(summary)
	directories := ListOutputDirectories(ListFileNames(summary.NamedFiles))
	for _, name := range l.names {
		if _, isDirectoryName := slices.BinarySearch(directories, name); isDirectoryName || isNew[name] && !IsReservedName(name) && !l.isListed[name] {
			return NewUnlistedFileError(l.url + "/" + name)
		}
	}
	return parallel.ForEach(len(directories), rclone.Concurrency, func(index int) error {
		directory := directories[index]
		if !l.isPrefix[directory] {
			return nil
		}
		entries, err := rclone.List(ctx, l.url+"/"+directory, false)
		_, extension, _ := splitResultName(path.Base(summary.NamedFiles[0].Name))
		for _, entry := range entries {
			if name := directory + "/" + entry.Path; conflictsWithNamedFiles(entry.Path, extension) && !l.isListed[name] {
				return NewUnlistedFileError(l.url + "/" + name)
			}
		}
		return err
	})
}
