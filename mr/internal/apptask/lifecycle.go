package apptask

// The engine's side of a Task. These are functions, so that the methods of Task
// are exactly those that an app can call.

import (
	"errors"

	"mapreduce/mr/internal/biased"
	"mapreduce/mr/internal/progress"
)

// ErrTaskClosed is the value of the panic of Emit, EmitInt, EmitTo or Count on a task
// whose output is already complete.
var ErrTaskClosed = errors.New("the app called emit, Emit, EmitInt, EmitTo or Count after Map or Reduce returned: wait for all goroutines before returning")

type taskState int

const (
	taskOpen    taskState = iota
	taskClosed            // calls panic, since their pairs would be lost
	taskAborted           // calls are ignored, since all output is discarded
)

// SetTracker makes each Emit and EmitInt of t record progress in tracker. It must be
// called before the app receives t.
func SetTracker(t *Task, tracker *progress.Tracker) { t.tracker = tracker }

// GetTaskError returns the first failure of a method of t, as an [*Error]: a
// counter beyond its limits, or an invalid pair from a goroutine that the app
// started. It is a failure of the whole task, not of one record.
func GetTaskError(t *Task) error {
	if err := t.err.Load(); err != nil {
		return err
	}
	return nil
}

// CloseTask ends the use of t's sink and counters by all goroutines. It returns
// err, the outcome of the calls of the app, or if that is nil [GetTaskError].
// If the result is nil, later calls that emit or count panic with
// [ErrTaskClosed]; otherwise they are ignored.
func CloseTask(t *Task, err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mu.Revoke()
	if err == nil {
		err = GetTaskError(t)
	}
	if t.state = taskClosed; err != nil {
		t.state = taskAborted
	}
	return err
}

// callLocked is the slow path of the methods of t. It calls f under the lock.
func (t *Task) callLocked(f func()) {
	t.mu.Lock()
	CallAndUnlock(t, f)
}

// GetMutex returns the mutex of t's sink, for the emit function of a typed app. After its
// Lock, the caller must call [CallAndUnlock].
func GetMutex(t *Task) *biased.Mutex { return &t.mu }

// IsOpen reports whether [CloseTask] is yet to be called. The caller must hold t's mutex.
func IsOpen(t *Task) bool { return t.state == taskOpen }

// FailTask makes err the result of [GetTaskError], unless t has already failed.
func FailTask(t *Task, err error) { t.err.CompareAndSwap(nil, &Error{err}) }

// CallAndUnlock calls f if t is open, and undoes the caller's Lock of t's mutex.
func CallAndUnlock(t *Task, f func()) {
	defer t.mu.Unlock()
	switch {
	case t.state == taskClosed:
		panic(ErrTaskClosed)
	case t.state == taskAborted:
	case t.mu.IsOwner():
		f()
	default: // a panic in the app's own goroutine would end the process
		if err := CallApp(func() error { f(); return nil }); err != nil {
			FailTask(t, err)
		}
	}
}
