package workdir

// A remote work directory has no renames. An attempt uploads to keys of its own, and a commit
// journals which of them a name such as mr-X-all stands for.
//
//	runs/RUN/        the lock (lease.go), and the chunks of sequential sources
//	journal/         see remotejournal.go
//	attempts/RUN-N/  written by attempt N
//	new/  intent/    see remotepublish.go

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/tempdir"
)

const attemptsPrefix = "attempts/"

// A remoteArea is a [workArea] in object storage.
type remoteArea struct {
	// The local directory stages the files that the coordinator assembles. Its log is remote.
	*localDirectory
	scratch *tempdir.Directory
	lease   *lease
	journal *remoteJournal

	removals       sync.WaitGroup
	removalSlots   chan struct{}
	hasInterrupted atomic.Bool // some upload may be incomplete

	keysMu     sync.Mutex
	keys       map[string]string // of committed files, by name
	stagedURLs map[string]string // of the results that have been named, by that name
}

// openRemoteArea acquires the lease of root, unless l is that lease.
func openRemoteArea(ctx context.Context, root string, l *lease, options Options) (_ workArea, history *History, err error) {
	if l == nil {
		if l, err = acquireLease(ctx, root, options); err != nil {
			return nil, nil, err
		}
	}
	r := &remoteArea{lease: l, removalSlots: make(chan struct{}, rclone.Concurrency), stagedURLs: map[string]string{}}
	if r.scratch, err = tempdir.CreateScratch(); err != nil {
		l.release()
		return nil, nil, err
	}
	if history, err = r.recoverHistory(ctx, options); err != nil {
		l.release()
		return nil, nil, errors.Join(err, r.scratch.Remove())
	}
	if options.Work != "" {
		r.removals.Go(func() { removeExpiredTemporaries(ctx, fspath.Dir(root), l) })
	}
	return r, history, nil
}

func (r *remoteArea) recoverHistory(ctx context.Context, options Options) (_ *History, err error) {
	history := &History{objectKeys: map[string]string{}}
	if r.journal, err = openRemoteJournal(ctx, r.lease, r.scratch.Path, history.newReplayer(r.lease.root)); err != nil {
		return nil, explainFormatError(err, r.lease.root)
	}
	r.keys = history.objectKeys
	r.hasInterrupted.Store(history.Start != nil)
	isCommitted := map[string]bool{}
	for _, key := range r.keys {
		isCommitted[key] = true
	}
	if err := r.lease.removeInitialObjects(func(key string) bool { return strings.HasPrefix(key, attemptsPrefix) && !isCommitted[key] }); err != nil {
		return nil, err
	}
	if r.localDirectory, _, err = openLocal(options.Disk, r.scratch.Path); err != nil {
		return nil, err
	}
	r.log = &recordLog{journal: r.journal}
	if err := r.ResumeJob(); err != nil {
		r.localDirectory.Close()
		return nil, err
	}
	return history, nil
}

func (r *remoteArea) BeginJob(start *JobStart) error {
	r.journal = r.journal.startGeneration()
	r.log, r.keys = &recordLog{journal: r.journal}, map[string]string{}
	if err := r.log.append(record{Start: newStartRecord(start)}); err != nil {
		return err
	}
	// What remains of an earlier journal after a crash describes missing files, which are recomputed.
	return r.lease.removeInitialObjects(func(key string) bool { return parseRunID(key) == "" })
}

func (r *remoteArea) Sync() error { return r.journal.Sync() }

func (r *remoteArea) GetInputDirectory() string { return r.lease.getURL(runsPrefix + r.lease.runID) }

func (r *remoteArea) NewAttempt() (id, dir string, err error) {
	id = r.lease.runID + "-" + strconv.FormatInt(r.attemptCount.Add(1), 10)
	return id, r.lease.getURL(attemptsPrefix + id), r.lease.getLossError()
}

// DiscardAttempt leaves any objects to their worker, or to RemoveWorkDirectory.
func (r *remoteArea) DiscardAttempt(string) { r.hasInterrupted.Store(true) }

func (*remoteArea) ReleaseAttempt(string) {}

// commitObject makes name stand for the file that attempt has written at tempPath.
func (r *remoteArea) commitObject(name, attempt, tempPath string) error {
	key := attemptsPrefix + attempt + "/" + path.Base(tempPath)
	r.keysMu.Lock()
	r.keys[name] = key
	r.keysMu.Unlock()
	return r.log.append(record{Object: &objectRecord{Name: name, Key: key}})
}

// getKey returns a key without an object if name is not committed.
func (r *remoteArea) getKey(name string) string {
	r.keysMu.Lock()
	defer r.keysMu.Unlock()
	if key, isCommitted := r.keys[name]; isCommitted {
		return key
	}
	return attemptsPrefix + name
}

func (r *remoteArea) getURL(name string) string { return r.lease.getURL(r.getKey(name)) }

func (r *remoteArea) CommitMapOutput(attempt, prefix string, x, y int, _ kvfile.Sum) error {
	return r.commitObject(formatMapOutputName(prefix, x, y), attempt, GetTempMapOutputPath("", x, y))
}

func (r *remoteArea) GetMapOutputPath(prefix string, x, y int) string {
	return r.getURL(formatMapOutputName(prefix, x, y))
}

// RemoveMapOutput first makes the commits of the file's readers durable, in the background.
func (r *remoteArea) RemoveMapOutput(prefix string, x, y int) {
	url, journal := r.GetMapOutputPath(prefix, x, y), r.journal
	r.removals.Go(func() {
		r.removalSlots <- struct{}{}
		defer func() { <-r.removalSlots }()
		if journal.Sync() == nil {
			rclone.Remove(context.Background(), url) // RemoveWorkDirectory retries a failed removal
		}
	})
}

func (r *remoteArea) CommitResult(attempt string, taskIndex int, _ kvfile.Sum) error {
	return r.commitObject(formatCommittedName(taskIndex), attempt, GetTempResultPath("", taskIndex))
}

// RestoreResult compares only the length: an object is written whole, and only once.
func (r *remoteArea) RestoreResult(taskIndex int, sum kvfile.Sum) bool {
	size, exists := r.lease.initialSizes[r.getKey(formatCommittedName(taskIndex))]
	return exists && size == sum.Bytes
}

func (r *remoteArea) CopyResult(w io.Writer, taskIndex int, offset int64, sum kvfile.Sum) error {
	return copyVerified(w, r.getURL(formatCommittedName(taskIndex)), offset, sum)
}

func (r *remoteArea) NameResult(taskIndex int, name string, _ kvfile.Sum) error {
	url := r.getURL(formatCommittedName(taskIndex))
	r.keysMu.Lock()
	defer r.keysMu.Unlock()
	r.stagedURLs[name] = url
	return nil
}

func (r *remoteArea) locateStagedFile(name string) string {
	r.keysMu.Lock()
	defer r.keysMu.Unlock()
	if url, isRemote := r.stagedURLs[name]; isRemote {
		return url
	}
	return r.getStagingPath(name)
}

func (r *remoteArea) CommitPack(attempt string, id TaskID, _ kvfile.Sum) error {
	os.Remove(r.getPackPath(id)) // the copy of an earlier commit, if any
	return r.commitObject(path.Base(r.getPackPath(id)), attempt, GetTempPackPath(""))
}

// VerifyPack keeps a local copy for OpenPack.
func (r *remoteArea) VerifyPack(id TaskID, sum kvfile.Sum) error {
	localPath := r.getPackPath(id)
	if sum.Verify(localPath) == nil {
		return nil
	}
	if err := rclone.Copy(context.Background(), r.getURL(path.Base(localPath)), localPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return sum.Verify(localPath)
}

// RemoveOrphanedAttempt removes the objects in attemptURL, the directory of an attempt, if their
// job has removed its work directory: a worker that was frozen or disconnected can upload after that.
func RemoveOrphanedAttempt(ctx context.Context, attemptURL string) error {
	attemptsURL := fspath.Dir(attemptURL)
	entries, err := rclone.List(ctx, fspath.Dir(attemptsURL), false)
	if err != nil || len(entries) != 1 || entries[0].Path != path.Base(attemptsURL) {
		return err
	}
	if entries, err = rclone.List(ctx, attemptURL, false); err != nil {
		return err
	}
	var urls []string
	for _, entry := range entries {
		urls = append(urls, attemptURL+"/"+entry.Path)
	}
	return rclone.Remove(ctx, urls...)
}

func (r *remoteArea) Close() {
	r.removals.Wait()
	r.localDirectory.Close()
	r.scratch.Remove()
	r.lease.release()
}

func (r *remoteArea) RemoveWorkDirectory() error {
	defer r.Close()
	r.removals.Wait()
	r.journal.discardPending()
	sizes, err := r.lease.listObjects(context.Background())
	if err != nil {
		return err
	}
	if r.hasInterrupted.Load() {
		rclone.AbortUploads(context.Background(), r.lease.root) // needs a permission that small jobs do not
	}
	// The journal is removed last, so that a rerun after a crash sees that the job is complete.
	// Without its first segment, the others are ignored.
	directory := r.journal.getDirectory()
	for _, isSelected := range []func(key string) bool{
		func(key string) bool {
			if runID := parseRunID(key); runID != "" { // another run may be waiting for the lock
				return runID == r.lease.runID && path.Base(key) != tokenName
			}
			return !strings.HasPrefix(key, directory)
		},
		func(key string) bool { return key == formatSegmentKey(directory, 0) },
		func(key string) bool { return strings.HasPrefix(key, directory) },
	} {
		if err := r.lease.removeObjects(sizes, isSelected); err != nil {
			return err
		}
	}
	return nil
}
