package loader

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/program"
)

// An export is a name that a plugin may define.
type export struct {
	name       string
	signatures string // its declarations, for messages
	// bind stores v in a, and reports false if v has the wrong type.
	bind func(a *app.App, v reflect.Value) bool
}

var exports = []export{
	{"Map", "func Map([t Task,] row *Row, emit func(Key, Value)) error\n" +
		"func Map(t Task, record []byte) error\nfunc Map(t Task, file io.Reader) error\nfunc Map(filename, contents string) []KeyValue",
		func(a *app.App, v reflect.Value) bool {
			return setField(&a.Map, v) || setTaskFunc(&a.Map, v, adaptMap) ||
				setField(&a.MapFile, v) || setTaskFunc(&a.MapFile, v, adaptMapFile) || setClassicMap(&a.ClassicMap, v)
		}},
	{"Reduce", "func Reduce([t Task,] key Key, values iter.Seq[Value], emit func(Result)) error, with a typed Map\n" +
		"func Reduce(t Task, key []byte, values iter.Seq[[]byte]) error\nfunc Reduce(key string, values []string) string",
		func(a *app.App, v reflect.Value) bool {
			return setField(&a.Reduce, v) || setTaskFunc(&a.Reduce, v, adaptReduce) || setField(&a.ClassicReduce, v)
		}},
	{"Combine", "func Combine(a, b Value) Value, with a typed Map\nfunc Combine(a, b int64) int64\nfunc Combine(acc, value []byte) ([]byte, error)",
		func(a *app.App, v reflect.Value) bool { return setField(&a.Combine, v) || setField(&a.CombineBytes, v) }},
	{"Word", "func Word(r rune) bool",
		func(a *app.App, v reflect.Value) bool { return setField(&a.Word, v) }},
	{"Match", "func Match(t Task) (*regexp.Regexp, error)",
		func(a *app.App, v reflect.Value) bool {
			return setField(&a.Match, v) || setTaskFunc(&a.Match, v, adaptMatch)
		}},
	{"Partition", "func Partition(key []byte, n int) int",
		func(a *app.App, v reflect.Value) bool { return setField(&a.Partition, v) }},
	{"Setup", "func Setup(t Task) error",
		func(a *app.App, v reflect.Value) bool {
			return setField(&a.Setup, v) || setTaskFunc(&a.Setup, v, adaptSetup)
		}},
	{"Blocks", "var Blocks bool",
		func(a *app.App, v reflect.Value) bool { return setField(&a.Blocks, v) }},
	{"TotalOrder", "var TotalOrder bool",
		func(a *app.App, v reflect.Value) bool { return setField(&a.TotalOrder, v) }},
	{"SortValues", "var SortValues bool",
		func(a *app.App, v reflect.Value) bool { return setField(&a.SortValues, v) }},
}

var taskType = reflect.TypeFor[*app.Task]()

// bindSymbols returns a valid app from the symbols that lookup finds.
func bindSymbols(lookup symbolLookup) (a *app.App, err error) {
	if functionNames, hasStages := lookup(generatedPrefix + stageListSymbol).(*[]string); hasStages {
		a, err = bindStages(*functionNames, lookup)
	} else {
		a, err = bindExports(nil, lookup)
	}
	if err == nil {
		err = a.Validate()
	}
	if err != nil {
		return nil, err
	}
	return a, program.CheckTypes(a)
}

// exportNames has the name under which one input of a stage declares each export. It is nil
// for an app without stages, which uses the names of the exports.
type exportNames map[string]string

func (n exportNames) getName(export string) string {
	if n == nil {
		return export
	}
	return n[export]
}

// bindExports returns the app that consists of the symbols with those names.
func bindExports(names exportNames, lookup symbolLookup) (*app.App, error) {
	a := new(app.App)
	mapValue := lookup.getValue(names.getName("Map"))
	var typed app.TypedFuncs
	var typedFields map[string]*reflect.Value
	if isTypedMap(mapValue) {
		typedFields = map[string]*reflect.Value{"Map": &typed.Map, "Combine": &typed.Combine, "Reduce": &typed.Reduce}
	}
	for _, e := range exports {
		name := names.getName(e.name)
		switch v := lookup.getValue(name); {
		case !v.IsValid() && e.name == "Map":
			return nil, e.newSignatureError("it exports no Map")
		case !v.IsValid():
		case typedFields[e.name] != nil && !isNilFunc(v):
			*typedFields[e.name] = v
		default:
			if err := e.bindValue(a, name, v); err != nil {
				return nil, err
			}
		}
	}
	if typedFields == nil {
		a.IntValues = a.SortValues && emitsOnlyIntegers(mapValue)
		return a, nil
	}
	funcs, err := bindTyped(typed, names, lookup)
	a.Typed = funcs
	return a, err
}

func isNilFunc(v reflect.Value) bool { return v.Kind() == reflect.Func && v.IsNil() }

// bindValue stores v, the untyped declaration of e under name, in a.
func (e export) bindValue(a *app.App, name string, v reflect.Value) error {
	if isNilFunc(v) {
		return e.newSignatureError("%s is nil", name)
	}
	if e.bind(a, v) {
		return nil
	}
	if err := checkTaskInterface(v.Type()); err != nil && strings.Contains(e.signatures, "Task") {
		return fmt.Errorf("%s: %w", name, err)
	}
	return e.newSignatureError("%s has the type %s", name, v.Type())
}

// newSignatureError returns an error that ends with the valid declarations of e.
func (e export) newSignatureError(format string, args ...any) error {
	text := fmt.Sprintf(format, args...) + "; expected\n\t" + strings.ReplaceAll(e.signatures, "\n", "\nor\t")
	if strings.Contains(e.signatures, "Task") {
		text += "\nwhere Task is *mr.Task, or an interface with some of its methods"
	}
	if strings.Contains(e.signatures, "KeyValue") {
		text += ",\nand KeyValue is a struct of the two strings Key and Value"
	}
	return errors.New(text)
}

// setField stores v in *field if its type allows.
func setField[T any](field *T, v reflect.Value) bool {
	if !v.Type().AssignableTo(reflect.TypeFor[T]()) {
		return false
	}
	reflect.ValueOf(field).Elem().Set(v)
	return true
}

// setTaskFunc is set for a function that takes an interface where F takes its
// first parameter, a *app.Task.
func setTaskFunc[F any](field *F, v reflect.Value, adapt func(reflect.Value) F) bool {
	actual, expected := v.Type(), reflect.TypeFor[F]()
	if !takesInterface(actual) || !taskType.Implements(actual.In(0)) {
		return false
	}
	in := slices.Collect(expected.Ins())
	in[0] = actual.In(0)
	if !actual.AssignableTo(reflect.FuncOf(in, slices.Collect(expected.Outs()), false)) {
		return false
	}
	*field = adapt(v)
	return true
}

// takesInterface reports whether t is a function whose first parameter is an
// interface with methods.
func takesInterface(t reflect.Type) bool {
	return t.Kind() == reflect.Func && t.NumIn() > 0 && t.In(0).Kind() == reflect.Interface && t.In(0).NumMethod() > 0
}

// checkTaskInterface returns an error if the first parameter of t requires a method that
// *app.Task lacks.
func checkTaskInterface(t reflect.Type) error {
	if !takesInterface(t) {
		return nil
	}
	task := reflect.Zero(taskType)
	for m := range t.In(0).Methods() {
		method := task.MethodByName(m.Name)
		if !method.IsValid() {
			var names []string
			for m := range taskType.Methods() {
				names = append(names, m.Name)
			}
			return fmt.Errorf("a task has no method %s, only %s", m.Name, strings.Join(names, ", "))
		}
		if method.Type() != m.Type {
			return fmt.Errorf("a task's method %s is a %s, not a %s", m.Name, method.Type(), m.Type)
		}
	}
	return nil
}

// setClassicMap is set for a classic Map with its own KeyValue type.
func setClassicMap(field *func(string, string) []app.KeyValue, v reflect.Value) bool {
	t := v.Type()
	text := reflect.TypeFor[string]()
	if t.Kind() != reflect.Func || !slices.Equal(slices.Collect(t.Ins()), []reflect.Type{text, text}) ||
		t.NumOut() != 1 || t.Out(0).Kind() != reflect.Slice {
		return false
	}
	switch pair := t.Out(0).Elem(); {
	case pair.Kind() != reflect.Struct:
		return false
	case pair.ConvertibleTo(reflect.TypeFor[app.KeyValue]()):
		*field = adaptClassicMap(v)
	case pair.ConvertibleTo(reflect.TypeFor[struct{ Value, Key string }]()):
		*field = swapKeysAndValues(adaptClassicMap(v))
	default:
		return false
	}
	return true
}

// swapKeysAndValues returns f with the keys and values of its result exchanged.
func swapKeysAndValues(f func(string, string) []app.KeyValue) func(string, string) []app.KeyValue {
	return func(filename, contents string) []app.KeyValue {
		var pairs []app.KeyValue
		for _, p := range f(filename, contents) {
			pairs = append(pairs, app.KeyValue{Key: p.Value, Value: p.Key})
		}
		return pairs
	}
}
