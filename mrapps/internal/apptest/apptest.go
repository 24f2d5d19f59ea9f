// Package apptest runs the source of a shipped app in the engine, for the app's tests.
package apptest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/loader"
)

// LoadApp builds and loads the Go file at path.
func LoadApp(t *testing.T, path string) *mr.App {
	t.Helper()
	plugin, err := loader.Resolve(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	a, err := plugin.Open()
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// An Output is the outcome of a job.
type Output struct {
	Counters  map[string]int64
	directory string
}

// RunJob runs a as job, on a file for each of texts.
func RunJob(t *testing.T, a *mr.App, job mr.Job, texts ...string) (Output, error) {
	t.Helper()
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "input")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		job.Inputs = append(job.Inputs, path)
	}
	job.Out = t.TempDir()
	summary, err := mr.Run(t.Context(), a, job)
	if err != nil {
		return Output{}, err
	}
	return Output{summary.Counters, job.Out}, nil
}

// ReadText returns the concatenated files of a named output or, for "", of the results.
func (o Output) ReadText(t *testing.T, name string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(o.directory, name, "mr-out-*")) // the pattern is valid
	var text strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(content)
	}
	return text.String()
}
