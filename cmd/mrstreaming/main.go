// Mrstreaming runs a Hadoop Streaming command line on this machine.
package main

import (
	"context"
	"flag"
	"os"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/coordinator"
	"mapreduce/cmd/internal/local"
	"mapreduce/cmd/internal/worker"
	"mapreduce/mr/streaming"
)

const help = `Usage: mrstreaming [jar FILE] -input PATH -output DIR -mapper CMD [-reducer CMD] [flags]

Takes the place of "hadoop jar hadoop-streaming.jar" and "mapred streaming". It runs
the job on this machine by Hadoop's rules, and publishes the results as part-NNNNN.
Each CMD runs without a shell, in a directory that holds the shipped files.

Examples:
  mrstreaming -files map.py,sum.py -mapper map.py -reducer sum.py -input books -output counts
  mrstreaming -D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1 \
      -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner -numReduceTasks 4 \
      -mapper cat -reducer cat -input visits.tsv -output sorted`

// engineFlags are the flags of mrrun that apply too.
var engineFlags = []string{"workers", "memory", "decoder", "overwrite", "resume", "timeout", "http", "report"}

func main() {
	worker.RunIfChild()
	var (
		c       = cli.New("mrstreaming", help)
		engine  = &cli.Command{Flags: flag.NewFlagSet(c.Flags.Name(), flag.ContinueOnError), Printer: c.Printer}
		job     = coordinator.Config{}
		workers worker.Config
		options streaming.Options
	)
	job.AddFlags(engine)
	workers.AddFlags(engine)
	engine.AddWorkersFlag(&job.Job.Workers, "run `N` worker processes (default: one per core, within the memory limit)")
	for _, name := range engineFlags {
		definition := engine.Flags.Lookup(name)
		c.Flags.Var(definition.Value, name, definition.Usage)
		c.Flags.Lookup(name).DefValue = definition.DefValue
	}
	options.AddFlags(c.Flags)

	c.RunAndExit(streaming.NormalizeArguments(c.Flags, os.Args[1:]), func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return c.NewUsageErrorf("unexpected arguments %q: quote a command that has arguments, and separate -files with commas", args)
		}
		scratchDirectory, remove, err := local.CreateScratchDirectory("mrstreaming-")
		if err != nil {
			return err
		}
		defer remove()
		a, err := options.Build(ctx, &job.Job, scratchDirectory)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return job.ReportStartFailure(cli.WrapUsageError(err))
		}
		if err := streaming.CheckOutput(&job.Job); err != nil {
			return job.ReportStartFailure(err)
		}
		job.Job.Decoder = workers.App.Decoder
		workers.App = cli.App{Mapper: a.Mapper, Combiner: a.Combiner, Reducer: a.Reducer, Hadoop: a.Hadoop, Decoder: job.Job.Decoder}
		workers.RedirectsStdout = job.Job.Out == "-"
		job.ResumeHint = "run the job again with -resume to continue it"
		job.ReducesFlag = "-numReduceTasks"
		return local.RunJob(ctx, c, job, workers)
	})
}
