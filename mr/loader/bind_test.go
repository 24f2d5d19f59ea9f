package loader

import (
	"errors"
	"iter"
	"plugin"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

type symbols map[string]plugin.Symbol

func (s symbols) bind() (*app.App, error) {
	return bindSymbols(func(name string) plugin.Symbol { return s[name] })
}

type task interface {
	Param(name string) string
	Emit(key, value []byte)
}

func emitLine(t task, line []byte) error {
	t.Emit(line[:1], line[1:])
	return nil
}

func TestBind(t *testing.T) {
	type pair struct{ Key, Value string }
	type reversed struct{ Value, Key string }
	join := func(_ string, values []string) string { return strings.Join(values, "+") }
	variable := emitLine
	var prefix string
	tests := []struct {
		name     string
		symbols  symbols
		expected string
	}{
		{"interfaces", symbols{
			"Setup": func(t task) error { prefix = t.Param("p"); return nil },
			"Match": func(task) (*regexp.Regexp, error) { return regexp.Compile(prefix) },
			"Map":   emitLine,
			"Reduce": func(t task, key []byte, values iter.Seq[[]byte]) error {
				for value := range values {
					t.Emit(value, key)
				}
				return nil
			},
			"SortValues": new(true),
		}, "1 a\n2 a\n"},
		{"*mr.Task", symbols{
			"Map":     func(t *app.Task, line []byte) error { return emitLine(t, line) },
			"Combine": func(a, b int64) int64 { return a + b },
		}, "a 3\nb 3\n"},
		{"variable", symbols{
			"Map":     &variable,
			"Combine": func(acc, value []byte) ([]byte, error) { return append(acc, value...), nil },
		}, "a 21\nb 3\n"},
		{"mr.KeyValue", symbols{"Map": func(name, _ string) []app.KeyValue { return []app.KeyValue{{Key: "k", Value: name}} }}, "k f\n"},
		{"own KeyValue", symbols{"Map": func(name, _ string) []pair { return []pair{{"k", name}, {"k", "v"}} }, "Reduce": join}, "k f+v\n"},
		{"Value before Key", symbols{"Map": func(name, _ string) []reversed { return []reversed{{name, "k"}} }, "Reduce": join}, "k f\n"},
	}
	job := mrtest.Job{Inputs: []mrtest.Input{{Name: "f", Text: "a2\nb3\na1\n"}}, Params: map[string]string{"p": "^a"}}
	for _, test := range tests {
		a, err := test.symbols.bind()
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		if actual, err := mrtest.Run(t.Context(), a, job); err != nil || actual.Output != test.expected {
			t.Errorf("%s: got %q, %v; expected %q", test.name, actual.Output, err, test.expected)
		}
	}
}

func TestAdaptedMapReturnsItsError(t *testing.T) {
	bad := errors.New("bad")
	a, err := symbols{"Map": func(task, []byte) error { return bad }}.bind()
	if err != nil {
		t.Fatal(err)
	}
	if err := a.Map(nil, nil); err != bad {
		t.Errorf("got %v, expected %v", err, bad)
	}
}

func TestWrongSignatures(t *testing.T) {
	const expectedMap = "expected\n\tfunc Map([t Task,] row *Row, emit func(Key, Value)) error\nor\tfunc Map(t Task, record []byte) error\n" +
		"or\tfunc Map(t Task, file io.Reader) error\nor\tfunc Map(filename, contents string) []KeyValue"
	type intPair struct {
		Key   string
		Value int
	}
	tests := []struct {
		name     string
		symbol   plugin.Symbol
		expected string
	}{
		{"Map", nil, "it exports no Map; " + expectedMap},
		{"Map", new(func(task, []byte) error), "Map is nil"},
		{"Map", new(int), "Map has the type int; " + expectedMap},
		{"Map", func(task, string) error { return nil }, expectedMap},
		{"Map", func(task, []byte) {}, expectedMap},
		{"Map", func(task, ...byte) error { return nil }, expectedMap},
		{"Map", func(any, []byte) error { return nil }, expectedMap},
		{"Map", func(_, _ string) []string { return nil }, "KeyValue is a struct of the two strings"},
		{"Map", func(_, _ string) []intPair { return nil }, "KeyValue is a struct of the two strings"},
		{"Map", func(_, _ string) []struct{ K, V string } { return nil }, "KeyValue is a struct of the two strings"},
		{"Map", func(interface{ Write() }, []byte) error { return nil }, "no method Write, only Count, Emit, EmitInt"},
		{"Map", func(interface{ Emit(k, v string) }, []byte) error { return nil }, "Emit is a func([]uint8, []uint8), not a func(string, string)"},
		{"Reduce", func(task, []byte, [][]byte) error { return nil }, "func Reduce(t Task, key []byte, values iter.Seq[[]byte]) error"},
		{"Reduce", func(string, []string) string { return "" }, "mixes forms"},
		{"Combine", func(a, b int) int { return 0 }, "func Combine(a, b int64) int64"},
		{"Word", func(byte) bool { return false }, "func Word(r rune) bool"},
		{"Match", func(task) *regexp.Regexp { return nil }, "func Match(t Task) (*regexp.Regexp, error)"},
		{"Partition", func(string, int) int { return 0 }, "func Partition(key []byte, n int) int"},
		{"Setup", func() {}, "func Setup(t Task) error"},
		{"Blocks", new(1), "var Blocks bool"},
		{"TotalOrder", func() bool { return true }, "var TotalOrder bool"},
		{"SortValues", new("yes"), "var SortValues bool"},
	}
	for _, test := range tests {
		s := symbols{"Map": emitLine}
		s[test.name] = test.symbol
		_, err := s.bind()
		assertErrorContains(t, err, test.expected)
	}
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v\nexpected an error with %q", err, part)
		}
	}
}

// BenchmarkMap compares the ways to call a Map whose type is the plugin's own.
func BenchmarkMap(b *testing.B) {
	v := reflect.ValueOf(func(task, []byte) error { return nil })
	t, line := new(app.Task), []byte("word")
	b.Run("cast", func(b *testing.B) {
		for f := adaptMap(v); b.Loop(); {
			f(t, line)
		}
	})
	b.Run("reflect", func(b *testing.B) {
		for b.Loop() {
			v.Call([]reflect.Value{reflect.ValueOf(t), reflect.ValueOf(line)})
		}
	})
}
