package loader

import (
	"errors"
	"iter"
	"plugin"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/typecodec"
)

func TestTypedSymbolsAreChecked(t *testing.T) {
	type symbols = map[string]plugin.Symbol
	validMap := func(string, func(string, int)) error { return nil }
	for name, test := range map[string]struct {
		symbols  symbols
		expected error
	}{
		"no adapter":     {symbols{"Map": validMap}, errNoAdapter},
		"no error":       {symbols{"Map": func(string, func(int)) {}}, app.ErrSignature},
		"task with Emit": {symbols{"Map": func(interface{ Emit(_, _ []byte) }, string, func(int)) error { return nil }}, app.ErrSignature},
		"combined value": {symbols{"Map": validMap, "Combine": func(a, _ int64) int64 { return a }}, app.ErrSignature},
		"reduced key":    {symbols{"Map": validMap, "Reduce": func([]byte, iter.Seq[int], func(int)) error { return nil }}, app.ErrSignature},
		"reduced value":  {symbols{"Map": validMap, "Reduce": func(string, iter.Seq[uint], func(int)) error { return nil }}, app.ErrSignature},
	} {
		if _, err := bindSymbols(func(name string) plugin.Symbol { return test.symbols[name] }); !errors.Is(err, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, test.expected)
		}
	}
}

func TestFastPathsFollowEscapeAnalysis(t *testing.T) {
	for statement, expected := range map[string][2]bool{
		"name = row.Name; go emit(name)":    {true, false},
		"address = &row.Name; emit(name)":   {false, true},
		"emit(unsafe.String(&row.Code, 1))": {false, true},
	} {
		enterTempDirectory(t, map[string]string{"job.go": "package main\nimport \"unsafe\"\nvar _ unsafe.Pointer\ntype Row struct{ Name string; Code byte }\nvar name, address = \"" + newUniqueName() + "\", new(string)\n" +
			"func Map(row *Row, emit func(string)) error { " + statement + "; return nil }"})
		a, err := resolveAndOpen(t, "job.go")
		if err != nil {
			t.Fatal(err)
		}
		funcs := a.Typed.(*app.TypedFuncs)
		if actual := [2]bool{funcs.AllowsRowReuse, funcs.EmitsSerially}; actual != expected {
			t.Errorf("%s: AllowsRowReuse and EmitsSerially are %t, expected %t", statement, actual, expected)
		}
	}
}

func TestUnsupportedKeyFailsAtLoad(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": "package main\nfunc Map(" + newUniqueName() + " string, emit func(*int, int)) error { return nil }"})
	if _, err := resolveAndOpen(t, "job.go"); !errors.Is(err, typecodec.ErrUnsupportedType) {
		t.Errorf("got %v, expected ErrUnsupportedType", err)
	}
}
