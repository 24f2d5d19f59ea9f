package filter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/filter"
	"mapreduce/mr/mrtest"
)

const smallMemory = 64 << 10

func newWordCountApp() *app.App {
	return &app.App{
		Word:    unicode.IsLetter,
		Map:     func(t *app.Task, word []byte) error { t.EmitInt(word, 1); return nil },
		Combine: func(a, b int64) int64 { return a + b },
	}
}

func splitAtSpace(t *app.Task, line []byte) error {
	key, value, _ := bytes.Cut(line, []byte(" "))
	t.Emit(key, value)
	return nil
}

func joinValues(t *app.Task, key []byte, values iter.Seq[[]byte]) error {
	var all []byte
	for value := range values {
		all = append(append(all, value...), ',')
	}
	t.Emit(key, all)
	return nil
}

func concatenateValues(acc, value []byte) ([]byte, error) { return append(acc, value...), nil }

func runFilter(t *testing.T, a *app.App, s filter.Step, in string) (string, error) {
	var out strings.Builder
	err := filter.Filter{App: a, Step: s, Memory: smallMemory}.Run(t.Context(), strings.NewReader(in), &out, io.Discard)
	return out.String(), err
}

func mustRunFilter(t *testing.T, a *app.App, s filter.Step, in string) string {
	t.Helper()
	out, err := runFilter(t, a, s, in)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// generateText has keys that are empty, are not UTF-8, or sort before a tab, and
// values that are empty or hold tabs.
func generateText(r *rand.Rand, lines int) string {
	pick := func(parts ...string) (s string) {
		for range r.IntN(5) {
			s += parts[r.IntN(len(parts))]
		}
		return s
	}
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "%s %s\n", pick("a", "b", "c", "é", "\x01", "\x00", "\xff"), pick("x", "y", "z", "\t", " "))
	}
	return "a first\n" + text.String()
}

func TestEqualsOracle(t *testing.T) {
	sortLines := func(text string) string {
		cmd := exec.Command("sort")
		cmd.Env, cmd.Stdin = []string{"LC_ALL=C"}, strings.NewReader(text)
		sorted, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(sorted)
	}
	keepOrder := func(text string) string { return text }
	for name, c := range map[string]struct {
		app     *app.App
		shuffle func(string) string
	}{
		"combiner":                {newWordCountApp(), sortLines},
		"combiner, ungrouped":     {newWordCountApp(), keepOrder},
		"sorted values":           {&app.App{Map: splitAtSpace, Reduce: joinValues, SortValues: true}, sortLines},
		"sorted values, unsorted": {&app.App{Map: splitAtSpace, Reduce: joinValues, SortValues: true}, keepOrder},
		"values in input order":   {&app.App{Map: splitAtSpace, Reduce: joinValues}, keepOrder},
		"ordered combiner":        {&app.App{Map: splitAtSpace, CombineBytes: concatenateValues}, keepOrder},
		"total order":             {&app.App{Map: splitAtSpace, TotalOrder: true}, keepOrder},
		"map-only":                {&app.App{Map: splitAtSpace}, nil},
	} {
		for seed, lines := range []int{0, 30, 10_000} { // the last spills
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			var job mrtest.Job
			var actual string
			for range 3 {
				text := generateText(r, lines)
				job.Inputs = append(job.Inputs, mrtest.Input{Text: text})
				actual += mustRunFilter(t, c.app, filter.Map, text)
			}
			if c.shuffle != nil {
				actual = mustRunFilter(t, c.app, filter.Reduce, c.shuffle(actual))
			}
			expected, err := mrtest.Run(t.Context(), c.app, job)
			if err != nil || actual != expected.Output {
				t.Errorf("%s, seed %d: got %.200q, expected %.200q (%v)", name, seed, actual, expected.Output, err)
			}
		}
	}
}

func TestLineProtocol(t *testing.T) {
	joiningApp, long := &app.App{Map: splitAtSpace, Reduce: joinValues}, strings.Repeat("v", 1<<20)
	for _, c := range []struct {
		app          *app.App
		step         filter.Step
		in, expected string
	}{
		{newWordCountApp(), filter.Map, "\uFEFFb a\r\nb", "a\t1\nb\t2\n"},
		{newWordCountApp(), filter.Map, "", ""},
		{newWordCountApp(), filter.Reduce, "", ""},
		{joiningApp, filter.Map, "b 1\t2\na\n", "b\t1\t2\na\t\n"},
		{joiningApp, filter.Reduce, "b\t1\t2\na\nb\t3", "a ,\nb 1\t2,3,\n"},
		{joiningApp, filter.Reduce, "\uFEFFa\t1\n", "\uFEFFa 1,\n"},
		{joiningApp, filter.Reduce, "\x1f\x8b\x08\t1\n", "\x1f\x8b\x08 1,\n"},
		{joiningApp, filter.Reduce, "a\t" + long + "\n", "a " + long + ",\n"},
	} {
		if actual := mustRunFilter(t, c.app, c.step, c.in); actual != c.expected {
			t.Errorf("%s of %.50q: got %.50q, expected %.50q", c.step, c.in, actual, c.expected)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	newEmittingApp := func(key, value string) *app.App {
		return &app.App{Map: func(t *app.Task, _ []byte) error { t.Emit([]byte(key), []byte(value)); return nil }, Reduce: joinValues}
	}
	combined := newEmittingApp("a\tb", "")
	combined.CombineBytes = concatenateValues
	failingApp := &app.App{Map: func(_ *app.Task, line []byte) error {
		if string(line) == "bad" {
			return errors.New("no good")
		}
		return nil
	}}
	panickingApp := &app.App{Map: splitAtSpace, Reduce: func(*app.Task, []byte, iter.Seq[[]byte]) error { panic("oops") }}
	for _, c := range []struct {
		app          *app.App
		step         filter.Step
		in, expected string
	}{
		{newEmittingApp("a\tb", ""), filter.Map, "x", `the key "a\tb"`},
		{newEmittingApp("a\nb", ""), filter.Map, "x", `the key "a\nb"`},
		{newEmittingApp("a\rb", ""), filter.Map, "x", `the key "a\rb"`},
		{newEmittingApp("a", "1\n"), filter.Map, "x", `the value "1\n" of key "a"`},
		{newEmittingApp("a", "1\r"), filter.Map, "x", `the value "1\r" of key "a"`},
		{combined, filter.Map, "x", `the key "a\tb"`},
		{failingApp, filter.Map, strings.Repeat("ok\n", 100_000) + "bad\n", "line 100001 of standard input: no good\nthe line is \"bad\""},
		{panickingApp, filter.Reduce, "a\t1\n", `reducing key "a": panic: oops`},
		{newWordCountApp(), filter.Reduce, "a\t1\nsome text\n", `line 2 of standard input is "some text"`},
		{failingApp, filter.Reduce, "", "no reduce step"},
		{newWordCountApp(), "sort", "", "only map and reduce"},
		{&app.App{Mapper: "cat"}, filter.Map, "", "filters already"},
		{&app.App{ClassicMap: func(_, _ string) []app.KeyValue { return nil }}, filter.Map, "", "classic"},
	} {
		if _, err := runFilter(t, c.app, c.step, c.in); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected %q", err, c.expected)
		}
	}
}

func TestEnvironmentAndCounters(t *testing.T) {
	sideInput := filepath.Join(t.TempDir(), "side.txt")
	if err := os.WriteFile(sideInput, []byte("data"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("mapreduce_map_input_file", "hdfs://head/in")
	a := &app.App{Map: func(t *app.Task, _ []byte) error {
		data, err := t.ReadFile("side.txt")
		t.Emit([]byte(t.File()), append(data, t.Param("p")...))
		t.Count("odd, lines", 2)
		return err
	}}
	f := filter.Filter{App: a, Step: filter.Map, Params: map[string]string{"p": "!"}, Files: []string{sideInput}}
	var both strings.Builder
	err := f.Run(t.Context(), strings.NewReader("1\n2\n"), &both, &both)
	expected := "hdfs://head/in data!\nhdfs://head/in data!\nreporter:counter:app,odd; lines,4\n"
	if err != nil || both.String() != expected {
		t.Errorf("got %q, %v; expected %q", both.String(), err, expected)
	}
}

func TestStreamErrorsAreReturned(t *testing.T) {
	errStream := errors.New("broken")
	reader, closed := io.Pipe()
	reader.CloseWithError(errStream)
	for _, s := range []filter.Step{filter.Map, filter.Reduce} {
		f := filter.Filter{App: newWordCountApp(), Step: s}
		truncated := io.MultiReader(strings.NewReader("a\t1\nb"), iotest.ErrReader(errStream))
		if err := f.Run(t.Context(), truncated, io.Discard, io.Discard); !errors.Is(err, errStream) {
			t.Errorf("%s with a failing stdin: %v", s, err)
		}
		if err := f.Run(t.Context(), strings.NewReader("a\t1\n"), closed, io.Discard); !errors.Is(err, errStream) {
			t.Errorf("%s with a failing stdout: %v", s, err)
		}
	}
}

func TestInterruptRemovesSpills(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	stdin, pipeWriter := io.Pipe()
	defer pipeWriter.Close()
	done := make(chan error)
	f := filter.Filter{App: &app.App{Map: splitAtSpace, Reduce: joinValues}, Step: filter.Reduce, Memory: smallMemory}
	go func() { done <- f.Run(ctx, stdin, io.Discard, io.Discard) }()
	io.WriteString(pipeWriter, generateText(rand.New(rand.NewPCG(1, 0)), 100_000)) // far more than the pipes hold
	if spills, _ := filepath.Glob(tmp + "/*/*/*"); len(spills) == 0 {
		t.Error("nothing has spilled")
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if remaining, _ := os.ReadDir(tmp); len(remaining) > 0 {
		t.Errorf("files remain: %v", remaining)
	}
}
