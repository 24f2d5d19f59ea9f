package workdir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"mapreduce/mr/internal/commitrecord"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/taskresult"
)

// NewAttempt allocates an attempt ID and creates the attempt's directory.
func (d *localDirectory) NewAttempt() (id, dir string, err error) {
	id = d.runID + "-" + strconv.FormatInt(d.attemptCount.Add(1), 10)
	dir = d.getWorkPath(id)
	if freeDirectory, ok := d.takeFreeDirectory(); ok && d.disk.Rename(d.getWorkPath(freeDirectory), dir) == nil {
		return id, dir, nil
	}
	return id, dir, d.classifyError(d.ensureDirectory(dir))
}

// DiscardAttempt removes the directory of an abandoned attempt. It renames the directory first,
// so that a worker that still runs can create no more files in it. Errors are ignored:
// the next Open removes what is left.
func (d *localDirectory) DiscardAttempt(attempt string) {
	dir := d.getWorkPath(attempt)
	if !strings.HasSuffix(dir, discardedSuffix) && d.disk.Rename(dir, dir+discardedSuffix) == nil {
		dir += discardedSuffix
	}
	d.disk.Remove(dir)
}

// ReleaseAttempt makes the directory of a committed attempt available to NewAttempt. Renaming
// it costs a fraction of a removal and a mkdir, which would dominate the coordinator's
// CPU time.
func (d *localDirectory) ReleaseAttempt(attempt string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.freeDirectories = append(d.freeDirectories, attempt)
}

func (d *localDirectory) takeFreeDirectory() (attempt string, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := len(d.freeDirectories) - 1
	if last < 0 {
		return "", false
	}
	attempt, d.freeDirectories = d.freeDirectories[last], d.freeDirectories[:last]
	return attempt, true
}

// GetTempMapOutputPath returns the path in the attempt directory dir for the output of map x for
// partition y.
func GetTempMapOutputPath(dir string, x, y int) string {
	return filepath.Join(dir, formatMapOutputName("", x, y)+"-tmp")
}

// GetTempResultPath returns the path in the attempt directory dir for result file y.
func GetTempResultPath(dir string, y int) string {
	return filepath.Join(dir, manifest.FormatResultName(y, 1)+"-tmp")
}

func formatMapOutputName(prefix string, x, y int) string {
	if y == taskresult.AllPartitions {
		return "mr-" + prefix + strconv.Itoa(x) + "-all"
	}
	return "mr-" + prefix + strconv.Itoa(x) + "-" + strconv.Itoa(y)
}

// GetMapOutputPath returns the path of the committed pairs of map x for partition y. prefix
// is empty unless the job has several stages.
func (d *localDirectory) GetMapOutputPath(prefix string, x, y int) string {
	return d.getWorkPath(formatMapOutputName(prefix, x, y))
}

// CommitMapOutput renames the attempt's output of map x for partition y to its committed
// path.
func (d *localDirectory) CommitMapOutput(attempt, prefix string, x, y int, sum kvfile.Sum) error {
	return d.renameVerified(GetTempMapOutputPath(d.getWorkPath(attempt), x, y), d.GetMapOutputPath(prefix, x, y), sum)
}

// RemoveMapOutput removes the committed output of map x for partition y. Errors are ignored.
func (d *localDirectory) RemoveMapOutput(prefix string, x, y int) {
	d.disk.Remove(d.GetMapOutputPath(prefix, x, y))
}

// RecordCommit journals a commit whose files have been moved.
func (d *localDirectory) RecordCommit(c *taskresult.Commit) error {
	return d.classifyError(d.log.append(record{Commit: commitrecord.New(c)}))
}

// renameVerified renames a file whose checksum is sum. NFS may repeat a rename whose reply was
// lost, and then returns ENOENT, so a destination that matches sum counts as success.
func (d *localDirectory) renameVerified(from, to string, sum kvfile.Sum) error {
	err := d.disk.Rename(from, to)
	if err = d.classifyError(err); errors.Is(err, fs.ErrNotExist) {
		if disk.Revalidate(to); sum.Verify(to) == nil {
			return nil
		}
	}
	return err
}
