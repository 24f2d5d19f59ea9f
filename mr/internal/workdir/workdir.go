// Package workdir manages a job's output directory and the work directory inside it:
// locking, commits, the journal and the publication of results.
//
//	OUT/mr-out-N, _SKIPPED     results
//	OUT/_SUCCESS               exists only while the results are complete
//	OUT/.mr-work/
//	    lock                   held by the one coordinator
//	    journal                the committed tasks
//	    mr-X-Y                 committed output of map X for partition Y
//	    RUN-owner/             a run's fencing token; see ownership.go
//	    RUN-input/             marks a run as live; holds its copy of stdin
//	    RUN-N/mr-X-Y-tmp       being written by attempt N
//	    RUN-N/mr-out-Y-tmp
//	    new/  old/             results awaiting publication; those they replace
//
// Workers write only in the directory of their attempt. RUN is random, so no two
// attempts share a directory, even across restarts and jobs.
//
// That is the layout of a local directory; remote.go has that of one in object storage. With
// -work, the work directory and the output directory are locked separately (directory.go).
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/flock"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
)

const (
	lockName        = "lock"
	journalName     = "journal"
	backupDirectory = "old"
	discardedSuffix = "-dead"
)

// ErrLocked means that another coordinator holds the lock of the output directory.
var ErrLocked = errors.New("another job is writing there")

// A localDirectory is a locked output directory. The methods for attempts and commits may be
// called concurrently.
type localDirectory struct {
	disk            disk.Disk
	outputDirectory string // absolute
	workDirectory   string
	lock            *flock.Lock
	log             *recordLog
	runID           string
	attemptCount    atomic.Int64
	isTemporary     bool

	removalCount atomic.Int64
	revokedToken bool // an earlier run had not closed the directory, and may be live

	mu              sync.Mutex
	freeDirectories []string // empty directories of committed attempts, for reuse

	// The staged files that an earlier run has given result names; see RestoreResult.
	restoredNames  map[int]string // by task index
	unclaimedNames map[kvfile.Sum][]string
}

// openLocal creates and locks the directory out, finishes any interrupted publication,
// removes the attempts of earlier runs, and returns the history of those runs. It
// returns [manifest.ErrForeignFile] if out holds a _SUCCESS or _SKIPPED of another tool.
func openLocal(fileSystem disk.Disk, out string) (*localDirectory, *History, error) {
	out, err := fspath.Abs(out)
	if err != nil {
		return nil, nil, err
	}
	d := &localDirectory{disk: fileSystem, outputDirectory: out, workDirectory: filepath.Join(out, manifest.WorkDirectory), runID: newRunID()}
	if !pathExists(d.workDirectory) { // no publication to finish, so reject out before creating anything in it
		if err := manifest.CheckMarkers(out); errors.Is(err, manifest.ErrForeignFile) && !pathExists(d.workDirectory) {
			return nil, nil, err
		}
	}
	if err := d.acquireLock(); err != nil {
		return nil, nil, err
	}
	if err := d.createToken(); err != nil {
		d.lock.Release()
		return nil, nil, err
	}
	history, err := d.recoverHistory()
	if err != nil {
		err = d.classifyError(err)
		d.Close()
		return nil, nil, err
	}
	return d, history, nil
}

func (d *localDirectory) acquireLock() (err error) {
	if err := os.MkdirAll(d.workDirectory, 0o777); err != nil {
		return err
	}
	if d.lock, err = flock.Acquire(d.getWorkPath(lockName), 0o666); err == flock.ErrHeld {
		return newLockedError()
	}
	return err
}

func newLockedError() error {
	return fmt.Errorf("%w: wait for it to end, stop it, or choose another output directory", ErrLocked)
}

func (d *localDirectory) recoverHistory() (history *History, err error) {
	if err := d.revokeOtherRuns(); err != nil {
		return nil, err
	}
	if d.log, history, err = openLog(d.disk, d.getWorkPath(journalName)); err != nil {
		return nil, err
	}
	if err := d.finishPublication(history); err != nil {
		return nil, fmt.Errorf("finishing the publication of an earlier run: %w", err)
	}
	if err := d.removeOrphanedSuccess(); err != nil {
		return nil, err
	}
	err = d.removeStaleEntries(func(name string) bool { return name == manifest.StagingDirectory || strings.HasPrefix(name, "mr-") })
	if err != nil {
		return nil, err
	}
	return history, d.ensureDirectory(d.GetInputDirectory())
}

// BeginJob starts a job from scratch: it replaces the journal and removes all earlier work.
// The start record is durable only after Sync.
func (d *localDirectory) BeginJob(start *JobStart) (err error) {
	defer func() { err = d.classifyError(err) }()
	log, err := createLog(d.disk, d.getWorkPath(journalName))
	if err != nil {
		return err
	}
	d.log.close()
	d.log = log
	if err := d.removeStaleEntries(func(name string) bool { return d.getWorkPath(name) == d.GetInputDirectory() }); err != nil {
		return err
	}
	if err := d.ensureDirectory(d.getWorkPath(manifest.StagingDirectory)); err != nil {
		return err
	}
	return d.log.append(record{Start: newStartRecord(start)})
}

// ResumeJob prepares the directory for resuming the job of the earlier run.
func (d *localDirectory) ResumeJob() error {
	return d.classifyError(d.ensureDirectory(d.getWorkPath(manifest.StagingDirectory)))
}

// Sync makes the journal and its directory entries durable.
func (d *localDirectory) Sync() error {
	if d.isTemporary {
		return nil
	}
	return d.classifyError(errors.Join(d.log.sync(), d.disk.Sync(d.workDirectory), d.disk.Sync(d.outputDirectory)))
}

// RecordEnd journals the reason why the job must not be resumed.
func (d *localDirectory) RecordEnd(reason string) error {
	if err := d.checkOwnership(); err != nil {
		return err
	}
	return d.log.append(record{Ended: reason})
}

// Close releases the lock, and keeps the committed work for a later run.
func (d *localDirectory) Close() {
	d.log.close()
	for _, name := range append(d.freeDirectories, filepath.Base(d.GetInputDirectory())) {
		d.disk.Remove(d.getWorkPath(name)) // the next Open retries a failed removal
	}
	d.removeToken()
	d.lock.Release()
}

// RemoveWorkDirectory removes the work directory and releases the lock.
func (d *localDirectory) RemoveWorkDirectory() error {
	d.log.close()
	// The journal is removed last, so that a rerun after a crash sees that the job is complete.
	err := d.removeStaleEntries(func(string) bool { return false })
	if err == nil {
		err = errors.Join(d.disk.Remove(d.getWorkPath(journalName)), d.disk.Remove(d.getWorkPath(lockName)))
	}
	if ownershipErr := d.checkOwnership(); errors.Is(ownershipErr, ErrOwnershipLost) {
		d.lock.Release()
		return ownershipErr
	}
	d.removeToken()
	d.lock.Release()
	os.Remove(d.workDirectory) // fails if another job has locked the directory since
	return err
}

// removeStaleEntries removes all entries of the work directory except the lock, the journal, the
// token and those for which keep is true.
func (d *localDirectory) removeStaleEntries(keep func(name string) bool) error {
	entries, err := os.ReadDir(d.workDirectory)
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := e.Name()
		switch {
		case name == lockName, name == journalName, name == d.getTokenName(), keep(name):
		case strings.HasPrefix(name, ".nfs"): // NFS removes these when they are closed
		case name == manifest.StagingDirectory, name == backupDirectory:
			err = d.removeDirectory(name)
		case !e.IsDir():
			err = d.disk.Remove(d.getWorkPath(name))
			if errors.Is(err, syscall.EBUSY) {
				err = nil // a worker still has the file open; it is skipped
			}
		default:
			d.DiscardAttempt(name) // ignores errors, since its worker may still be writing
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// GetInputDirectory returns a directory that is unique to this run. A worker that sees it shares
// the coordinator's file system.
func (d *localDirectory) GetInputDirectory() string { return d.getWorkPath(d.runID + "-input") }

func (d *localDirectory) getWorkPath(names ...string) string {
	return d.workDirectory + "/" + strings.Join(names, "/")
}

// ensureDirectory creates path unless it exists, as it does when NFS repeats the request.
func (d *localDirectory) ensureDirectory(path string) error {
	if err := d.disk.Mkdir(path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
