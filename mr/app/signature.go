package app

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"mapreduce/mr/internal/adapter"
)

// ErrSignature means that a function of a typed app has an invalid type.
var ErrSignature = errors.New("invalid signature")

// TypedFuncs are the functions of a typed app as its author wrote them, for code that
// runs or examines apps. Apps are written with [Funcs] or [MapOnly].
type TypedFuncs struct {
	// Combine and Reduce are the zero Value if the app lacks them. Map has 3 parameters,
	// and Reduce 4, if the first is a *Task or an interface that *Task implements.
	Map, Combine, Reduce reflect.Value

	// Inspect sets the types. Key and Value are nil if Map emits results. Result is nil
	// if Map emits pairs and there is no Reduce.
	Record, Key, Value, Result reflect.Type

	// The engine's generic code, instantiated for those types.
	PairOperations *adapter.PairOperations
	NewResultEmit  adapter.EmitFactory
	// AllowsRowReuse means that the compiler has proved that Map retains no pointer into its row.
	AllowsRowReuse bool
	// EmitsSerially means that it has proved that only the goroutine of Map calls emit.
	EmitsSerially bool
}

// Inspect implements [Typed].
func (f TypedFuncs) Inspect() (*TypedFuncs, error) {
	if !f.Map.IsValid() {
		return nil, errors.New("the typed app has no Map")
	}
	if err := f.inspectMap(); err != nil {
		return nil, err
	}
	if f.Key == nil && (f.Combine.IsValid() || f.Reduce.IsValid()) {
		return nil, newSignatureError("Map", f.Map, "emit func(Key, Value), since the app has Combine or Reduce")
	}
	if f.Combine.IsValid() && !f.Combine.Type().ConvertibleTo(reflect.FuncOf([]reflect.Type{f.Value, f.Value}, []reflect.Type{f.Value}, false)) {
		return nil, newSignatureError("Combine", f.Combine, "func Combine(a, b %v) %[1]v, since Map emits values of that type", f.Value)
	}
	if f.Reduce.IsValid() {
		if err := f.inspectReduce(); err != nil {
			return nil, err
		}
	}
	return &f, nil
}

func (f *TypedFuncs) inspectMap() error {
	parameters, emitted, err := splitParameters("Map", f.Map, 1)
	switch {
	case err != nil:
		return err
	case len(emitted) == 1:
		f.Result = emitted[0]
	case len(emitted) == 2:
		f.Key, f.Value = emitted[0], emitted[1]
	default:
		return newSignatureError("Map", f.Map, "func Map([t Task,] record Record, emit func(Key, Value)) error, or the same with emit func(Result)")
	}
	f.Record = parameters[0]
	if f.Record.Kind() != reflect.Pointer && !isText(f.Record) {
		return f.newRecordError()
	}
	return nil
}

func (f *TypedFuncs) newRecordError() error {
	return newSignatureError("Map", f.Map, "a record that is a pointer to a struct, a string or a []byte, not %v", f.Record)
}

// isSequenceOf reports whether t has the underlying type of an iter.Seq of element.
func isSequenceOf(t, element reflect.Type) bool {
	yield := reflect.FuncOf([]reflect.Type{element}, []reflect.Type{reflect.TypeFor[bool]()}, false)
	return t.ConvertibleTo(reflect.FuncOf([]reflect.Type{yield}, nil, false))
}

func (f *TypedFuncs) inspectReduce() error {
	parameters, emitted, err := splitParameters("Reduce", f.Reduce, 2)
	if err != nil {
		return err
	}
	if len(emitted) != 1 || parameters[0] != f.Key || !isSequenceOf(parameters[1], f.Value) {
		return newSignatureError("Reduce", f.Reduce,
			"func Reduce([t Task,] key %v, values iter.Seq[%v], emit func(Result)) error, since Map emits keys and values of those types", f.Key, f.Value)
	}
	f.Result = emitted[0]
	return nil
}

// splitParameters returns the parameterCount types between the optional Task and emit, and
// the parameter types of emit. Both are nil if function has another shape.
func splitParameters(name string, function reflect.Value, parameterCount int) (parameters, emitted []reflect.Type, err error) {
	t := function.Type()
	if t.Kind() != reflect.Func || !slices.Equal(slices.Collect(t.Outs()), []reflect.Type{reflect.TypeFor[error]()}) {
		return nil, nil, nil
	}
	parameters = slices.Collect(t.Ins())
	if len(parameters) == parameterCount+2 {
		if !isTypedTask(parameters[0]) {
			return nil, nil, newSignatureError(name, function, "a first parameter that is *mr.Task, or an interface with some of its "+
				"methods other than Emit and EmitInt; a typed app calls emit instead")
		}
		parameters = parameters[1:]
	}
	if len(parameters) != parameterCount+1 {
		return nil, nil, nil
	}
	emit := parameters[parameterCount]
	if emit.Kind() != reflect.Func || emit.NumOut() > 0 || emit.IsVariadic() {
		return nil, nil, nil
	}
	return parameters[:parameterCount], slices.Collect(emit.Ins()), nil
}

// isTypedTask reports whether t is valid as the Task parameter of a typed function.
func isTypedTask(t reflect.Type) bool {
	taskType := reflect.TypeFor[*Task]()
	if t.Kind() != reflect.Interface {
		return t == taskType
	}
	_, hasEmit := t.MethodByName("Emit")
	_, hasEmitInt := t.MethodByName("EmitInt")
	return taskType.Implements(t) && !hasEmit && !hasEmitInt
}

func newSignatureError(name string, function reflect.Value, expectedFormat string, args ...any) error {
	return fmt.Errorf("%w: %s has the type %v; expected %s", ErrSignature, name, function.Type(), fmt.Sprintf(expectedFormat, args...))
}

// validateTyped is the part of Validate for an app whose Typed is set.
func (a *App) validateTyped(readsDataset bool) error {
	funcs, err := a.Typed.Inspect()
	switch {
	case err != nil:
		return err
	case !readsDataset && funcs.Record.Kind() == reflect.Pointer && funcs.Record.Elem().Kind() != reflect.Struct:
		return funcs.newRecordError()
	case a.Word != nil || a.Match != nil || a.Blocks || a.Partition != nil:
		return errors.New("a typed app cannot declare Word, Match, Blocks or Partition: select records in Map, and order partitions with TotalOrder")
	case a.Combine != nil || a.CombineBytes != nil || a.Reduce != nil || a.ClassicReduce != nil || a.IntValues:
		return errors.New("the app mixes forms: its Map is typed, so its Combine and Reduce must be too")
	case funcs.Key == nil && (a.TotalOrder || a.SortValues):
		return errors.New("the app declares TotalOrder or SortValues, but its Map emits results; expected emit func(Key, Value)")
	case a.SortValues && funcs.Combine.IsValid():
		return errSortedCombiner
	case a.Format == "raw" || a.Format != "" && funcs.Record.Kind() != reflect.Pointer:
		return fmt.Errorf("-format is %q, but the app's Map takes a %v; csv and jsonl apply to a pointer to a struct, and raw to -mapper", a.Format, funcs.Record)
	}
	return nil
}
