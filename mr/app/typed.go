package app

import (
	"errors"
	"iter"
	"reflect"

	"mapreduce/mr/internal/adapter"
)

// Typed is the code of a typed app: a [Funcs] or a [MapOnly].
type Typed interface {
	// Inspect returns the functions and their types, or an error if the signatures are
	// invalid or disagree. It succeeds for an app that [App.Validate] accepts.
	Inspect() (*TypedFuncs, error)
}

// Funcs are the functions of a typed app whose Map emits pairs, which are grouped and
// sorted by key. Record is a pointer to a struct, for a row of CSV or JSON, or string or
// []byte, for a line. Without a reduce function, each key is written with each of its
// values, and Result is unused.
//
// An app may retain all that it receives, and reuse the slices that it has emitted. emit
// is safe for concurrent use by goroutines that the function waits for.
type Funcs[Record, Key, Value, Result any] struct {
	// Exactly one of Map and MapWithTask is required.
	Map         func(record Record, emit func(Key, Value)) error
	MapWithTask func(t *Task, record Record, emit func(Key, Value)) error

	// Combine folds two values of one key, a the earlier, into one. It must be
	// associative, and may modify and append to the slices of a.
	Combine func(a, b Value) Value

	// At most one of Reduce and ReduceWithTask is allowed.
	Reduce         func(key Key, values iter.Seq[Value], emit func(Result)) error
	ReduceWithTask func(t *Task, key Key, values iter.Seq[Value], emit func(Result)) error
}

// Inspect implements [Typed].
func (f Funcs[Record, Key, Value, Result]) Inspect() (*TypedFuncs, error) {
	if f.Map != nil && f.MapWithTask != nil || f.Reduce != nil && f.ReduceWithTask != nil {
		return nil, errors.New("the app sets a function both with and without a Task parameter, expected one of them")
	}
	return TypedFuncs{
		Map: selectFunc(f.Map, f.MapWithTask), Combine: selectFunc(f.Combine), Reduce: selectFunc(f.Reduce, f.ReduceWithTask),
		PairOperations: adapter.AdaptPair[Key, Value](nil), NewResultEmit: adapter.AdaptResult[Result](nil),
	}.Inspect()
}

// MapOnly is the function of a typed app whose Map emits results, which are written in
// input order. Exactly one field is required. See [Funcs] for Record.
type MapOnly[Record, Result any] struct {
	Map         func(record Record, emit func(Result)) error
	MapWithTask func(t *Task, record Record, emit func(Result)) error
}

// Inspect implements [Typed].
func (f MapOnly[Record, Result]) Inspect() (*TypedFuncs, error) {
	if f.Map != nil && f.MapWithTask != nil {
		return nil, errors.New("the app sets both Map and MapWithTask, expected one of them")
	}
	return TypedFuncs{Map: selectFunc(f.Map, f.MapWithTask), NewResultEmit: adapter.AdaptResult[Result](nil)}.Inspect()
}

// selectFunc returns the first function that is not nil, or the zero Value.
func selectFunc(functions ...any) reflect.Value {
	for _, function := range functions {
		if value := reflect.ValueOf(function); !value.IsNil() {
			return value
		}
	}
	return reflect.Value{}
}
