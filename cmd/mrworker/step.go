package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/worker"
	"mapreduce/mr/filter"
)

// runStep runs one step of the app from standard input to standard output.
func runStep(ctx context.Context, step filter.Step, cfg worker.Config) error {
	a, err := cfg.App.Open()
	if err != nil {
		return err
	}
	w := cfg.Worker
	f := filter.Filter{App: a, Step: step, Params: w.Params, Files: w.Files, Memory: w.Memory}
	if err := f.Validate(); err != nil {
		return cli.WrapUsageError(err)
	}
	signal.Ignore(syscall.SIGPIPE) // termination by SIGPIPE would leak spill files
	return f.Run(ctx, os.Stdin, os.Stdout, os.Stderr)
}
