package live

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/flock"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/live/internal/aggregate"
)

const (
	stateVersion = 1
	lockName     = "live-lock"
	journalName  = "live-journal"

	// The journal is compacted when it exceeds growthFactor times its snapshot plus the slack,
	// so snapshots cost a bounded fraction of the appends.
	growthFactor           = 3
	defaultCompactionSlack = 4 << 20
)

var errStateLocked = errors.New("another server is using it: stop that server, or use another -state directory")

func getStateFormat() journal.Format { return journal.Format{Name: "live", Version: stateVersion} }

// A state persists a store in a directory, as one journal: a snapshot, followed by an
// entry for each later change. A snapshot is written and synced under a temporary name, so
// the journal always starts with a complete one.
//
// Only syncJournal may be called concurrently with other methods. After an error the state
// must be closed, because the store may have changes that it lacks.
type state struct {
	disk            disk.Disk
	dir             string
	compactionSlack int64
	owner           appIdentity
	store           *store
	lock            *flock.Lock

	mu           sync.Mutex // keeps the journal from being replaced during a sync
	journal      *journal.Journal
	snapshotSize int64 // in bytes
	hasChanged   bool  // since the snapshot
	record       []byte
}

// openState creates and locks the directory c.State, and loads it into an empty store.
func openState(c Config, o appIdentity, l *store) (*state, error) {
	directory, err := fspath.Abs(c.State)
	if err != nil {
		return nil, err
	}
	s := &state{disk: c.disk, dir: directory, compactionSlack: c.compactionSlack, owner: o, store: l}
	if err = s.lockDirectory(); err == nil {
		if err = s.loadJournal(c); err != nil {
			s.close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", s.dir, err)
	}
	return s, nil
}

func (s *state) getJournalPath() string { return filepath.Join(s.dir, journalName) }

func (s *state) lockDirectory() (err error) {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	if s.lock, err = flock.Acquire(filepath.Join(s.dir, lockName), 0o666); err == flock.ErrHeld {
		return errStateLocked
	}
	return err
}

func (s *state) getTemporaryPath() string { return s.getJournalPath() + "-tmp" }

// checkTemporaryFile rejects a file at the path of the next snapshot, unless an
// interrupted compaction has left it.
func (s *state) checkTemporaryFile() error {
	if err := journal.CheckReplaceable(s.getTemporaryPath(), getStateFormat()); err != nil {
		return fmt.Errorf("%w; snapshots are written to that path: move the file, or use another -state directory", err)
	}
	return nil
}

// appendEntry appends an entry that the store has applied. It is durable after
// syncJournal.
func (s *state) appendEntry(e entry, pairs []aggregate.Pairs) error {
	s.hasChanged = true
	if s.journal.Size() > growthFactor*s.snapshotSize+s.compactionSlack {
		return s.compactJournal()
	}
	return s.writeEntry(s.journal, e, pairs...)
}

func (s *state) writeEntry(to *journal.Journal, e entry, pairs ...aggregate.Pairs) error {
	if s.record = encodeEntry(s.record, e); len(s.record) > maxEntrySize {
		return fmt.Errorf("the app has too many counters: their entry has %d bytes, the limit is %d", len(s.record), maxEntrySize)
	}
	for _, p := range pairs {
		s.record = append(s.record, p...)
	}
	return to.Append(s.record)
}

// syncJournal makes all appended entries durable.
func (s *state) syncJournal() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.journal.Sync()
}

// compactJournal replaces the journal with a snapshot of the store.
func (s *state) compactJournal() error {
	if err := s.checkTemporaryFile(); err != nil {
		return err
	}
	temporary := s.getTemporaryPath()
	next, err := journal.Create(s.disk, temporary, getStateFormat())
	if err != nil {
		return err
	}
	if err = s.writeSnapshot(next); err == nil {
		err = s.disk.Rename(temporary, s.getJournalPath())
	}
	if err == nil {
		err = s.disk.Sync(s.dir)
	}
	if err != nil {
		next.Close()
		s.disk.Remove(temporary) // the disk may be full
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal != nil {
		s.journal.Close() // the snapshot has replaced that file
	}
	s.journal, s.snapshotSize, s.hasChanged = next, next.Size(), false
	return nil
}

func (s *state) writeSnapshot(to *journal.Journal) error {
	if err := s.writeEntry(to, entry{Kind: entryOwner, Owner: new(storedOwner(s.owner))}); err != nil {
		return err
	}
	for chunk := range s.store.IterateChunks() {
		if err := s.writeEntry(to, entry{Kind: entryPairs}, chunk); err != nil {
			return err
		}
	}
	if err := s.writeEntry(to, entry{Kind: entrySenders, Senders: exportSenders(s.store.senders), Counters: s.store.GetCounters()}); err != nil {
		return err
	}
	return to.Sync()
}

// close unlocks the directory. All acknowledged entries are already synced.
func (s *state) close() {
	if s.journal != nil {
		s.journal.Close()
	}
	s.lock.Release()
}
