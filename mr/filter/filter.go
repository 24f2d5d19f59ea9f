// Package filter runs one step of a typed or record-form app from a reader to a writer,
// in the Hadoop Streaming protocol, so that Hadoop, Spark or a shell pipeline can
// do the shuffle.
package filter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/taskresult"
)

// A Step is [Map] or [Reduce].
type Step string

const (
	// Map reads text and prints a line for each pair: the key, a tab, the value.
	// A tab in a key, or a CR or LF in either, is an error, except for a typed app, whose
	// pairs are encoded as printable text. Pairs are combined if the app has a combiner.
	// A map-only app prints its result lines instead.
	Map Step = "map"
	// Reduce reads such pairs, in any order, and prints result lines in key order.
	// It must be given all the pairs of each key that it is given.
	Reduce Step = "reduce"
)

// A Filter is one step of an app.
type Filter struct {
	App    *app.App
	Step   Step
	Params map[string]string
	Files  []string // side inputs
	Memory int64    // the budget in bytes, beyond which pairs spill to [os.TempDir]
}

// Validate returns an error if f cannot run.
func (f Filter) Validate() error {
	if err := f.App.Validate(); err != nil {
		return err
	}
	traits := program.GetTraits(f.App)
	switch {
	case f.Step != Map && f.Step != Reduce:
		return fmt.Errorf("there is no step %q, only map and reduce", f.Step)
	case len(f.App.Stages) > 0:
		return errors.New("the app has stages, but a filter is one map or one reduce: run it with mrrun")
	case traits.ReadsWholeFiles:
		return errors.New("a classic app needs whole files, so it cannot be a filter: write it in the record form, or run it with mrrun")
	case f.App.GetPythonModule() != nil:
		return errors.New("a Python app cannot be a filter: run it with mrrun, or with mrworker and a coordinator")
	case traits.RunsExternalCode:
		return errors.New("commands are filters already: run them as they are")
	case traits.ReadsRawBytes && f.Step == Map:
		return errors.New("the app's Map takes whole files, but a filter gets lines of any part of a file: run it with mrrun")
	case f.Step == Reduce && !traits.HasReduce:
		return errors.New("the app has no reduce step: what its map step prints is the result")
	}
	return nil
}

// Run runs the step over all of stdin, and then prints its counters on stderr as
// reporter: lines. After an error, what it has printed is not to be used.
//
// The app is told the name of its input that Hadoop has put in the environment,
// or else "-". If ctx ends, a goroutine remains until a read of stdin returns.
func (f Filter) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
	if err := f.Validate(); err != nil {
		return err
	}
	var err error
	if f.Files, err = input.ListSideInputs(f.Files); err != nil {
		return err
	}
	runner, err := executor.NewRunner(executor.Config{App: f.App, Env: &apptask.Env{Params: f.Params, Files: f.Files}, Memory: f.Memory})
	if err != nil {
		return err
	}
	defer runner.Close()
	dir, err := os.MkdirTemp("", "mr-step-")
	if err != nil {
		return fmt.Errorf("creating a directory for spills: %w; set TMPDIR", err)
	}
	defer os.RemoveAll(dir)

	// The pipe lets ctx interrupt a read, so that the spills are removed.
	pipeReader, pipeWriter := io.Pipe()
	defer pipeReader.Close()
	defer context.AfterFunc(ctx, func() { pipeWriter.CloseWithError(context.Cause(ctx)) })()
	go func() {
		_, err := io.Copy(pipeWriter, stdin)
		pipeWriter.CloseWithError(err)
	}()

	var result taskresult.Result
	if attempt := (executor.Attempt{Dir: dir}); f.Step == Map {
		name := cmp.Or(os.Getenv("mapreduce_map_input_file"), os.Getenv("map_input_file"), "-")
		result, err = runner.FilterMap(ctx, attempt, name, pipeReader, stdout)
	} else {
		result, err = runner.FilterReduce(ctx, attempt, pipeReader, stdout)
	}
	if err != nil {
		return err
	}
	return printCounters(stderr, result.Counters)
}

// printCounters prints counters, in the group "app". Field and line separators in a
// name are replaced.
func printCounters(w io.Writer, counters map[string]int64) error {
	escaper := strings.NewReplacer(",", ";", "\n", " ", "\r", " ")
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		if _, err := fmt.Fprintf(w, "reporter:counter:app,%s,%d\n", escaper.Replace(name), counters[name]); err != nil {
			return err
		}
	}
	return nil
}
