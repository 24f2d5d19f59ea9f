// Mrrun runs a job on this machine: a coordinator, and a worker process per core.
package main

import (
	"cmp"
	"context"
	"os"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/coordinator"
	"mapreduce/cmd/internal/local"
	"mapreduce/cmd/internal/worker"
	"mapreduce/mr"
)

const help = `Usage: mrrun [flags] APP INPUT...
       mrrun [flags] -mapper CMD [-combiner CMD] [-reducer CMD] INPUT...
       mrrun -build PLUGIN APP

Runs a job on this machine, with a worker process per core, and publishes the
results as mr-out-N. Run an interrupted job again to resume it. An INPUT is a
file, a directory, a quoted pattern, or - for standard input.

` + cli.AppHelp + `

Examples:
  mrrun -out counts wc books/
  mrrun -out hits -param pattern='timed? out' grep 'logs/*.gz'
  mrrun -out sums -mapper ./map.py -reducer ./reduce.py data.tsv`

func main() {
	worker.RunIfChild()
	var (
		c       = cli.New("mrrun", help)
		job     = coordinator.Config{}
		workers worker.Config
	)
	job.AddFlags(c)
	workers.AddFlags(c)
	c.AddWorkersFlag(&job.Job.Workers, "run `N` worker processes (default: one per core, within the memory limit)")
	c.AddOptionalAddrFlags(&job.Job.Addr, &job.Job.KeyFile, "listen at `ADDR`, a socket path or host:port, so that mrworker can join too")
	checkOnly := c.Flags.Bool("check", false, "run no job, but test the app on a sample for mistakes that cause incorrect results")
	buildPath := c.Flags.String("build", "", "run no job, but build the app's Go source into the plugin `FILE`")

	c.RunAndExit(os.Args[1:], func(ctx context.Context, args []string) (err error) {
		if *buildPath != "" {
			return runBuild(ctx, c, workers.App, *buildPath, args)
		}
		if job.Job.Inputs, err = c.ParseJobArguments(&workers.App, args); err != nil {
			return err
		}
		if err := workers.App.Resolve(ctx); err != nil {
			return job.ReportStartFailure(err)
		}
		// The default applies to classic apps too: the form is unknown until the app is loaded.
		workers.App.LoadTimeout = cmp.Or(job.Job.Timeout, mr.DefaultTimeout)
		job.Job.Decoder, workers.RedirectsStdout = workers.App.Decoder, job.Job.Out == "-"
		if *checkOnly {
			return runCheck(ctx, c, workers.App, job.Job)
		}
		return local.RunJob(ctx, c, job, workers)
	})
}
