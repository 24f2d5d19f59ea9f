package mr

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

// newEvenRowsApp selects rows in one stage, and prints them as lines in the next.
func newEvenRowsApp() *App {
	type row struct{ N int }
	listIDs := newStage("Even", "", app.MapOnly[*row, int64]{MapWithTask: func(t *Task, r *row, emit func(int64)) error {
		if r.N%2 == 0 {
			emit(t.GetRecordID())
		}
		return nil
	}})
	keep := newStage("Keep", "", app.MapOnly[string, string]{Map: func(line string, emit func(string)) error {
		emit(line)
		return nil
	}})
	keep.Only = "Even"
	return &App{Stages: []Stage{listIDs, keep}}
}

func formatNumberedRows(count, step int) string {
	var text strings.Builder
	for n := 0; n < count; n += step {
		fmt.Fprintf(&text, "{\"n\": %d}\n", n)
	}
	return text.String()
}

func TestLimitEndsTheCopyOfAStream(t *testing.T) {
	plain := []byte(formatNumberedRows(400_000, 1))
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	writer.Write(plain)
	requireNoError(t, writer.Close())
	for _, stream := range [][]byte{plain, compressed.Bytes()} {
		f := newFixture(t, 0)
		f.Inputs, f.Limit = []string{"-"}, 5000
		openStream := func() io.Reader {
			return io.MultiReader(bytes.NewReader(stream), iotest.ErrReader(errors.New("the whole stream was read")))
		}
		f.Stdin = openStream()
		_, err := Run(t.Context(), newEvenRowsApp(), f.Job)
		if requireNoError(t, err); f.readOutput() != formatNumberedRows(f.Limit, 2) {
			t.Errorf("got %.200q, expected the even rows below %d", f.readOutput(), f.Limit)
		}
		for _, a := range []*App{nil, newEvenRowsApp()} {
			_, err := mrtest.ReadInputsWithOptions(t.Context(), f.Inputs, mrtest.ReadOptions{App: a, Limit: f.Limit, Stdin: openStream()})
			requireNoError(t, err)
		}
	}
}

func TestOracleGivesRowsAndLinesOfOneFileEqualIDs(t *testing.T) {
	a, path := newEvenRowsApp(), filepath.Join(t.TempDir(), "rows.jsonl")
	requireNoError(t, os.WriteFile(path, []byte(formatNumberedRows(5, 1)), 0o666))
	inputs, err := mrtest.ReadInputsWithOptions(t.Context(), []string{path}, mrtest.ReadOptions{App: a})
	requireNoError(t, err)
	result, err := mrtest.Run(t.Context(), a, mrtest.Job{Inputs: inputs})
	if expected := formatNumberedRows(5, 2); err != nil || result.Output != expected {
		t.Errorf("got %q, %v; expected %q", result.Output, err, expected)
	}
}

func TestInvalidDriverCallIsNotRetried(t *testing.T) {
	var callCount atomic.Int64
	a := newLoopApp(0, ignoreRound)
	a.Drive = func(d Driver) error {
		callCount.Add(1)
		d.RunStage("Missing")
		return nil
	}
	if _, err := Run(t.Context(), a, newFixture(t, 1).Job); err == nil || callCount.Load() != 1 {
		t.Errorf("got %v after %d calls of Drive, expected an error after 1", err, callCount.Load())
	}
}
