package apptask

import (
	"errors"

	"mapreduce/mr/internal/biased"
)

// ErrNoNamedOutputs means that the app called EmitTo where its result would be lost.
var ErrNoNamedOutputs = errors.New("the app called EmitTo, but only Map and Reduce of a batch job have named outputs")

// A NamedSink receives the results that a task emits to named outputs. It copies what it keeps.
type NamedSink interface {
	EmitTo(name string, result any) error
}

// SetNamedSink makes sink receive the named outputs of t. It must be called before the app receives t.
func SetNamedSink(t *Task, sink NamedSink) { t.namedSink = sink }

// EmitTo adds result to the named output name, which is published as the directory OUT/name.
// A string or []byte is a line, and a struct, or a pointer to one, is a row. The task fails if
// name is empty, if one name gets results of two types, or if there are more than 10,000 names.
func (t *Task) EmitTo(name string, result any) {
	t.tracker.Mark()
	if !t.mu.TryLockBiased(biased.GetGoroutineID()) {
		t.callLocked(func() { t.emitToSink(name, result) })
		return
	}
	defer t.mu.UnlockBiased() // a marshaling method may panic
	t.emitToSink(name, result)
}

func (t *Task) emitToSink(name string, result any) {
	switch {
	case t.err.Load() != nil:
	case t.namedSink == nil:
		FailTask(t, ErrNoNamedOutputs)
	default:
		if err := t.namedSink.EmitTo(name, result); err != nil {
			FailTask(t, err)
		}
	}
}

// GetSetupError returns an error if the app's Setup has called a method of t that only Map or
// Reduce may call.
func GetSetupError(t *Task) error {
	if err := t.err.Load(); err != nil && (err.Err == ErrNoRecordID || err.Err == ErrNoNamedOutputs) {
		return err.Err
	}
	return nil
}
