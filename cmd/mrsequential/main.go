// Mrsequential runs a job sequentially, in one process and in memory.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr"
	"mapreduce/mr/mrtest"
	"mapreduce/mr/resultdir"
)

const help = `Usage: mrsequential [flags] APP INPUT...
       mrsequential [flags] -mapper CMD [-combiner CMD] [-reducer CMD] INPUT...

Runs a job in one process, all in memory, and writes the one file mr-out-0, with
the extension of its format. It is for debugging an app, and for checking the results
of mrrun. Of -reduces, only 0 (a map-only job) and its effect on the order of the
datasets between stages apply.

` + cli.AppHelp + `

Example:
  mrsequential -out expected wc.so testdata/pg-*.txt`

func main() {
	var (
		c   = cli.New("mrsequential", help)
		app cli.App
		job mr.Job
	)
	c.AddCommandFlags(&app)
	c.AddInputFlags(&job)
	c.AddOutputFlags(&job)
	c.AddEnvFlags(&job.Params, &job.Files)

	c.RunAndExit(os.Args[1:], func(ctx context.Context, args []string) (err error) {
		if job.Inputs, err = c.ParseJobArguments(&app, args); err != nil {
			return err
		}
		if err := app.Resolve(ctx); err != nil {
			return err
		}
		if job.Out == "-" { // what the app prints must not mix with the results
			job.Stdout, os.Stdout, job.Log = os.Stdout, os.Stderr, c.Log
		}
		outputDirectory, err := resultdir.CheckDestination(job)
		if err != nil {
			return err
		}
		job.Out = outputDirectory.Path

		result, err := runJob(ctx, app, job)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(result.Counters)) {
			c.Log(fmt.Sprintf("%s: %d", name, result.Counters[name]))
		}
		signal.Ignore(syscall.SIGPIPE)
		if err := outputDirectory.WriteOutputs(result.Output, result.NamedOutputs); !errors.Is(err, syscall.EPIPE) { // as after | head
			return err
		}
		return nil
	})
}

func runJob(ctx context.Context, app cli.App, job mr.Job) (mrtest.Result, error) {
	a, err := app.Open()
	if err != nil {
		return mrtest.Result{}, err
	}
	defer a.Close()
	inputs, err := mrtest.ReadInputsWithOptions(ctx, job.Inputs, mrtest.ReadOptions{
		App: a, Out: job.Out, Include: job.Include, Hidden: job.Hidden, Limit: job.Limit,
	})
	if err != nil {
		return mrtest.Result{}, err
	}
	return mrtest.Run(ctx, a, mrtest.Job{
		Inputs: inputs, Params: job.Params, Files: job.Files, MapOnly: job.MapOnly,
		Limit: job.Limit, OutputFormat: job.OutputFormat, Top: job.Top, Reduces: job.Reduces,
	})
}
