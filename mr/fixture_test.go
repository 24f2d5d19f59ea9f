package mr

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"mapreduce/mr/mrtest"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectError checks that err matches target, and that its message names all the parts.
func expectError(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got the error %v, expected %v", err, target)
	}
	expectErrorText(t, err, parts...)
}

// expectErrorText is for errors that have crossed RPC, which keeps only their text. It checks that err's message has all the parts.
func expectErrorText(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, expected one with %q", err, part)
		}
	}
}

// newWordsApp lists for each word the lines that have it, so that a lost, repeated or
// misplaced record shows.
func newWordsApp() *App {
	return &App{
		ID: "words",
		Map: func(t *Task, line []byte) error {
			t.Count("lines \xff", 1)
			for word := range bytes.FieldsSeq(line) {
				t.Emit(word, line)
			}
			return nil
		},
		Reduce: func(t *Task, word []byte, lines iter.Seq[[]byte]) error {
			t.Count("words", 1)
			var all []byte
			for line := range lines {
				all = append(append(all, line...), ';')
			}
			t.Emit(word, all)
			return nil
		},
	}
}

// newHookedApp returns newWordsApp with a function that is called before each line is mapped.
func newHookedApp(hook func(t *Task, line string) error) *App {
	a := newWordsApp()
	plain := a.Map
	a.Map = func(t *Task, line []byte) error {
		if err := hook(t, string(line)); err != nil {
			return err
		}
		return plain(t, line)
	}
	return a
}

// A fixture is a small job with one map for each input, and what it has logged.
type fixture struct {
	Job
	t testing.TB

	mu  sync.Mutex
	log []string
}

// getFirstLine is the first line of input i, and is in no other.
func getFirstLine(i int) string { return fmt.Sprintf("file%03d a b c", i) }

func newFixture(t testing.TB, inputs int) *fixture {
	dir := t.TempDir()
	f := &fixture{t: t, Job: Job{Out: filepath.Join(dir, "out"), Reduces: 2, Workers: 2, Split: 4096}}
	f.Log = func(message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log = append(f.log, message)
	}
	for i := range inputs {
		path := filepath.Join(dir, fmt.Sprintf("in%03d", i))
		requireNoError(t, os.WriteFile(path, fmt.Appendf(nil, "%s\nd e f%03d\n", getFirstLine(i), i), 0o666))
		f.Inputs = append(f.Inputs, path)
	}
	return f
}

func (f *fixture) expectLog(part string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if log := strings.Join(f.log, "\n"); !strings.Contains(log, part) {
		f.t.Fatalf("the log lacks %q:\n%s", part, log)
	}
}

func (f *fixture) getWorkPath(name string) string { return filepath.Join(f.Out, ".mr-work", name) }

// readPublishedFiles returns the content of each file in the output directory.
func (f *fixture) readPublishedFiles() map[string]string {
	entries, _ := os.ReadDir(f.Out)
	files := map[string]string{}
	for _, e := range entries {
		if !e.IsDir() {
			content, err := os.ReadFile(filepath.Join(f.Out, e.Name()))
			requireNoError(f.t, err)
			files[e.Name()] = string(content)
		}
	}
	return files
}

// readOutput returns the results, one after the other.
func (f *fixture) readOutput() (all string) {
	files := f.readPublishedFiles()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(name, "mr-out-") {
			all += files[name]
		}
	}
	return all
}

// checkResults compares a finished job with the output of mrtest for the same input.
func (f *fixture) checkResults(a *App, summary *Summary, err error) {
	f.t.Helper()
	requireNoError(f.t, err)
	job := mrtest.Job{Params: f.Params, Files: f.Files, MapOnly: f.MapOnly, Reduces: f.Reduces}
	for _, path := range f.Inputs {
		job.Inputs = append(job.Inputs, mrtest.Input{Name: path, Text: readText(f.t, path)})
	}
	expected, err := mrtest.Run(f.t.Context(), a, job)
	requireNoError(f.t, err)
	actual := f.readOutput()
	if !a.TotalOrder && !f.MapOnly {
		sorted := func(s string) string { return strings.Join(slices.Sorted(strings.Lines(s)), "") }
		actual, expected.Output = sorted(actual), sorted(expected.Output)
	}
	if actual != expected.Output || !maps.Equal(summary.Counters, expected.Counters) {
		f.t.Fatalf("got %q with %v,\nexpected %q with %v", actual, summary.Counters, expected.Output, expected.Counters)
	}
	f.checkNamedLines(expected.NamedOutputs)
	if !strings.Contains(f.readPublishedFiles()["_SUCCESS"], summary.Job) {
		f.t.Fatal("_SUCCESS is not this job's")
	}
}

func (f *fixture) expectNoWorkDirectory() {
	f.t.Helper()
	if entries, err := os.ReadDir(f.getWorkPath("")); !os.IsNotExist(err) {
		f.t.Fatalf("the work directory is left, with %v", entries)
	}
}
