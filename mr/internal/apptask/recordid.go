package apptask

import (
	"errors"
	"fmt"
)

// ErrNoRecordID means that the app called GetRecordID while no input record was being mapped.
var ErrNoRecordID = errors.New("the app called GetRecordID without a current input record: only a Map of a batch job that takes a line, word, row or file of the job's inputs has one")

// ErrRecordIDOverflow means that the offset of a record does not fit in its ID.
var ErrRecordIDOverflow = errors.New("the offset of the record exceeds the range of record IDs of one file; use fewer or smaller input files")

// GetRecordID returns the ID of the record that Map was called with. IDs are nonnegative,
// unique within a job, and ascend in input order. They depend only on the list of inputs and
// their text. A row has the ID of the line on which it starts, unless it is an element of a
// JSON array. Outside Map, and in an app that maps blocks, the call fails the task.
func (t *Task) GetRecordID() int64 {
	if t.getRecordID == nil {
		FailTask(t, ErrNoRecordID)
		return 0
	}
	if !t.hasReadRecordID.Load() {
		t.hasReadRecordID.Store(true)
	}
	id := t.getRecordID()
	if id < 0 || id > t.maxRecordID {
		FailTask(t, fmt.Errorf("%w (the largest ID of %s is %d)", ErrRecordIDOverflow, t.file, t.maxRecordID))
		return 0
	}
	return id
}

// SetRecordIDSource makes getID the source of t's record IDs, which are valid up to maxID.
// It must not be called during a call of the app.
func SetRecordIDSource(t *Task, getID func() int64, maxID int64) {
	t.getRecordID, t.maxRecordID = getID, maxID
}

// HasReadRecordID reports whether the output of t may depend on record IDs.
func HasReadRecordID(t *Task) bool { return t.hasReadRecordID.Load() }
