package apptask

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"mapreduce/mr/internal/biased"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/hashtable"
	"mapreduce/mr/internal/progress"
)

// A Task is how a record-form function emits pairs and reads its job's settings.
// Its methods are safe for concurrent use by goroutines that the function waits
// for before it returns.
//
// A plugin, which imports nothing from this module, declares an interface of
// those methods that it uses, and takes that instead of *Task.
type Task struct {
	env      *Env
	sink     Sink
	table    *hashtable.Table // of sink, if that is a tableSink
	file     string
	counters map[string]int64
	tracker  *progress.Tracker

	mu    biased.Mutex // guards sink, counters and state
	state taskState
	err   atomic.Pointer[Error]

	namedSink NamedSink // nil where named outputs would be lost

	getRecordID     func() int64 // nil unless input records are being mapped
	maxRecordID     int64
	hasReadRecordID atomic.Bool
}

// An Env holds the settings that every task of a job can read.
type Env struct {
	// RemoteFilesDirectory holds the copies of remote side inputs, at DIRECTORY/URL. It is empty if there are none.
	RemoteFilesDirectory string

	Params map[string]string
	Files  []string // paths of side inputs
	// Datasets has the value that the app has loaded from each side input of its stage, by name.
	Datasets map[string]any
}

// A Sink receives the pairs that a task emits. It copies what it keeps.
type Sink interface {
	Emit(key, value []byte)
	EmitInt(key []byte, n int64)
}

// A tableSink is a Sink for which [hashtable.Table.AddShort] on its table is
// equivalent to EmitInt. That saves two calls for each pair, which offsets the
// cost of the lock.
type tableSink interface {
	GetTable() *hashtable.Table
}

// NewTask returns a task that reads the named input, sends its pairs to sink
// and adds its counts to counters. It serializes the calls of sink, which are
// fastest from the goroutine that called NewTask. See also [CloseTask].
func NewTask(env *Env, file string, sink Sink, counters map[string]int64) *Task {
	t := &Task{env: env, sink: sink, file: file, counters: counters, tracker: new(progress.Tracker)}
	if sink, ok := sink.(tableSink); ok {
		t.table = sink.GetTable()
	}
	t.mu.Init()
	return t
}

// Emit emits a pair: from Map to the reduce step, from Reduce to the results.
// The slices are free for reuse when it returns.
func (t *Task) Emit(key, value []byte) {
	t.tracker.Mark()
	if !t.mu.TryLockBiased(biased.GetGoroutineID()) {
		t.callLocked(func() { t.sink.Emit(key, value) })
		return
	}
	defer t.mu.UnlockBiased() // a sink panics on a value that Combine cannot take
	t.sink.Emit(key, value)
}

// EmitInt is Emit with n, in decimal, as the value.
func (t *Task) EmitInt(key []byte, n int64) {
	t.tracker.Mark()
	if !t.mu.TryLockBiased(biased.GetGoroutineID()) {
		t.callLocked(func() { t.sink.EmitInt(key, n) })
		return
	}
	if t.table != nil && t.table.CanAddShort(key) {
		t.table.AddShort(key, n)
	} else {
		t.sink.EmitInt(key, n)
	}
	t.mu.UnlockBiased()
}

// Count adds n to a counter. Only one attempt of each task is counted, and
// Setup is not. The task fails if the sum overflows int64, if name is longer
// than 1,024 bytes, or if there are more than 10,000 names.
func (t *Task) Count(name string, n int64) {
	if !t.mu.TryLockBiased(biased.GetGoroutineID()) {
		t.callLocked(func() { t.addToCounter(name, n) })
		return
	}
	t.addToCounter(name, n)
	t.mu.UnlockBiased()
}

func (t *Task) addToCounter(name string, n int64) {
	if t.err.Load() != nil {
		return
	}
	if err := counter.Add(t.counters, name, n); err != nil {
		FailTask(t, err)
	}
}

// Param returns the value of a job parameter, or "" if it is not set.
func (t *Task) Param(name string) string { return t.env.Params[name] }

// File returns the name of the input that Map is reading, as the user gave it.
// Outside Map it returns "".
func (t *Task) File() string { return t.file }

// ReadFile returns the side input that has the given path or base name. Call it
// from Setup, to load the data once for each worker.
func (t *Task) ReadFile(name string) ([]byte, error) {
	path, err := t.env.findSideInput(name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (e *Env) findSideInput(name string) (string, error) {
	var found []string
	for _, path := range e.Files {
		if path == name || e.RemoteFilesDirectory != "" && path == filepath.Join(e.RemoteFilesDirectory, name) {
			return path, nil
		}
		if filepath.Base(path) == filepath.Base(name) {
			found = append(found, path)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("the app reads side input %q: name it with -file", name)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("side input %q could be %s or %s: rename one", name, found[0], found[1])
}
