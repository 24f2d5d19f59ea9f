package workdir

// An object cannot be appended to, so a remote journal is a series of segments, each in the
// format of package journal: journal/GENERATION-RUN/INDEX. Every run and every new job starts a
// generation, whose segment 0 repeats all earlier records. Only the latest generation is read, so
// the late writes of a run that has lost its lock mix with nothing.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
)

const (
	journalPrefix = "journal/"
	// flushDelay is how long records are collected for one segment. A killed coordinator repeats
	// the tasks whose commits it has not flushed.
	flushDelay = 250 * time.Millisecond
)

// A remoteJournal is a [recordWriter] that uploads in the background. After an error all calls fail.
type remoteJournal struct {
	lease      *lease
	scratch    string // a local directory
	generation int

	flushMu      sync.Mutex // precedes mu
	segmentCount int

	mu         sync.Mutex
	pending    [][]byte
	flushTimer *time.Timer // nil unless a flush is due
	isClosed   bool
	err        error
}

func formatSegmentKey(directory string, index int) string {
	return fmt.Sprintf("%s/%08d", directory, index)
}

func (j *remoteJournal) getDirectory() string {
	return fmt.Sprintf("%s%08d-%s", journalPrefix, j.generation, j.lease.runID)
}

// openRemoteJournal replays the latest generation, and returns the one that continues it.
func openRemoteJournal(ctx context.Context, l *lease, scratch string, replay func(record []byte) error) (*remoteJournal, error) {
	j, latest := &remoteJournal{lease: l, scratch: scratch}, ""
	for key := range l.initialSizes {
		if directory, isFirst := strings.CutSuffix(key, formatSegmentKey("", 0)); isFirst && strings.HasPrefix(key, journalPrefix) {
			latest = max(latest, directory)
		}
	}
	var segmentURLs []string
	for l.initialSizes[formatSegmentKey(latest, len(segmentURLs))] > 0 {
		segmentURLs = append(segmentURLs, l.getURL(formatSegmentKey(latest, len(segmentURLs))))
	}
	segments := make([][]byte, len(segmentURLs))
	err := parallel.ForEach(len(segments), rclone.Concurrency, func(index int) (err error) {
		segments[index], err = rclone.ReadFile(ctx, segmentURLs[index])
		return err
	})
	for index := 0; index < len(segments) && err == nil; index++ {
		err = journal.ReadComplete(segments[index], segmentURLs[index], getJournalFormat(), func(record []byte) error {
			j.pending = append(j.pending, slices.Clone(record))
			return replay(record)
		})
	}
	if errors.Is(err, journal.ErrIncomplete) {
		err = nil // as in a local journal, the intact prefix counts
	}
	fmt.Sscanf(latest, journalPrefix+"%d", &j.generation) // 0 if there is none
	j.generation++
	return j, err
}

// startGeneration closes j, and returns an empty journal that supersedes it.
func (j *remoteJournal) startGeneration() *remoteJournal {
	j.discardPending()
	return &remoteJournal{lease: j.lease, scratch: j.scratch, generation: j.generation + 1}
}

func (j *remoteJournal) Append(record []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = j.lease.getLossError()
	}
	if j.err == nil && !j.isClosed {
		if j.pending = append(j.pending, slices.Clone(record)); j.flushTimer == nil {
			j.flushTimer = time.AfterFunc(flushDelay, func() { j.Sync() }) // the next call returns any error
		}
	}
	return j.err
}

func (j *remoteJournal) Sync() error {
	j.flushMu.Lock()
	defer j.flushMu.Unlock()
	j.mu.Lock()
	records, err := j.pending, j.err
	if j.pending = nil; j.flushTimer != nil {
		j.flushTimer.Stop()
		j.flushTimer = nil
	}
	j.mu.Unlock()
	if err != nil || len(records) == 0 {
		return err
	}
	err = j.uploadSegment(records)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = errors.Join(j.err, err)
	return j.err
}

func (j *remoteJournal) uploadSegment(records [][]byte) error {
	path := j.scratch + "/segment"
	defer os.Remove(path)
	segment, err := journal.Create(disk.Disk{}, path, getJournalFormat())
	if err != nil {
		return err
	}
	for _, record := range records {
		err = segment.Append(record) // an error persists
	}
	if err := errors.Join(err, segment.Close(), j.lease.getLossError()); err != nil {
		return err
	}
	j.segmentCount++
	return rclone.Copy(context.Background(), path, j.lease.getURL(formatSegmentKey(j.getDirectory(), j.segmentCount-1)))
}

// discardPending closes j, and returns when no upload is in flight.
func (j *remoteJournal) discardPending() {
	j.flushMu.Lock()
	defer j.flushMu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending, j.isClosed = nil, true
}

// Close uploads the pending records, unless they are only those of the previous generation.
func (j *remoteJournal) Close() (err error) {
	j.mu.Lock()
	hasNewRecords := j.flushTimer != nil
	j.mu.Unlock()
	if hasNewRecords {
		err = j.Sync()
	}
	j.discardPending()
	return err
}
