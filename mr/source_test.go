package mr

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
)

func writeGzip(t testing.TB, path, text string) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	io.WriteString(w, text)
	requireNoError(t, w.Close())
	requireNoError(t, os.WriteFile(path, compressed.Bytes(), 0o666))
}

// readText returns the content of path, decompressed if it is gzip.
func readText(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	if r, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, err = io.ReadAll(r)
		requireNoError(t, err)
	}
	return string(content)
}

func generateLines(prefix string, lineCount int) string {
	var text strings.Builder
	for i := range lineCount {
		fmt.Fprintf(&text, "%s%d shared %08x\n", prefix, i, uint32(i)*2654435761)
	}
	return text.String()
}

// newSourceFixture returns a job whose only input is a gzip file of about 30 chunks.
func newSourceFixture(t *testing.T) *fixture {
	f := newFixture(t, 1)
	writeGzip(t, f.Inputs[0], generateLines("a", 5000))
	return f
}

func TestSourcesKeepInputOrder(t *testing.T) {
	for _, mode := range []string{"hash", "total order", "map only"} {
		t.Run(mode, func(t *testing.T) {
			f, a := newFixture(t, 5), newWordsApp()
			f.Workers, f.MapOnly, a.TotalOrder = 4, mode == "map only", mode == "total order"
			writeGzip(t, f.Inputs[1], generateLines("a", 3000))
			writeGzip(t, f.Inputs[3], generateLines("b", 3000)+"no final LF")
			summary, err := Run(t.Context(), a, f.Job)
			f.checkResults(a, summary, err)
			f.expectNoWorkDirectory()
			if phase := summary.Phases[0]; phase.Tasks < 30 || phase.Done != phase.Tasks {
				t.Errorf("%d of %d tasks are done, expected all of at least 30", phase.Done, phase.Tasks)
			}
		})
	}
}

func TestStoredChunksAreBounded(t *testing.T) {
	f := newSourceFixture(t)
	f.Workers = 1
	a := newHookedApp(func(_ *Task, line string) error {
		if strings.HasPrefix(line, "a4999 ") {
			if paths, _ := filepath.Glob(f.getWorkPath("*-input/*/*")); len(paths) == 0 || len(paths) > 5 {
				t.Errorf("the chunk files are %q, expected 1 to 5", paths)
			}
		}
		return nil
	})
	summary, err := Run(t.Context(), a, f.Job)
	f.checkResults(newWordsApp(), summary, err)
}

func TestSourceResumes(t *testing.T) {
	for _, change := range []string{"none", "timestamp", "lost map output", "content", "limit"} {
		t.Run(change, func(t *testing.T) {
			f := newSourceFixture(t)
			var isBroken atomic.Bool
			a := newHookedApp(func(_ *Task, line string) error {
				if isBroken.Load() && strings.HasPrefix(line, "a4000 ") {
					return errors.New("injected failure")
				}
				return nil
			})
			isBroken.Store(true)
			_, err := Run(t.Context(), a, f.Job)
			expectError(t, err, coordinator.ErrTaskFailed, f.Inputs[0])
			isBroken.Store(false)
			switch change {
			case "timestamp":
				requireNoError(t, os.Chtimes(f.Inputs[0], time.Time{}, time.Unix(1, 0)))
			case "lost map output":
				paths, _ := filepath.Glob(f.getWorkPath("mr-?-0"))
				for _, path := range paths {
					requireNoError(t, os.Remove(path))
				}
			case "content":
				writeGzip(t, f.Inputs[0], generateLines("b", 5000))
			case "limit":
				f.Limit = 5000
			}
			summary, err := Run(t.Context(), a, f.Job)
			f.checkResults(a, summary, err)
			if resumed := summary.Phases[0].Resumed; (resumed == 0) != (change == "content" || change == "limit") {
				t.Errorf("%d maps were resumed", resumed)
			}
		})
	}
}

func TestChunksAreCached(t *testing.T) {
	f, a := newSourceFixture(t), newWordsApp()
	f.Cache, f.Overwrite = t.TempDir(), true
	for run := range 2 {
		summary, err := Run(t.Context(), a, f.Job)
		f.checkResults(a, summary, err)
		if phase := summary.Phases[0]; phase.Cached != run*phase.Tasks {
			t.Errorf("run %d: %d of %d maps were cached", run, phase.Cached, phase.Tasks)
		}
	}
}

func TestCorruptSourceEndFailsJob(t *testing.T) {
	f := newSourceFixture(t)
	content, err := os.ReadFile(f.Inputs[0])
	requireNoError(t, err)
	content[len(content)-5]++ // the CRC in the trailer
	requireNoError(t, os.WriteFile(f.Inputs[0], content, 0o666))
	for range 2 { // the second run resumes the first
		_, err := Run(t.Context(), newWordsApp(), f.Job)
		if inputErr, ok := errors.AsType[*input.Error](err); !ok || inputErr.Name != f.Inputs[0] {
			t.Fatalf("got the error %v, expected an input error for %s", err, f.Inputs[0])
		}
	}
}

func TestSkippedLineInChunkHasItsFileLineNumber(t *testing.T) {
	f := newSourceFixture(t)
	f.SkipBad = 1
	_, err := Run(t.Context(), newHookedApp(func(_ *Task, line string) error {
		if strings.HasPrefix(line, "a4000 ") {
			return errors.New("bad")
		}
		return nil
	}), f.Job)
	requireNoError(t, err)
	if skipped := f.readPublishedFiles()["_SKIPPED"]; !strings.HasPrefix(skipped, f.Inputs[0]+"\t4001\t") {
		t.Errorf("_SKIPPED is %q, expected line 4001", skipped)
	}
}

func newCopyApp() *App {
	return &App{ID: "copy", Map: func(t *Task, line []byte) error { t.Emit(line, []byte("1")); return nil }}
}

func TestLimitTakesFirstRecords(t *testing.T) {
	texts := []string{"a\nno final LF", "", generateLines("b", 1000), generateLines("c", 10)}
	var expected []string
	for _, text := range texts {
		for line := range strings.Lines(text) {
			expected = append(expected, strings.TrimSuffix(line, "\n")+" 1\n")
		}
	}
	for _, limit := range []int{1, 2, 3, 700, 1002, 1003, 1012, 5000} {
		f := newFixture(t, len(texts))
		for i, text := range texts {
			requireNoError(t, os.WriteFile(f.Inputs[i], []byte(text), 0o666))
		}
		writeGzip(t, f.Inputs[2], texts[2])
		f.Limit = limit
		_, err := Run(t.Context(), newCopyApp(), f.Job)
		requireNoError(t, err)
		if actual := slices.Collect(strings.Lines(f.readOutput())); !slices.Equal(actual, expected[:min(limit, len(expected))]) {
			t.Errorf("limit %d: got %d lines, starting with %.40q", limit, len(actual), f.readOutput())
		}
	}
}

func TestLimitDoesNotReadTheRest(t *testing.T) {
	text := generateLines("a", 1000)
	for _, kind := range []string{"terabyte", "open pipe"} {
		f := newFixture(t, 1)
		f.Limit = 1000
		if kind == "terabyte" {
			requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text), 0o666))
			requireNoError(t, os.Truncate(f.Inputs[0], 1<<40))
		} else {
			reader, writer := io.Pipe()
			defer writer.Close()
			go io.WriteString(writer, text)
			f.Inputs, f.Stdin = []string{"-"}, reader
		}
		summary, err := Run(t.Context(), newWordsApp(), f.Job)
		requireNoError(t, err)
		if lineCount := summary.Counters["lines \xff"]; lineCount != 1000 {
			t.Errorf("%s: %d lines were mapped, expected 1000", kind, lineCount)
		}
	}
}

func TestEndlessLineIsRejected(t *testing.T) {
	f := newFixture(t, 1)
	requireNoError(t, os.WriteFile(f.Inputs[0], []byte(generateLines("a", 1000)), 0o666))
	requireNoError(t, os.Truncate(f.Inputs[0], 1<<40))
	f.Limit = 1001
	_, err := Run(t.Context(), newWordsApp(), f.Job)
	if _, ok := errors.AsType[*format.LineTooLongError](err); !ok {
		t.Fatalf("got the error %v, expected a LineTooLongError", err)
	}
}

func TestStreamIsMappedWhileOpen(t *testing.T) {
	for _, isCancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f, text := newFixture(t, 1), generateLines("a", 1000)
			requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text), 0o666))
			reader, writer := io.Pipe()
			defer writer.Close()
			job := f.Job
			job.Inputs, job.Stdin, job.Timeout = []string{"-"}, reader, time.Second
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var lineCount atomic.Int64
			go func() {
				io.WriteString(writer, text)
				time.Sleep(time.Minute) // far beyond the timeout
				if lineCount.Load() == 0 {
					t.Error("no line was mapped before the end of the stream")
				}
				if isCancelled {
					cancel()
				} else {
					writer.Close()
				}
			}()
			summary, err := Run(ctx, newHookedApp(func(*Task, string) error { lineCount.Add(1); return nil }), job)
			if isCancelled {
				expectError(t, err, context.Canceled)
			} else {
				f.checkResults(newWordsApp(), summary, err)
			}
			f.expectNoWorkDirectory()
		})
	}
}
