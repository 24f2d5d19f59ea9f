// Package worker runs worker processes: the current process, with [Run], or child
// processes that are replaced when they crash, with [Supervise].
package worker

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr"
)

// A Config is the configuration of a worker process.
type Config struct {
	// RedirectsStdout sends what the app prints to stderr, since stdout carries the results.
	RedirectsStdout bool

	App         cli.App   // resolved
	Worker      mr.Worker // without callbacks
	ProfilePath string    // the path prefix of CPU profiles, or empty
}

// AddFlags adds the flags of every command that runs workers.
func (cfg *Config) AddFlags(c *cli.Command) {
	c.AddCommandFlags(&cfg.App)
	c.AddMemoryFlag(&cfg.Worker.Memory, "let each worker use `SIZE` of memory, and spill beyond it")
	c.Flags.StringVar(&cfg.ProfilePath, "cpuprofile", "", "write a CPU profile of each worker to `FILE`.1, FILE.2 and so on")
}

// jobIDVariable is the environment variable that passes the job ID across exec.
const jobIDVariable = "MR_WORKER_JOB"

// Run runs a worker in this process until the job ends. If the worker's result is
// restartable, the process re-executes itself with the same arguments.
func Run(ctx context.Context, cfg Config, log func(string)) error {
	cfg.Worker.JobID = os.Getenv(jobIDVariable)
	os.Unsetenv(jobIDVariable)
	a, err := cfg.App.Open()
	if err != nil {
		return err
	}
	jobID := cfg.Worker.JobID
	cfg.Worker.Joined = func(id string) { jobID = id }
	cfg.Worker.Log = log
	if err = cfg.runWorker(ctx, a, 1); !isRestartable(err) {
		return err
	}
	logRestart(log, os.Getpid(), err)
	executable, err := os.Executable()
	if err == nil {
		err = syscall.Exec(executable, os.Args, append(os.Environ(), jobIDVariable+"="+jobID))
	}
	return fmt.Errorf("re-executing the worker: %w", err)
}

// runWorker calls [mr.Work] with the process-wide GC and profiling settings.
// workerNumber is the suffix of the profile's path.
func (cfg Config) runWorker(ctx context.Context, a *mr.App, workerNumber int) error {
	defer a.Close()
	configureGC(a, cfg.Worker.Memory)
	if cfg.ProfilePath != "" {
		stop, err := startProfile(fmt.Sprint(cfg.ProfilePath, ".", workerNumber))
		if err != nil {
			return cli.WrapUsageError(err)
		}
		defer func() {
			if err := stop(); err != nil {
				cfg.Worker.Log(err.Error())
			}
		}()
	}
	cfg.Worker.Name = cfg.App.GetDisplayName()
	return mr.Work(ctx, a, cfg.Worker)
}
