// Package mrtest runs an app in memory, for unit tests.
//
// It is also the test oracle: mrsequential is built on it, and the engine is tested
// against it. So it uses the simplest algorithms, and shares none of the engine's fast
// paths.
package mrtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/tempdir"
)

// An Input is one file, as an app sees it: decompressed and without a byte-order mark or,
// for an app that takes whole files, its exact bytes.
type Input struct {
	Name, Text string
	// FirstRecordID is the record ID of the start of Text. If it is 0 in all inputs of a job,
	// they get the IDs that the engine gives to as many files.
	FirstRecordID int64
	// Argument is N if a stage reads the file as InputN. The default is its position in the job, from 1.
	Argument int

	view *inputView // if Text is only for the stages that have that view
}

// A Job is what an app is run on.
type Job struct {
	Inputs  []Input
	Params  map[string]string
	Files   []string  // paths of side inputs
	MapOnly bool      // as -reduces 0: print what the map step emits, in that order
	Stderr  io.Writer // for the messages of commands and of Drive; nil for the process's own

	// Limit, OutputFormat and Top are as in a job of the engine.
	Limit        int
	OutputFormat string
	Top          int
	// Reduces is as in a job of the engine. It affects only the order of the datasets between stages.
	Reduces int

	remoteFilesDirectory string // holds the copies of the URLs among Files
}

func (j *Job) getStderr() io.Writer { return cmp.Or[io.Writer](j.Stderr, os.Stderr) }

// A Result is the outcome of a job.
type Result struct {
	Output   string // the result file of a job with one partition
	Counters map[string]int64
	// NamedOutputs has the content of each named output, by the name that the app gave it.
	NamedOutputs map[string]string
}

// Run runs a on job, with one partition, so a.Partition is not called. The first
// error or panic ends it.
func Run(ctx context.Context, a *app.App, job Job) (Result, error) {
	if err := a.Validate(); err != nil {
		return Result{}, err
	}
	var err error
	if job.Files, err = input.ListSideInputs(job.Files); err != nil {
		return Result{}, err
	}
	if slices.ContainsFunc(job.Files, fspath.IsURL) {
		scratch, err := tempdir.CreateScratch()
		if err != nil {
			return Result{}, err
		}
		defer scratch.Remove()
		job.remoteFilesDirectory = scratch.Path
		if job.Files, err = input.FetchSideInputs(ctx, job.Files, scratch.Path); err != nil {
			return Result{}, err
		}
	}
	job.Inputs = assignRecordIDs(job.Inputs)
	if a.GetPythonModule() != nil {
		return runPythonApp(ctx, a, job)
	}
	job.MapOnly = job.MapOnly || !hasReduce(a)
	r := &jobRun{app: a, job: job, counters: make(map[string]int64), remainingRecords: math.MaxInt}
	if job.Limit > 0 {
		r.remainingRecords = job.Limit
	}
	if r.results, err = newResultList(job); err != nil {
		return Result{}, err
	}
	r.namedOutputs = &namedOutputs{encoder: namedoutput.Encoder{Format: r.results.format}}
	switch {
	case len(a.Stages) > 0:
		err = r.runStagedApp(ctx)
	case a.Typed != nil:
		err = r.runTypedApp(ctx)
	case a.Map != nil || a.MapFile != nil:
		err = r.runRecordApp(ctx)
	case a.ClassicMap != nil:
		err = r.runClassicApp(ctx)
	default:
		err = r.runCommandApp(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	output, err := r.results.formatFile()
	if err != nil {
		return Result{}, err
	}
	return Result{output, r.counters, r.namedOutputs.formatFiles()}, nil
}

// hasReduce reports whether a requires its pairs, if it emits any, to be grouped or ordered.
func hasReduce(a *app.App) bool {
	return a.Typed != nil || a.Reduce != nil || a.Combine != nil || a.CombineBytes != nil || a.Partition != nil ||
		a.TotalOrder || a.SortValues || a.ClassicReduce != nil || a.Mapper != "" || len(a.Stages) > 0
}

// A jobRun is a job in progress.
type jobRun struct {
	app      *app.App
	job      Job
	results  *resultList
	counters map[string]int64

	namedOutputs *namedOutputs

	remainingRecords int // that Job.Limit allows

	// These are set for one input of a stage.
	inputDataset *dataset            // nil for inputs of the job
	isSelected   func(id int64) bool // nil without Only and Except
	sideInputs   map[string]any
}

// takeRecords returns how many of the next recordCount records Job.Limit allows.
func (r *jobRun) takeRecords(recordCount int) int {
	if r.inputDataset != nil {
		return recordCount
	}
	recordCount = min(recordCount, r.remainingRecords)
	r.remainingRecords -= recordCount
	return recordCount
}

// limitLines returns the lines of text that Job.Limit allows.
func (r *jobRun) limitLines(text string) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[:r.takeRecords(len(lines))], "")
}

// iterateInputs yields the inputs up to Job.Limit. A record is a line or a whole file.
func (r *jobRun) iterateInputs() iter.Seq2[int, Input] {
	return func(yield func(int, Input) bool) {
		for i, in := range r.job.Inputs {
			if r.remainingRecords == 0 {
				return
			}
			if takesWholeFiles(r.app) {
				r.takeRecords(1)
			} else {
				in.Text = r.limitLines(in.Text)
			}
			if !yield(i, in) {
				return
			}
		}
	}
}

// newRecordError adds the position of a record to the error of mapping it.
func newRecordError(inputName string, lineNumber int, record string, err error) error {
	return fmt.Errorf("mapping %s:%d, %.200q: %w", inputName, lineNumber, record, err)
}

// printLine adds a result line: the key alone if the value is empty.
func (r *jobRun) printLine(key, separator, value string, isInteger bool) {
	if value == "" {
		separator = ""
	}
	r.results.addPair(key+separator+value+"\n", key, value, isInteger)
}

// groups holds the values of each key, in the order in which they were added.
type groups map[string][]string

func (g groups) add(key, value string) { g[key] = append(g[key], value) }

// iterateSorted yields the groups in the byte order of their keys.
func (g groups) iterateSorted() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, key := range slices.Sorted(maps.Keys(g)) {
			if !yield(key, g[key]) {
				return
			}
		}
	}
}

// splitLines splits text into lines, without their LF or CRLF, or the CR of a last
// CRLF that is truncated.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, trimLineEnd(line))
	}
	return lines
}

func trimLineEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// normalizeLineEndings returns text with each line ending in a plain LF.
func normalizeLineEndings(text string) string {
	return strings.Join(append(splitLines(text), ""), "\n")
}

// callApp calls the app's code in f unless ctx has ended, and turns a panic into
// an error.
func callApp(ctx context.Context, f func() error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer func() {
		if p := recover(); p != nil {
			err = apptask.ConvertPanic(p)
		}
	}()
	return f()
}
