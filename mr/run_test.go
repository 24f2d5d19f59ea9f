package mr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/manifest"
)

func newClassicApp() *App {
	return &App{
		ID: "classic",
		ClassicMap: func(name, text string) (pairs []KeyValue) {
			for word := range strings.FieldsSeq(text) {
				pairs = append(pairs, KeyValue{Key: word, Value: name})
			}
			return pairs
		},
		ClassicReduce: func(_ string, names []string) string { return strconv.Itoa(len(names)) },
	}
}

func newCommandsApp() *App { return &App{Mapper: `tr ' ' '\n'`, Reducer: "uniq -c"} }

func TestRunEqualsTheOracle(t *testing.T) {
	ordered := newWordsApp()
	ordered.TotalOrder = true
	for name, a := range map[string]*App{"record": newWordsApp(), "classic": newClassicApp(), "commands": newCommandsApp(), "ordered": ordered} {
		for _, mapOnly := range []bool{false, true} {
			t.Run(name+"/"+strconv.FormatBool(mapOnly), func(t *testing.T) {
				f := newFixture(t, 11)
				f.MapOnly, f.Reduces = mapOnly, 3
				summary, err := Run(t.Context(), a, f.Job)
				f.checkResults(a, summary, err)
				f.expectNoWorkDirectory()
				if len(summary.Files) != f.Reduces {
					t.Errorf("got the result files %v, expected %d", summary.Files, f.Reduces)
				}
			})
		}
	}
}

func TestWorkersOnASocket(t *testing.T) {
	f := newFixture(t, 4)
	dir, err := os.MkdirTemp("/tmp", "mr") // a test's own directory may be too long for a socket
	requireNoError(t, err)
	defer os.RemoveAll(dir)
	f.Addr = filepath.Join(dir, "s")
	c, err := NewCoordinator(f.Job)
	requireNoError(t, err)
	workerErr := make(chan error)
	go func() { workerErr <- Work(t.Context(), newWordsApp(), Worker{Addr: c.Addr()}) }()
	summary, err := c.Run(t.Context())
	requireNoError(t, <-workerErr)
	f.checkResults(newWordsApp(), summary, err)
	if s := c.Snapshot(true); s.State != "succeeded" || len(s.Attempts) != 6 || len(s.Partitions) != 2 {
		t.Errorf("the last snapshot is %+v", s)
	}
}

func TestInvalidUsage(t *testing.T) {
	for name, job := range map[string]Job{
		"no input":   {},
		"reduces":    {Inputs: []string{"x"}, Reduces: -1},
		"TCP no key": {Inputs: []string{"x"}, Addr: "127.0.0.1:0"},
	} {
		if job.Addr == "" {
			job.Addr = "./unused"
		}
		if _, err := NewCoordinator(job); !errors.Is(err, ErrUsage) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Run(t.Context(), &App{}, newFixture(t, 1).Job); !errors.Is(err, ErrUsage) {
		t.Errorf("an empty app: got %v", err)
	}
}

func TestEarlierResults(t *testing.T) {
	f := newFixture(t, 2)
	f.Reduces = 11
	_, err := Run(t.Context(), newClassicApp(), f.Job)
	requireNoError(t, err)
	before := f.readPublishedFiles()
	f.Reduces = 2
	_, err = Run(t.Context(), newWordsApp(), f.Job)
	expectError(t, err, manifest.ErrResultsExist, "-overwrite")
	f.expectNoWorkDirectory()

	f.Overwrite = true
	_, err = Run(t.Context(), newHookedApp(func(*Task, string) error { return errors.New("no") }), f.Job)
	if err == nil || !maps.Equal(f.readPublishedFiles(), before) {
		t.Fatalf("a job that ended with %v changed the earlier results", err)
	}
	summary, err := Run(t.Context(), newWordsApp(), f.Job)
	f.checkResults(newWordsApp(), summary, err)

	f.Overwrite = false
	for _, file := range summary.Files {
		requireNoError(t, os.Remove(filepath.Join(f.Out, file.Name)))
	}
	summary, err = Run(t.Context(), newWordsApp(), f.Job)
	f.checkResults(newWordsApp(), summary, err)
}

func TestJobErrorNamesTaskAndCause(t *testing.T) {
	f := newFixture(t, 3)
	_, err := Run(t.Context(), newHookedApp(func(_ *Task, line string) error {
		if line == getFirstLine(1) {
			panic("injected failure")
		}
		return nil
	}), f.Job)
	expectError(t, err, coordinator.ErrTaskFailed, "map 1", "in001", "failed 4 times", "injected failure", "attempt 4 on", "run_test.go")
}

func TestFailureCauseIsReportedOnce(t *testing.T) {
	for _, c := range []struct {
		failures     int
		duration     time.Duration
		expected     string
		mentionCount int
	}{
		{coordinator.MaxFailedAttempts, 0, "failed 4 times: ", 1},
		{2, 0, "is done, though its attempt 2 on ", 1},
		{coordinator.MaxFailedAttempts, coordinator.SlowFailureThreshold, "will be tried again: ", 2}, // also early, since the job fails much later
	} {
		synctest.Test(t, func(t *testing.T) {
			f, calls := newFixture(t, 1), 0
			f.Workers = 1
			_, err := Run(t.Context(), newHookedApp(func(*Task, string) error {
				if calls++; calls > c.failures {
					return nil
				}
				time.Sleep(c.duration)
				return errors.New("injected failure")
			}), f.Job)
			if all := fmt.Sprint(f.log, err); !strings.Contains(all, c.expected) || strings.Count(all, "injected failure") != c.mentionCount {
				t.Errorf("%+v: got %s", c, all)
			}
		})
	}
}

func TestSetup(t *testing.T) {
	f := newFixture(t, 3)
	a, calls := newWordsApp(), 0
	a.Setup = func(*Task) error { calls++; return errors.New("no dictionary") }
	_, err := Run(t.Context(), a, f.Job)
	expectErrorText(t, err, "no dictionary")
	if calls != 1 {
		t.Errorf("Setup was called %d times", calls)
	}
}

func TestChangedFileFailsTheJob(t *testing.T) {
	for _, isSideInput := range []bool{false, true} {
		f := newFixture(t, 3)
		f.Workers = 1
		changed := f.Inputs[2]
		if isSideInput {
			changed, f.Files, f.Inputs = f.Inputs[0], f.Inputs[:1], f.Inputs[1:]
		}
		_, err := Run(t.Context(), newHookedApp(func(_ *Task, line string) error {
			if line == getFirstLine(2) {
				return os.WriteFile(changed, []byte("x"), 0o666)
			}
			return nil
		}), f.Job)
		expectErrorText(t, err, changed)
	}
}

func TestSkipBad(t *testing.T) {
	f := newFixture(t, 3)
	a := newHookedApp(func(_ *Task, line string) error {
		if strings.HasPrefix(line, "d e") {
			return errors.New("invalid\trecord")
		}
		return nil
	})
	f.SkipBad = 2
	_, err := Run(t.Context(), a, f.Job)
	expectError(t, err, coordinator.ErrTooManySkipped, "-skip-bad", "line 2", "d e f00")

	f.SkipBad = 3
	summary, err := Run(t.Context(), a, f.Job)
	requireNoError(t, err)
	skipped := strings.Split(f.readPublishedFiles()["_SKIPPED"], "\n")
	if summary.Skipped != 3 || len(skipped) != 4 || skipped[1] != f.Inputs[1]+"\t2\tinvalid record\td e f001" {
		t.Errorf("skipped %d: %q", summary.Skipped, skipped)
	}

	f.Overwrite = true
	_, err = Run(t.Context(), newWordsApp(), f.Job)
	if _, left := f.readPublishedFiles()["_SKIPPED"]; left || err != nil {
		t.Errorf("after a clean run: _SKIPPED is left: %v, error %v", left, err)
	}
}

// runUntilInterrupted runs the job until its first two maps are committed.
func (f *fixture) runUntilInterrupted() {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	job := f.Job
	job.Workers = 1
	_, err := Run(ctx, newHookedApp(func(_ *Task, line string) error {
		if line == getFirstLine(2) {
			cancel()
		}
		return ctx.Err()
	}), job)
	if !errors.Is(err, context.Canceled) {
		f.t.Fatalf("got %v", err)
	}
}

func TestOnlyTheSameJobResumes(t *testing.T) {
	for reason, change := range map[string]func(*fixture, *App){
		"resuming":            func(f *fixture, _ *App) { f.Workers, f.Memory = 5, 64<<20 },
		"inputs have changed": func(f *fixture, _ *App) { requireNoError(t, os.WriteFile(f.Inputs[0], []byte("new\n"), 0o666)) },
		"another app":         func(_ *fixture, a *App) { a.ID = "other" },
		"no ID":               func(_ *fixture, a *App) { a.ID = "" },
		"other parameters":    func(f *fixture, _ *App) { f.Params = map[string]string{"a": "b"} },
		"other side inputs":   func(f *fixture, _ *App) { f.Files = f.Inputs[:1] },
		"another -reduces":    func(f *fixture, _ *App) { f.Reduces++ },
	} {
		t.Run(reason, func(t *testing.T) {
			f, a := newFixture(t, 4), newWordsApp()
			f.runUntilInterrupted()
			change(f, a)
			summary, err := Run(t.Context(), a, f.Job)
			f.checkResults(a, summary, err)
			f.expectLog(reason)
			if actual, expected := summary.Phases[0].Resumed, map[string]int{"resuming": 2}[reason]; actual != expected {
				t.Errorf("resumed %d maps, expected %d", actual, expected)
			}
		})
	}
}

func TestStandardInput(t *testing.T) {
	f := newFixture(t, 1)
	job := f.Job
	text, err := os.ReadFile(f.Inputs[0])
	requireNoError(t, err)
	job.Inputs, job.Stdin = []string{"-"}, strings.NewReader(string(text))
	summary, err := Run(t.Context(), newWordsApp(), job)
	f.checkResults(newWordsApp(), summary, err)
	f.expectNoWorkDirectory()
}
