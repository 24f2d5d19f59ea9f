package workdir

// The result of task Y is committed as new/result-Y. Only publication knows how many
// result files there are, so it gives them their names, still in new/.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/rclone"
)

func formatCommittedName(taskIndex int) string { return "result-" + strconv.Itoa(taskIndex) }

func (d *localDirectory) getStagingPath(name string) string {
	if manifest.GetOutputDirectoryName(name) != "" {
		return d.getWorkPath(manifest.StagingDirectory, namedDirectory, name)
	}
	return d.getWorkPath(manifest.StagingDirectory, name)
}

// CommitResult moves the attempt's result file to the staging directory.
func (d *localDirectory) CommitResult(attempt string, taskIndex int, sum kvfile.Sum) error {
	d.mu.Lock()
	delete(d.restoredNames, taskIndex)
	d.mu.Unlock()
	return d.renameVerified(GetTempResultPath(d.getWorkPath(attempt), taskIndex), d.getStagingPath(formatCommittedName(taskIndex)), sum)
}

// RestoreResult reports whether a result of task taskIndex that matches sum is staged. It
// may already have a result name: from an interrupted publication, or from version 1,
// which named results at their commit.
func (d *localDirectory) RestoreResult(taskIndex int, sum kvfile.Sum) bool {
	if sum.Verify(d.getStagingPath(formatCommittedName(taskIndex))) == nil {
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.restoredNames == nil {
		d.restoredNames, d.unclaimedNames = map[int]string{}, d.indexNamedResults()
	}
	// Results are restored and named in different orders, so equal checksums prove too
	// little: among several files, only the one with the task's own index is accepted.
	names := d.unclaimedNames[sum]
	for i, name := range names {
		if index, isResult := manifest.ParseResultIndex(name); isResult && (len(names) == 1 || index == taskIndex) {
			d.restoredNames[taskIndex], names[i] = name, ""
			return true
		}
	}
	return false
}

// indexNamedResults returns the readable staged files that have result names, by checksum.
func (d *localDirectory) indexNamedResults() map[kvfile.Sum][]string {
	names := map[kvfile.Sum][]string{}
	entries, _ := os.ReadDir(d.getWorkPath(manifest.StagingDirectory))
	for _, entry := range entries {
		var sum kvfile.Sum
		if name := entry.Name(); manifest.IsResultName(name) && copyFile(&sum, d.getStagingPath(name)) == nil {
			names[sum] = append(names[sum], name)
		}
	}
	return names
}

// GatherResults gives restored results their committed names, so that naming one result
// cannot replace another. It precedes the next three methods. No task may be running.
func (d *localDirectory) GatherResults() error {
	// An earlier run may have staged a _SUCCESS, which describes the names that are undone here.
	if err := d.disk.Remove(d.getStagingPath(manifest.SuccessFile)); err != nil {
		return d.classifyError(err)
	}
	for taskIndex, name := range d.restoredNames {
		if err := d.renameIfExists(d.getStagingPath(name), d.getStagingPath(formatCommittedName(taskIndex))); err != nil {
			return err
		}
		delete(d.restoredNames, taskIndex)
	}
	return nil
}

// NameResult makes the result of task taskIndex the staged file name, without a copy.
func (d *localDirectory) NameResult(taskIndex int, name string, sum kvfile.Sum) error {
	return d.renameVerified(d.getStagingPath(formatCommittedName(taskIndex)), d.getStagingPath(name), sum)
}

// CreateResult creates and syncs the staged file name, and returns its checksum.
func (d *localDirectory) CreateResult(name string, writeContent func(io.Writer) error) (sum kvfile.Sum, _ error) {
	file, err := d.createNewFile(d.getStagingPath(name))
	if err != nil {
		return sum, d.classifyError(err)
	}
	file.WritesBackEarly = true
	if err = writeContent(io.MultiWriter(file, &sum)); err == nil {
		err = file.Sync()
	}
	return sum, d.classifyError(cmp.Or(err, file.Close()))
}

// CopyResult writes the result of task taskIndex to w, from offset on. It then returns
// [kvfile.ErrCorrupt] if the whole file does not match sum.
func (d *localDirectory) CopyResult(w io.Writer, taskIndex int, offset int64, sum kvfile.Sum) error {
	return copyVerified(w, d.getStagingPath(formatCommittedName(taskIndex)), offset, sum)
}

// copyVerified is CopyResult for the file at a path or URL.
func copyVerified(w io.Writer, path string, offset int64, sum kvfile.Sum) error {
	suffix := &suffixWriter{destination: w, offset: offset}
	if err := copyFile(suffix, path); err != nil {
		return err
	}
	if suffix.sum != sum {
		return fmt.Errorf("%s is %w: its length and checksum are %v, expected %v", path, kvfile.ErrCorrupt, suffix.sum, sum)
	}
	return nil
}

const copyBufferSize = 256 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

func copyFile(w io.Writer, path string) (err error) {
	var file io.ReadCloser
	if fspath.IsURL(path) {
		file = rclone.Open(context.Background(), path)
	} else if file, err = os.Open(path); err != nil {
		return err
	}
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	_, err = io.CopyBuffer(w, struct{ io.Reader }{file}, buffer[:]) // without WriteTo, which has a small buffer
	return errors.Join(err, file.Close())
}

// A suffixWriter checksums all bytes, and forwards those from offset on.
type suffixWriter struct {
	destination io.Writer
	offset      int64
	sum         kvfile.Sum
}

func (s *suffixWriter) Write(p []byte) (int, error) {
	if start := max(s.offset-s.sum.Bytes, 0); start < int64(len(p)) {
		if _, err := s.destination.Write(p[start:]); err != nil {
			return 0, err
		}
	}
	return s.sum.Write(p)
}
