// Package check finds defects in an app that make its results wrong without failing the
// job.
//
// It runs the app in memory, on a sample of the input, in several ways that must give
// equal results. If they differ, it shrinks the sample to a minimal example.
package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"mapreduce/mr/internal/program"

	"mapreduce/mr"
	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

// A Kind is a kind of defect.
type Kind int

// The kinds.
const (
	Nondeterministic Kind = iota // the map gives other pairs when it runs again
	SplitDependent               // the map does not process each line independently
	BadCombiner                  // the combiner changes the answer
	LostKey                      // the reducer command drops its last key
	RetainedRecord               // Map uses a record after the call that got it
)

// A Finding is a defect, with an example of it.
type Finding struct {
	Kind Kind
	// Harmless marks one that cannot affect the job as it was given: a mapper
	// command that needs whole files, in a job that does not split them.
	Harmless bool
	Text     string // a description of several lines
}

// A Report is the outcome of a check.
type Report struct {
	Lines, Files int // the size of the sample; a row or a whole file counts as a line
	Findings     []Finding
}

// CountDefects returns the number of findings that are not harmless.
func (r Report) CountDefects() (n int) {
	for _, f := range r.Findings {
		if !f.Harmless {
			n++
		}
	}
	return n
}

// Run checks a on a sample of the job's input, and writes no results. It is an
// error if the app fails on the sample.
func Run(ctx context.Context, a *mr.App, job mr.Job) (Report, error) {
	if err := a.Validate(); err != nil {
		return Report{}, err
	}
	c := newChecker(ctx, *a, job)
	if len(a.Stages) > 0 {
		err := c.checkStages()
		return c.report, err
	}
	lines, err := c.readSample()
	if err != nil {
		return Report{}, err
	}
	err = c.runChecks(lines)
	if ctx.Err() != nil {
		return Report{}, context.Cause(ctx)
	}
	return c.report, err
}

type checker struct {
	ctx     context.Context
	app     app.App
	job     mr.Job
	report  Report
	records recordPool      // of a record-form app
	funcs   *app.TypedFuncs // of a typed app
	// floatTolerance is the relative rounding error of a typed app whose values hold floats.
	floatTolerance float64

	// hasUnorderedOutput is set if the reduce step orders the parts of a line differently
	// from run to run, as one that prints a set may.
	hasUnorderedOutput bool
}

// newChecker returns the checker of the valid app a.
func newChecker(ctx context.Context, a app.App, job mr.Job) *checker {
	c := &checker{ctx: ctx, app: a, job: job}
	if a.Typed != nil {
		c.funcs, _ = a.Typed.Inspect()
		c.floatTolerance = getFloatTolerance(c.funcs.Value, nil)
	}
	return c
}

func (c *checker) runChecks(lines []line) error {
	if _, err := c.runApp(c.app, nil, true); err != nil {
		return err
	}
	c.app.Setup = nil // it has been called, and must be only once
	if c.isRecordApp() {
		c.records = recordPool{copies: make(map[string][]byte), mapRecord: c.app.Map}
		c.app.Map = c.records.mapCopy
	}

	// These runs come first, starting with the smallest, because a Go map function may
	// behave differently only on its first call in a process.
	var repeatFinding *Finding
	if !c.isCommandApp() && len(lines) > 0 {
		if repeatFinding = c.checkDeterminism(lines[:1]); repeatFinding == nil {
			repeatFinding = findMinimalExample(c.ctx, lines, c.checkDeterminism)
		}
	}
	lines, err := c.filterBadLines(lines)
	if err != nil {
		return fmt.Errorf("the app fails on a sample of the input: %w", err)
	}
	c.report.Lines, c.report.Files = len(lines), len(buildInputs(lines, false))
	var pairs []pair
	var combinerFinding *Finding
	if c.isPythonApp() {
		combinerFinding, err = c.checkPythonCombiners(buildInputs(lines, false), 0)
	} else if pairs, err = c.collectMapOutput(lines); err == nil && !c.isMapOnly() {
		err = c.probeReduce(pairs)
	}
	if err != nil {
		return fmt.Errorf("the app fails on a sample of the input: %w", err)
	}

	if !c.addFinding(repeatFinding) && !c.addFinding(findMinimalExample(c.ctx, lines, c.checkDeterminism)) {
		c.addFinding(c.checkSplits(lines))
	}
	isNondeterministic := slices.ContainsFunc(c.report.Findings, func(f Finding) bool { return f.Kind == Nondeterministic })
	if c.isRecordApp() && !isNondeterministic {
		c.addFinding(findMinimalExample(c.ctx, lines, c.checkRetention))
	}
	if !c.isMapOnly() {
		c.addFinding(cmp.Or(combinerFinding, c.checkCombiner(pairs)))
		c.addFinding(c.checkReducer(pairs))
	}
	return nil
}

// addFinding appends f to the report unless it is nil, and reports whether it did.
func (c *checker) addFinding(f *Finding) bool {
	if f != nil {
		c.report.Findings = append(c.report.Findings, *f)
	}
	return f != nil
}

func (c *checker) isMapOnly() bool    { return c.job.MapOnly || !program.GetTraits(&c.app).HasReduce }
func (c *checker) isRecordApp() bool  { return c.app.Map != nil }
func (c *checker) isCommandApp() bool { return c.app.Mapper != "" }
func (c *checker) isTypedApp() bool   { return c.funcs != nil }

func (c *checker) isPythonApp() bool { return c.app.GetPythonModule() != nil }

// isPerRecordApp reports whether the map is a function of lines or rows.
func (c *checker) isPerRecordApp() bool { return program.GetTraits(&c.app).CanSkipRecords }
func (c *checker) isRowApp() bool       { return program.GetTraits(&c.app).ReadsRows }
func (c *checker) isWholeFileApp() bool { return program.GetTraits(&c.app).ReadsRawBytes }

// An output is the lines that a run printed, in order.
type output []string

// runApp runs the app, or a variant of it. The stderr of commands is discarded, because
// they run many times; the error of one that fails includes the end of its stderr.
func (c *checker) runApp(a app.App, inputs []mrtest.Input, mapOnly bool) (output, error) {
	result, err := mrtest.Run(c.ctx, &a, mrtest.Job{
		Inputs: inputs, Params: c.job.Params, Files: c.job.Files, MapOnly: mapOnly || c.job.MapOnly, Stderr: io.Discard,
	})
	return listOutputLines(result), err
}

func listOutputLines(result mrtest.Result) (out output) {
	for line := range strings.Lines(result.Output) {
		out = append(out, strings.TrimSuffix(line, "\n"))
	}
	for _, name := range slices.Sorted(maps.Keys(result.NamedOutputs)) {
		for line := range strings.Lines(result.NamedOutputs[name]) {
			out = append(out, name+"/: "+strings.TrimSuffix(line, "\n"))
		}
	}
	return out
}
