// Mrcoordinator plans one job, assigns its tasks to workers, and commits their output.
package main

import (
	"context"
	"os"
	"strings"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/coordinator"
)

const help = `Usage: mrcoordinator [flags] INPUT...

Plans one job, assigns its tasks to the mrworker processes that join, publishes
the results as mr-out-N and exits. The workers load the app. An INPUT is a file,
a directory, a quoted pattern, or - for standard input.

Examples:
  mrcoordinator testdata/pg-*.txt        and in other terminals: mrworker wc.so
  mrcoordinator -addr :7070 -key job.key -out /shared/out /shared/logs`

func main() {
	c := cli.New("mrcoordinator", help)
	var cfg coordinator.Config
	cfg.AddFlags(c)
	c.AddDecoderFlag(&cfg.Job.Decoder)
	c.AddAddrFlags(&cfg.Job.Addr, &cfg.Job.KeyFile)
	c.AddWorkersFlag(&cfg.Job.Workers, "expect `N` workers when choosing a split size (default: this host's cores)")

	c.RunAndExit(os.Args[1:], func(ctx context.Context, inputs []string) error {
		if len(inputs) == 0 {
			return c.NewUsageErrorf("name at least one input, or - for standard input")
		}
		for _, name := range inputs {
			if strings.HasSuffix(name, ".so") { // which would be read as text
				return c.NewUsageErrorf("%s is a plugin: the app goes to mrworker, and only the inputs go here", name)
			}
		}
		cfg.Job.Inputs = inputs
		return coordinator.Run(ctx, c, cfg, func(addr string) { c.Log("waiting for mrworker at " + addr) })
	})
}
