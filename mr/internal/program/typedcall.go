package program

import (
	"reflect"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
)

// The types of a typed app's functions cannot be written here, and reflect.Value.Call is
// too slow for each record. Instead a function is cast to a type whose parameters Go's
// calling convention passes alike: any pointer or function as one pointer, and an interface
// as a struct of two. [app.TypedFuncs.Inspect] has checked each signature.

// castFunc returns function as an F.
func castFunc[F any](function reflect.Value) F {
	variable := reflect.New(function.Type())
	variable.Elem().Set(function)
	return *(*F)(variable.UnsafePointer())
}

// getTaskWords returns the machine words of task as the first argument of function, or nil
// if function has only its otherParameterCount other parameters.
func getTaskWords(function reflect.Value, otherParameterCount int, task *app.Task) []unsafe.Pointer {
	if function.Type().NumIn() == otherParameterCount {
		return nil
	}
	parameterType := function.Type().In(0)
	argument := reflect.New(parameterType)
	argument.Elem().Set(reflect.ValueOf(task))
	return unsafe.Slice((*unsafe.Pointer)(argument.UnsafePointer()), parameterType.Size()/unsafe.Sizeof(task))
}

// bindMap returns a typed Map without its Task parameter, for which it passes task.
func bindMap[Record any](function reflect.Value, task *app.Task) func(Record, adapter.FuncValue) error {
	words := getTaskWords(function, 2, task)
	switch len(words) {
	case 0:
		return castFunc[func(Record, adapter.FuncValue) error](function)
	case 1:
		call := castFunc[func(*app.Task, Record, adapter.FuncValue) error](function)
		return func(record Record, emit adapter.FuncValue) error { return call(task, record, emit) }
	}
	call := castFunc[func(adapter.InterfaceWords, Record, adapter.FuncValue) error](function)
	argument := adapter.InterfaceWords{Table: words[0], Data: words[1]}
	return func(record Record, emit adapter.FuncValue) error { return call(argument, record, emit) }
}
