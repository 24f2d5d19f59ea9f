package workdir

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/internal/taskresult"
)

// journalVersion must change with the meaning of a record, the format of the files that it
// describes, or the splits that a split policy produces. Version 2 adds revocations,
// and version 3 stages and packed files, all of which an older program would ignore.
const journalVersion = 3

// A History is the state that the journal of earlier runs describes.
type History struct {
	Start     *JobStart            // nil if no job was started
	Commits   []*taskresult.Commit // in order: a later one replaces an earlier one of its task
	Published bool                 // the job's results are published
	EndReason string               // why the job must not be resumed
	Failed    bool                 // the latest run ended with a task that exceeded its attempt limit

	intent     []fileRecord      // of a publication, if that is the last record
	objectKeys map[string]string // of the committed files of a remote work directory, by name
}

// A JobStart describes a job.
type JobStart struct {
	Job         string
	Identity    Identity
	SplitPolicy input.SplitPolicy

	// Version 1 lacks the following.
	SourcePolicy      input.SourcePolicy
	InputLayout       string            // a digest of the inputs without their timestamps
	CoordinatorParams string            // a digest of the parameters that no worker added
	Sources           map[string]string // digests of the files that commands name, by path

	// Version 2 lacks the following, which are set for an app of several stages.
	InputPolicies []InputPolicy // one for each Map that reads the job's inputs, in the app's order
	WorkerCount   int           // from which the number of tasks that read a dataset is derived
}

// An InputPolicy determines how one Map's input files are divided into tasks.
type InputPolicy struct {
	Split  input.SplitPolicy
	Source input.SourcePolicy
}

// An Identity holds digests of all that determines a job's results.
type Identity struct {
	Inputs, Options string
	fingerprint.Fingerprint
}

// A TaskID names a task of the job.
type TaskID struct {
	Phase string
	Task  int
}

// A recordLog is a journal of gob-encoded records; unlike JSON, gob preserves strings that are
// not UTF-8. Each run writes one gob stream, so that types are described once, and
// starts it with an empty record.
type recordLog struct {
	journal recordWriter

	mu  sync.Mutex
	buf bytes.Buffer
	enc *gob.Encoder
}

// A recordWriter is a [journal.Journal] or a [remoteJournal].
type recordWriter interface {
	Append(record []byte) error
	Sync() error
	Close() error
}

func getJournalFormat() journal.Format {
	return journal.Format{Name: "job", Version: journalVersion, OldestVersion: 1}
}

func createLog(d disk.Disk, path string) (*recordLog, error) {
	j, err := journal.Create(d, path, getJournalFormat())
	return &recordLog{journal: j}, err
}

// openLog returns a nil log if there is no journal.
func openLog(d disk.Disk, path string) (*recordLog, *History, error) {
	var h History
	j, err := journal.Open(d, path, getJournalFormat(), h.newReplayer(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &h, nil
	case err != nil:
		return nil, nil, explainFormatError(err, filepath.Dir(path))
	}
	return &recordLog{journal: j}, &h, nil
}

func explainFormatError(err error, workDirectory string) error {
	if _, isFormatError := errors.AsType[*journal.FormatError](err); isFormatError {
		return fmt.Errorf("%w: finish that job with the program that started it, or remove %s", err, workDirectory)
	}
	return err
}

// newReplayer returns the function that applies the successive records of the journal at path to h.
func (h *History) newReplayer(path string) func(encoded []byte) error {
	var buf bytes.Buffer
	dec := gob.NewDecoder(&buf)
	recordCount := 0
	return func(encoded []byte) error {
		recordCount++
		if len(encoded) == 0 {
			dec = gob.NewDecoder(&buf)
			return nil
		}
		buf.Write(encoded)
		var r record
		if err := dec.Decode(&r); err != nil {
			return &journal.FormatError{Path: path, Err: fmt.Errorf("decoding record %d: %w", recordCount, err)}
		}
		h.applyRecord(r)
		return nil
	}
}

func (h *History) applyRecord(r record) {
	h.intent, h.Failed = r.Publish, r.Failed
	switch {
	case r.Start != nil:
		h.Start = r.Start.toStart()
	case r.Commit != nil:
		h.Commits = append(h.Commits, r.Commit.ToCommit())
	case r.Object != nil && h.objectKeys != nil:
		h.objectKeys[r.Object.Name] = r.Object.Key
	case r.Ended != "":
		h.EndReason = r.Ended
	case r.Revoked != nil:
		revoked := map[taskRecord]bool{}
		for _, id := range r.Revoked {
			revoked[id] = true
		}
		h.Commits = slices.DeleteFunc(h.Commits, func(c *taskresult.Commit) bool { return revoked[taskRecord{c.Phase, c.Task}] })
	}
}

// RevokeCommits journals that the commits of the given tasks must not be used.
func (d *localDirectory) RevokeCommits(tasks []TaskID) error {
	var revoked []taskRecord
	for _, id := range tasks {
		revoked = append(revoked, taskRecord(id))
	}
	return d.log.append(record{Revoked: revoked})
}

// RecordFailure journals that this run ends with a task that exceeded its attempt limit.
func (d *localDirectory) RecordFailure() error { return d.log.append(record{Failed: true}) }

func (l *recordLog) append(r record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.enc == nil {
		if err := l.journal.Append(nil); err != nil {
			return err
		}
		l.enc = gob.NewEncoder(&l.buf)
	}
	l.buf.Reset()
	if err := l.enc.Encode(&r); err != nil {
		return err
	}
	return l.journal.Append(l.buf.Bytes())
}

func (l *recordLog) sync() error { return l.journal.Sync() }

// close ignores errors, because every record that must be durable has been synced.
func (l *recordLog) close() {
	if l != nil {
		l.journal.Close()
	}
}
