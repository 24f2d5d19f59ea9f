package check

// This file derives variants of a Go app, in which one function is replaced.

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"mapreduce/mr/app"
)

var (
	errorResult = []reflect.Type{reflect.TypeFor[error]()}
	nilError    = []reflect.Value{reflect.Zero(errorResult[0])}
)

// editTyped returns the valid typed app a, with the functions that edit sets.
func editTyped(a app.App, edit func(funcs *app.TypedFuncs)) app.App {
	funcs, _ := a.Typed.Inspect()
	edit(funcs)
	a.Typed = funcs
	return a
}

func removeCombiner(a app.App) app.App {
	if a.Typed != nil {
		return editTyped(a, func(funcs *app.TypedFuncs) { funcs.Combine = reflect.Value{} })
	}
	a.Combine, a.CombineBytes = nil, nil
	return a
}

// replaceMap returns a with a Map that emits pairs for each line.
func replaceMap(a app.App, pairs []pair) app.App {
	if a.Typed == nil {
		emitPairs := func(t *app.Task, _ []byte) error {
			for _, p := range pairs {
				t.Emit([]byte(p.key), []byte(p.value))
			}
			return nil
		}
		return app.App{Map: emitPairs, Combine: a.Combine, CombineBytes: a.CombineBytes, Reduce: a.Reduce, SortValues: a.SortValues, IntValues: a.IntValues}
	}
	a.Format = ""
	return editTyped(a, func(funcs *app.TypedFuncs) {
		parameters := []reflect.Type{reflect.TypeFor[string](), reflect.FuncOf([]reflect.Type{funcs.Key, funcs.Value}, nil, false)}
		funcs.Map = reflect.MakeFunc(reflect.FuncOf(parameters, errorResult, false), func(arguments []reflect.Value) []reflect.Value {
			for _, p := range pairs {
				arguments[1].Call([]reflect.Value{p.typedKey, p.typedValue})
			}
			return nilError
		})
	})
}

// collectPairs returns a with a Reduce that adds what it gets to pairs.
func collectPairs(a app.App, pairs *[]pair) app.App {
	if a.Typed == nil {
		a.Reduce = func(_ *app.Task, key []byte, values iter.Seq[[]byte]) error {
			for value := range values {
				*pairs = append(*pairs, pair{key: string(key), value: string(value)})
			}
			return nil
		}
		return a
	}
	return editTyped(a, func(funcs *app.TypedFuncs) {
		yield := reflect.FuncOf([]reflect.Type{funcs.Value}, []reflect.Type{reflect.TypeFor[bool]()}, false)
		parameters := []reflect.Type{funcs.Key, reflect.FuncOf([]reflect.Type{yield}, nil, false), reflect.TypeFor[func(string)]()}
		funcs.Reduce = reflect.MakeFunc(reflect.FuncOf(parameters, errorResult, false), func(arguments []reflect.Value) []reflect.Value {
			key := arguments[0]
			for value := range arguments[1].Seq() {
				*pairs = append(*pairs, pair{key: fmt.Sprintf("%+v", key), value: fmt.Sprintf("%+v", value), typedKey: key, typedValue: value})
			}
			return nilError
		})
	})
}

// A valueSelector returns a range of the indexes of a key's values.
type valueSelector func(valueCount int) (start, end int)

func applySelector[Value any](selectValues valueSelector, sequence iter.Seq[Value]) []Value {
	values := slices.Collect(sequence)
	start, end := selectValues(len(values))
	return values[start:end]
}

// reducePerValue returns a with a Reduce that calls the original once for each selected value.
func reducePerValue(a app.App, selectValues valueSelector) app.App {
	if reduce := a.Reduce; reduce != nil {
		a.Reduce = func(t *app.Task, key []byte, values iter.Seq[[]byte]) error {
			for _, value := range applySelector(selectValues, values) {
				if err := reduce(t, key, slices.Values([][]byte{value})); err != nil {
					return err
				}
			}
			return nil
		}
		return a
	}
	return editTyped(a, func(funcs *app.TypedFuncs) {
		reduce := funcs.Reduce
		funcs.Reduce = reflect.MakeFunc(reduce.Type(), func(arguments []reflect.Value) []reflect.Value {
			values := &arguments[len(arguments)-2]
			for _, value := range applySelector(selectValues, values.Seq()) {
				*values = reflect.MakeFunc(values.Type(), func(yield []reflect.Value) []reflect.Value {
					yield[0].Call([]reflect.Value{value})
					return nil
				})
				if results := reduce.Call(arguments); !results[0].IsNil() {
					return results
				}
			}
			return nilError
		})
	})
}
