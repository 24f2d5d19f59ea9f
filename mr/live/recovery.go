package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"mapreduce/mr/internal/journal"
	"mapreduce/mr/live/internal/aggregate"
)

// A CorruptionError gives the file and offset at which a state is corrupt. [Listen]
// returns it, and changes nothing, unless [Config].Salvage is set.
type CorruptionError = journal.CorruptionError

// loadJournal replays the journal into the store and opens it for appending, or creates it.
func (s *state) loadJournal(c Config) error {
	info, err := os.Lstat(s.getJournalPath())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := s.disk.Sync(s.dir + "/.."); err != nil { // the directory may be new too
			return err
		}
		return s.compactJournal()
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, and a snapshot would replace it: give -state the directory that holds the journal itself", s.getJournalPath())
	}
	if err := s.checkTemporaryFile(); err != nil {
		return err
	}

	r := &replayer{state: s, config: c}
	intactSize, err := journal.ReadStrict(s.getJournalPath(), getStateFormat(), r.replayRecord, r.handleCorruption)
	if err == nil && !r.hasSnapshot && len(r.corruptions) == 0 {
		// A snapshot is synced before it gets its name, so no crash can truncate it.
		err = r.handleCorruption(&CorruptionError{Path: s.getJournalPath(), Offset: intactSize, Reason: "the snapshot is truncated"})
	}
	switch {
	case err != nil:
		return err
	case len(r.corruptions) > 0:
		return r.finishSalvage()
	}
	if s.journal, err = journal.Reopen(s.disk, s.getJournalPath(), intactSize); err != nil {
		return err
	}
	if tornSize := info.Size() - intactSize; tornSize > 0 {
		c.Log(fmt.Sprintf("dropped an incomplete record of %d bytes at the end of %s, left by an interrupted write", tornSize, s.getJournalPath()))
	}
	if c.Adopt {
		return s.compactJournal()
	}
	// What the last server wrote but did not sync may now be acknowledged.
	return errors.Join(s.syncJournal(), s.disk.Sync(s.dir))
}

// A replayer applies the records of a journal to the store of a state.
type replayer struct {
	state  *state
	config Config
	delta  aggregate.Delta

	hasOwner, hasSnapshot bool
	corruptions           []*CorruptionError // that the salvage has skipped
}

func (r *replayer) replayRecord(record []byte) error {
	s := r.state
	e, pairs, err := decodeRecord(record)
	switch {
	case err != nil:
		return fmt.Errorf("decoding a record of %s: %w", s.getJournalPath(), err)
	case e.Kind == entryOwner:
		r.hasOwner = true
		return s.owner.checkCompatible(appIdentity(*e.Owner), r.config.Adopt)
	case !r.hasOwner:
		return r.newMissingOwnerError()
	}
	if s.hasChanged = r.hasSnapshot; !r.hasSnapshot {
		s.snapshotSize += int64(len(record))
		r.hasSnapshot = e.Kind == entrySenders
	}
	s.store.PartitionPairs(pairs, &r.delta)
	r.delta.Counters = e.Counters
	if err := s.store.RestoreDelta(&r.delta); err != nil {
		return err
	}
	s.store.updateSenders(e)
	return nil
}

func (r *replayer) handleCorruption(corruption *CorruptionError) error {
	if !r.config.Salvage {
		return fmt.Errorf("%w; the file is unchanged: restore it from a backup, or serve once with -salvage to continue from its intact records", corruption)
	}
	r.corruptions = append(r.corruptions, corruption)
	return nil
}

func (r *replayer) newMissingOwnerError() error {
	return fmt.Errorf("%w; the file is unchanged: restore it from a backup, or use another -state directory",
		&CorruptionError{Path: r.state.getJournalPath(), Reason: "the first record, which identifies the app, is lost, so the others cannot be salvaged"})
}

// finishSalvage keeps the corrupt journal under an unused name, and replaces it with a snapshot.
func (r *replayer) finishSalvage() error {
	if !r.hasOwner {
		return r.newMissingOwnerError()
	}
	backupPath, err := r.state.backUpJournal()
	if err != nil {
		return fmt.Errorf("keeping a copy of the corrupt journal: %w", err)
	}
	for _, corruption := range r.corruptions {
		r.config.Log("salvage skipped data: " + corruption.Error())
	}
	r.config.Log("the corrupt journal is kept as " + backupPath)
	return r.state.compactJournal()
}

// backUpJournal copies the journal to a new file, which it syncs.
func (s *state) backUpJournal() (backupPath string, _ error) {
	source, err := os.Open(s.getJournalPath())
	if err != nil {
		return "", err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return "", err
	}
	backup, err := os.CreateTemp(s.dir, journalName+"-corrupt-")
	if err != nil {
		return "", err
	}
	_, err = backup.ReadFrom(source)
	if err = errors.Join(err, backup.Chmod(info.Mode()), backup.Sync(), backup.Close(), s.disk.Sync(s.dir)); err != nil {
		s.disk.Remove(backup.Name())
	}
	return backup.Name(), err
}
