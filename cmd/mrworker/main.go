// Mrworker runs the tasks of a coordinator's job.
package main

import (
	"context"
	"os"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/worker"
	"mapreduce/mr/filter"
)

const help = `Usage: mrworker [flags] APP
       mrworker [flags] -mapper CMD [-combiner CMD] [-reducer CMD]
       mrworker [flags] -step map|reduce APP

Runs tasks for an mrcoordinator until its job ends. Start any number, before or
after the coordinator, in its directory or with its -addr. With -step it needs no
coordinator, and is a filter for Hadoop Streaming or Spark.

` + cli.AppHelp + `

Examples:
  mrworker wc.so
  mrworker -workers 16 -addr head:7070 -key job.key logstats`

func main() {
	worker.RunIfChild()
	var (
		c       = cli.New("mrworker", help)
		cfg     worker.Config
		workers int
	)
	cfg.AddFlags(c)
	c.AddEnvFlags(&cfg.Worker.Params, &cfg.Worker.Files)
	c.AddAddrFlags(&cfg.Worker.Addr, &cfg.Worker.KeyFile)
	c.AddWorkersFlag(&workers, "run `N` worker processes and replace those that die (default: run the tasks in this process)")
	step := c.Flags.String("step", "", "run only the app's `STEP`, map or reduce, from standard input to standard output")

	c.RunAndExit(os.Args[1:], func(ctx context.Context, args []string) error {
		args, err := c.ParseAppArgument(&cfg.App, args)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			return c.NewUsageErrorf("unexpected argument %q: a worker takes one app, and the inputs go to mrcoordinator", args[0])
		}
		if *step != "" && (workers != 0 || cfg.ProfilePath != "") {
			return c.NewUsageErrorf("-step cannot be combined with -workers or -cpuprofile")
		}
		if err := cfg.App.Resolve(ctx); err != nil {
			return err
		}
		if *step != "" {
			return runStep(ctx, filter.Step(*step), cfg)
		}
		if workers == 0 {
			return worker.Run(ctx, cfg, c.Log)
		}
		return worker.Supervise(ctx, workers, cfg, func() string { return cfg.Worker.Addr }, c.Log)
	})
}
