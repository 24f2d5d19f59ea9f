package mrtest

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"mapreduce/mr/app"
)

func emitRecord(t *app.Task, record []byte) error {
	t.Emit(record, nil)
	return nil
}

func emitPair(t *app.Task, line []byte) error {
	key, value, _ := bytes.Cut(line, []byte("="))
	t.Emit(key, value)
	return nil
}

func listValues(t *app.Task, key []byte, values iter.Seq[[]byte]) error {
	var list []byte
	for value := range values {
		list = append(append(list, value...), ';')
	}
	t.Emit(key, list)
	return nil
}

func addIntegers(a, b int64) int64 { return a + b }

func mapWholeFile(name, text string) []app.KeyValue {
	return []app.KeyValue{{Key: text, Value: name}, {Key: "end"}}
}

// newJob returns a job whose inputs, named a, b and so on, have the given texts.
func newJob(texts ...string) Job {
	job := Job{Params: map[string]string{"p": "^x"}}
	for i, text := range texts {
		job.Inputs = append(job.Inputs, Input{Name: string(rune('a' + i)), Text: text})
	}
	return job
}

func setMapOnly(job Job) Job {
	job.MapOnly = true
	return job
}

func TestResults(t *testing.T) {
	tests := []struct {
		name     string
		app      app.App
		job      Job
		expected string
		counters map[string]int64
	}{
		{name: "line ends", app: app.App{Map: emitRecord}, job: newJob("z\r\n\ny\rx\r\r\nw", "", "v\n"),
			expected: "z\n\ny\rx\r\nw\nv\n"},
		{name: "words", app: app.App{Map: emitRecord, Word: func(r rune) bool { return r != ' ' && r != unicode.ReplacementChar }},
			job: newJob("é b\xffc\r\nd"), expected: "é\nb\nc\nd\n"},
		{name: "blocks", app: app.App{Map: emitRecord, Blocks: true}, job: newJob("x\r\ny", ""), expected: "x\ny\n\n"},
		{name: "match", app: app.App{
			Setup: func(t *app.Task) error { t.Count("dropped", 1); return nil },
			Match: func(t *app.Task) (*regexp.Regexp, error) { t.Count("dropped", 1); return regexp.Compile(t.Param("p")) },
			Map:   func(t *app.Task, line []byte) error { t.Count(t.File(), 1); return emitRecord(t, line) },
		}, job: newJob("x1\nyx\n", "x2\nx3"), expected: "x1\nx2\nx3\n", counters: map[string]int64{"a": 1, "b": 2}},
		{name: "input order", app: app.App{Map: emitPair, Reduce: listValues}, job: newJob("k=3\n\xff=\n=0", "k=1\nk=2"),
			expected: " 0;\nk 3;1;2;\n\xff ;\n"},
		{name: "sorted values", app: app.App{Map: emitPair, Reduce: listValues, SortValues: true}, job: newJob("k=3\nk=10\nk=2"),
			expected: "k 10;2;3;\n"},
		{name: "no Reduce", app: app.App{Map: emitPair, TotalOrder: true}, job: newJob("k=2\nj\nk=1\nj"), expected: "j\nj\nk 2\nk 1\n"},
		{name: "integer fold", app: app.App{Map: emitPair, Combine: addIntegers, Reduce: listValues}, job: newJob("k=2\nj=07", "k=-5"),
			expected: "j 7;\nk -3;\n"},
		{name: "byte fold", app: app.App{Map: emitPair, CombineBytes: func(acc, v []byte) ([]byte, error) { return append(acc, v...), nil }},
			job: newJob("k=c\nk=a", "k=b"), expected: "k cab\n"},
		{name: "map-only", app: app.App{Map: emitPair, Combine: addIntegers}, job: setMapOnly(newJob("k=1\nj=x\nk=1")), expected: "k 1\nj x\nk 1\n"},

		{name: "classic", app: app.App{ClassicMap: mapWholeFile, ClassicReduce: func(_ string, v []string) string { return strings.Join(v, "") }},
			job: newJob("x\r\n", ""), expected: " b\nend \nx\r\n a\n"},
		{name: "classic without Reduce", app: app.App{ClassicMap: mapWholeFile}, job: newJob("x"), expected: "x a\nend \n"},

		{name: "mapper alone", app: app.App{Mapper: "cat"}, job: newJob("k\t2\r\nj", "k\t1\tx\n"), expected: "j\nk\t2\nk\t1\tx\n"},
		{name: "mapper per file", app: app.App{Mapper: `printf '%s\t\n' "$map_input_file$MR_PARAM_p"; echo reporter:counter:g,n,2 >&2`},
			job: setMapOnly(newJob("x", "", "y")), expected: "a^x\t\nb^x\t\nc^x\t\n", counters: map[string]int64{"g.n": 6}},
		{name: "combiner and reducer", app: app.App{Mapper: "cat", Combiner: "uniq | sort -r", Reducer: `tr '\t' =`},
			job: newJob("k\nj\t1\nk"), expected: "j=1\nk=\n"},
		{name: "no pairs", app: app.App{Mapper: "true", Combiner: "false", Reducer: "false"}, job: newJob("x")},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual, err := Run(t.Context(), &test.app, test.job)
			if err != nil || actual.Output != test.expected || !maps.Equal(actual.Counters, test.counters) {
				t.Errorf("got %q, %v, %v; expected %q, %v", actual.Output, actual.Counters, err, test.expected, test.counters)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	bad := errors.New("bad")
	tests := []struct {
		app      app.App
		expected string
	}{
		{app.App{}, "exactly one map"},
		{app.App{Map: emitPair, Setup: func(*app.Task) error { return bad }}, "setting up the app: bad"},
		{app.App{Map: func(*app.Task, []byte) error { return bad }}, `a:1, "k=1": bad`},
		{app.App{Map: func(t *app.Task, line []byte) error { return emitRecord(t, []byte{line[2]}) }}, `b:2, "j": panic: runtime error`},
		{app.App{Map: emitPair, Combine: addIntegers}, `b:2, "j": panic: Combine takes integers`},
		{app.App{Map: emitPair, CombineBytes: func(_, _ []byte) ([]byte, error) { return nil, bad }}, `key "k": bad`},
		{app.App{Map: emitPair, Reduce: func(*app.Task, []byte, iter.Seq[[]byte]) error { panic("bad") }}, `key "j": panic: bad`},
		{app.App{ClassicMap: func(_, _ string) []app.KeyValue { panic("bad") }}, "mapping a: panic: bad"},
		{app.App{Mapper: "cat", Reducer: "exit 3"}, "exit 3"},
	}
	for _, test := range tests {
		_, err := Run(t.Context(), &test.app, newJob("k=1\n", "k=2\nj\n"))
		if err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("got %v, expected an error with %q", err, test.expected)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	_, err := Run(ctx, &app.App{Map: func(*app.Task, []byte) error { calls++; cancel(); return nil }}, newJob("x\ny\n"))
	if !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("got %v after %d calls, expected cancellation after 1", err, calls)
	}
}
