package python_test

// These tests run Python apps through the loader, the engine and the oracle, with the python3 on PATH.

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/loader"
	"mapreduce/mr/mrtest"
)

// A fixture is a directory with the app job.py, and the inputs in/*.
type fixture struct {
	*testing.T
	directory string
	app       *mr.App
}

// newFixture writes files, whose names and contents alternate, and then source as job.py.
func newFixture(t *testing.T, source string, files ...string) *fixture {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	f := &fixture{T: t, directory: t.TempDir()}
	for pair := range slices.Chunk(append(files, "job.py", source), 2) {
		f.writeFile(pair[0], pair[1])
	}
	return f
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.directory, name) }

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) writeFile(name, content string) {
	f.Helper()
	f.requireNoError(errors.Join(os.MkdirAll(filepath.Dir(f.getPath(name)), 0o777), os.WriteFile(f.getPath(name), []byte(content), 0o666)))
}

func (f *fixture) readFile(name string) string {
	f.Helper()
	content, err := os.ReadFile(f.getPath(name))
	f.requireNoError(err)
	return string(content)
}

// loadApp imports job.py in a new interpreter.
func (f *fixture) loadApp() (*mr.App, error) {
	plugin, err := loader.Resolve(f.Context(), f.getPath("job.py"))
	f.requireNoError(err)
	a, err := plugin.Open()
	if err == nil {
		f.Cleanup(a.Close)
	}
	return a, err
}

func (f *fixture) getApp() *mr.App {
	f.Helper()
	if f.app == nil {
		var err error
		f.app, err = f.loadApp()
		f.requireNoError(err)
	}
	return f.app
}

// completeJob sets the defaults of a test: the inputs in/, one worker, and one partition.
func (f *fixture) completeJob(job mr.Job) mr.Job {
	if job.Inputs == nil {
		job.Inputs = []string{f.getPath("in")}
	}
	if job.Reduces == 0 && !job.MapOnly {
		job.Reduces = 1
	}
	job.Workers = max(job.Workers, 1)
	return job
}

// runEngine returns the results, unless job.Out is set.
func (f *fixture) runEngine(job mr.Job) (string, *mr.Summary, error) {
	var stdout bytes.Buffer
	if job = f.completeJob(job); job.Out == "" {
		job.Out, job.Stdout = "-", &stdout
	}
	summary, err := mr.Run(f.Context(), f.getApp(), job)
	return stdout.String(), summary, err
}

func (f *fixture) runOracle(job mr.Job) (mrtest.Result, error) {
	job = f.completeJob(job)
	inputs, err := mrtest.ReadInputsWithOptions(f.Context(), job.Inputs, mrtest.ReadOptions{App: f.getApp(), Limit: job.Limit})
	f.requireNoError(err)
	return mrtest.Run(f.Context(), f.getApp(), mrtest.Job{
		Inputs: inputs, Params: job.Params, Files: job.Files, MapOnly: job.MapOnly, Limit: job.Limit,
		OutputFormat: job.OutputFormat, Top: job.Top, Reduces: job.Reduces,
	})
}

// compareWithOracle requires that the engine and the oracle agree, and returns their results.
func (f *fixture) compareWithOracle(job mr.Job) string {
	f.Helper()
	actual, summary, err := f.runEngine(job)
	f.requireNoError(err)
	expected, err := f.runOracle(job)
	f.requireNoError(err)
	if actual != expected.Output {
		size := 0
		for size < min(len(actual), len(expected.Output)) && actual[size] == expected.Output[size] {
			size++
		}
		start := strings.LastIndexByte(actual[:size], '\n') + 1
		f.Fatalf("%+v: at byte %d the engine has\n%.400q, and the oracle\n%.400q", job, start, actual[start:], expected.Output[start:])
	}
	if !maps.Equal(summary.Counters, expected.Counters) {
		f.Fatalf("the engine counts %v, and the oracle %v", summary.Counters, expected.Counters)
	}
	return actual
}

func (f *fixture) expectOutput(job mr.Job, expected string) {
	f.Helper()
	if actual := f.compareWithOracle(job); actual != expected {
		f.Errorf("got %.1000q, expected %.1000q", actual, expected)
	}
}

// expectText checks that the message of err has each of parts exactly once.
func (f *fixture) expectText(err error, parts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("got no error, expected one with %q", parts)
	}
	for _, part := range parts {
		if strings.Count(err.Error(), part) != 1 {
			f.Errorf("expected %q once in the error\n%v", part, err)
		}
	}
}

// expectFailure checks that the oracle fails, and that the error of the engine has each of parts once.
func (f *fixture) expectFailure(job mr.Job, parts ...string) {
	f.Helper()
	_, _, err := f.runEngine(job)
	f.expectText(err, parts...)
	if _, err := f.runOracle(job); !errors.As(err, new(*python.Exception)) {
		f.Errorf("the oracle returns %v, expected an exception", err)
	}
}
