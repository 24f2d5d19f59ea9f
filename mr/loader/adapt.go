package loader

import (
	"io"
	"iter"
	"reflect"
	"regexp"
	"unsafe"

	"mapreduce/mr/app"
)

// This file calls functions whose types are declared inside a plugin, and so
// cannot be written here. reflect.Value.Call could, but it allocates, and is
// too slow for a Map that runs once per word: see BenchmarkMap.
//
// Instead each function is cast to a type that can be written here, and whose
// parameters and results are laid out alike. It relies on two facts about the Go
// compiler: an interface with methods is an iface, and Go's calling convention
// passes it as it does a struct of two pointers. Callers have checked the rest
// of each signature.

// An iface is an interface value that holds a task.
type iface struct {
	itab unsafe.Pointer // the method table, which depends only on the two types
	task *app.Task
}

// getItab returns the method table of *app.Task as the first parameter of f.
func getItab(f reflect.Value) unsafe.Pointer {
	p := reflect.New(f.Type().In(0))
	p.Elem().Set(reflect.ValueOf(new(app.Task)))
	return (*iface)(p.UnsafePointer()).itab
}

// castFunc returns the function f as an F.
func castFunc[F any](f reflect.Value) F {
	p := reflect.New(f.Type())
	p.Elem().Set(f)
	return *(*F)(p.UnsafePointer())
}

func adaptMap(v reflect.Value) func(*app.Task, []byte) error {
	f, itab := castFunc[func(iface, []byte) error](v), getItab(v)
	return func(t *app.Task, record []byte) error { return f(iface{itab, t}, record) }
}

func adaptMapFile(v reflect.Value) func(*app.Task, io.Reader) error {
	f, itab := castFunc[func(iface, io.Reader) error](v), getItab(v)
	return func(t *app.Task, file io.Reader) error { return f(iface{itab, t}, file) }
}

func adaptReduce(v reflect.Value) func(*app.Task, []byte, iter.Seq[[]byte]) error {
	f, itab := castFunc[func(iface, []byte, iter.Seq[[]byte]) error](v), getItab(v)
	return func(t *app.Task, key []byte, values iter.Seq[[]byte]) error { return f(iface{itab, t}, key, values) }
}

func adaptMatch(v reflect.Value) func(*app.Task) (*regexp.Regexp, error) {
	f, itab := castFunc[func(iface) (*regexp.Regexp, error)](v), getItab(v)
	return func(t *app.Task) (*regexp.Regexp, error) { return f(iface{itab, t}) }
}

func adaptSetup(v reflect.Value) func(*app.Task) error {
	f, itab := castFunc[func(iface) error](v), getItab(v)
	return func(t *app.Task) error { return f(iface{itab, t}) }
}

// adaptClassicMap views the result of v, a slice of structs of two strings, as
// key-value pairs without a copy.
func adaptClassicMap(v reflect.Value) func(string, string) []app.KeyValue {
	return castFunc[func(string, string) []app.KeyValue](v)
}
