package program

import (
	"errors"
	"reflect"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/biased"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/shuffle"
)

// ErrNoKeys means that a job has reduce tasks although its app emits no pairs.
var ErrNoKeys = errors.New("the app's Map emits results, which have no key to partition by: omit -reduces, or take emit func(Key, Value)")

// newStage returns a stage for the pairs of Map if they can reach sink in batches and
// without a lock, and otherwise nil.
func (p *typedProgram) newStage(sink Sink) *adapter.Stage {
	collector, ok := sink.(*shuffle.Collector)
	if !ok || collector.GetTypedTable() == nil || !p.funcs.EmitsSerially || p.funcs.Key.Kind() != reflect.String {
		return nil
	}
	return collector.GetTypedTable().NewStage()
}

// newMapEmit returns the emit function of Map for sink.
func (p *typedProgram) newMapEmit(task *app.Task, tracker *progress.Tracker, sink Sink) (adapter.FuncValue, error) {
	f := p.funcs
	printer, isMapOnly := sink.(*output.Printer)
	switch {
	case f.Key == nil && !isMapOnly:
		return nil, &apptask.Error{Err: ErrNoKeys}
	case f.Key == nil:
		return newPrintingEmit(f.NewResultEmit, task, tracker, printer, f.Result), nil
	case isMapOnly:
		return newPrintingEmit(f.PairOperations.NewEmit, task, tracker, printer, f.Key, f.Value), nil
	}
	e := newEmitter(task, tracker, f.Key, f.Value)
	encodeKey := newEncoder(f.Key, p.keyCodec.Append, e.arguments[0])
	if collector, ok := sink.(*shuffle.Collector); ok && collector.GetTypedTable() != nil {
		return e.newCombiningEmit(f.PairOperations, collector, encodeKey, isEncodedAsIs(f.Key)), nil
	}
	encodeValue := newEncoder(f.Value, p.valueCodec.Append, e.arguments[1])
	e.consume = func() { sink.Emit(encodeKey(), encodeValue()) }
	return f.PairOperations.NewEmit(e.acquire, e.release), nil
}

// newPrintingEmit returns an emit function that prints its arguments as one result.
func newPrintingEmit(newEmit adapter.EmitFactory, task *app.Task, tracker *progress.Tracker, printer *output.Printer, types ...reflect.Type) adapter.FuncValue {
	e := newEmitter(task, tracker, types...)
	e.consume = func() { printer.EmitParts(e.arguments[:len(types)]...) }
	return newEmit(e.acquire, e.release)
}

// isEncodedAsIs reports whether t is a string or a byte slice, which is its own encoding.
func isEncodedAsIs(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// newEncoder returns a function that encodes variable, of type t. Its result is valid
// until the next call.
func newEncoder(t reflect.Type, appendEncoding func([]byte, unsafe.Pointer) []byte, variable unsafe.Pointer) func() []byte {
	if isEncodedAsIs(t) { // a slice starts with the two words of a string
		return func() []byte { return viewAsBytes(*(*string)(variable)) }
	}
	var buffer []byte
	return func() []byte {
		buffer = appendEncoding(buffer[:0], variable)
		return buffer
	}
}

// An emitter is the engine's side of a typed emit function. It holds the task's mutex from
// acquire to release, between which the adapter stores the arguments.
type emitter struct {
	task      *app.Task
	mutex     *biased.Mutex
	tracker   *progress.Tracker
	arguments [2]unsafe.Pointer
	consume   func() // processes the arguments

	isUnbiased bool // mutex is held through Lock
}

func newEmitter(task *app.Task, tracker *progress.Tracker, types ...reflect.Type) *emitter {
	e := &emitter{task: task, mutex: apptask.GetMutex(task), tracker: tracker}
	for i, t := range types {
		e.arguments[i] = reflect.New(t).UnsafePointer()
	}
	return e
}

func (e *emitter) acquire() (first, second unsafe.Pointer) {
	e.tracker.Mark()
	if !e.mutex.TryLockBiased(biased.GetGoroutineID()) {
		e.mutex.Lock()
		e.isUnbiased = true
	}
	return e.arguments[0], e.arguments[1]
}

func (e *emitter) release() {
	if e.isUnbiased {
		e.isUnbiased = false
		apptask.CallAndUnlock(e.task, e.consume)
		return
	}
	defer e.mutex.UnlockBiased() // a result's marshaling method may panic
	e.consume()
}

// newCombiningEmit returns an emit function that stores each value directly in the batch
// of the collector's typed table.
//
// It is not inlined, since the compiler does not inline calls within a copied closure.
//
//go:noinline
func (e *emitter) newCombiningEmit(operations *adapter.PairOperations, collector *shuffle.Collector, encodeKey func() []byte, isKeyText bool) adapter.FuncValue {
	table, keys, mutex, tracker := collector.GetTypedTable(), collector.GetTable(), e.mutex, e.tracker
	e.consume = func() { table.Add(encodeKey()) }
	emit := operations.NewEmit(func() (first, second unsafe.Pointer) {
		key, value := e.acquire()
		if apptask.IsOpen(e.task) { // otherwise another task may be using table
			value = table.GetNextValue()
		}
		return key, value
	}, e.release)
	if !isKeyText {
		return emit
	}
	return operations.NewTextKeyEmit(func(text string) unsafe.Pointer {
		if !mutex.TryLockBiased(biased.GetGoroutineID()) {
			return nil
		}
		key := viewAsBytes(text)
		if !keys.CanAddShort(key) {
			mutex.UnlockBiased()
			return nil
		}
		value := table.GetNextValue()
		keys.AddShort(key, 0)
		tracker.Mark()
		return value
	}, mutex.GetHeldFlag(), emit)
}
