package mr

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"mapreduce/mr/internal/disk"
)

// newCopyJob returns a map-only app that emits the nonempty lines of its job's input.
func newCopyJob(t *testing.T) (*App, Job) {
	path := filepath.Join(t.TempDir(), "in")
	requireNoError(t, os.WriteFile(path, []byte("\n\na\nb\n\n\nc\n"), 0o666))
	return &App{ID: "copy", Map: func(task *Task, line []byte) error {
		if len(line) > 0 {
			task.EmitInt(line, 1)
		}
		return nil
	}}, Job{Inputs: []string{path}, Split: 2, Workers: 1, OutputFormat: "csv"}
}

func TestStdoutJobDoesNotSync(t *testing.T) {
	a, job := newCopyJob(t)
	var stdout strings.Builder
	job.Out, job.Stdout = "-", &stdout
	_, err := runLocal(t.Context(), a, job, disk.Disk{BeforeOperation: func(op, path string) error {
		if op == "sync" {
			t.Errorf("synced %s", path)
		}
		return nil
	}})
	if expected := "key,value\na,1\nb,1\nc,1\n"; err != nil || stdout.String() != expected {
		t.Errorf("got %q, %v; expected %q", &stdout, err, expected)
	}
}

// All disk operations from number crashIndex on fail, as after a crash.
func TestRenamedAndConcatenatedResultsSurviveCrash(t *testing.T) {
	a, job := newCopyJob(t)
	job.Reduces, job.Overwrite = 2, true
	for crashIndex, hasCrashed := int64(1), true; hasCrashed; crashIndex++ {
		job.Out = t.TempDir()
		earlierJob := job
		earlierJob.Reduces, earlierJob.Compress = 1, "gzip"
		_, err := runLocal(t.Context(), a, earlierJob, disk.Disk{})
		requireNoError(t, err)
		var operationCount atomic.Int64
		_, err = runLocal(t.Context(), a, job, disk.Disk{BeforeOperation: func(_, path string) error {
			// The count starts with the publication.
			if (operationCount.Load() > 0 || strings.Contains(path, "new/result-")) && operationCount.Add(1) >= crashIndex {
				return syscall.EIO
			}
			return nil
		}})
		if hasCrashed = operationCount.Load() >= crashIndex; err != nil && !errors.Is(err, syscall.EIO) {
			t.Fatalf("crash at %d: got %v, expected EIO", crashIndex, err)
		}
		summary, err := runLocal(t.Context(), a, job, disk.Disk{})
		requireNoError(t, err)
		paths, _ := filepath.Glob(job.Out + "/mr-out-*")
		var actual string
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			actual += filepath.Base(path) + ":" + string(content)
		}
		if expected := "mr-out-0.csv:key,value\na,1\nmr-out-1.csv:key,value\nb,1\nc,1\n"; actual != expected || len(summary.Files) != 2 {
			t.Fatalf("crash at %d: got %q and %v, expected %q", crashIndex, actual, summary.Files, expected)
		}
	}
}
