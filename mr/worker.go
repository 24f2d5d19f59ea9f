package mr

import (
	"cmp"
	"context"
	"io"
	"os"

	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/worker"
)

// A Worker says how [Work] finds its job and runs its tasks.
type Worker struct {
	Name    string // of the app, for messages
	Addr    string // as in [Job]
	KeyFile string
	Memory  int64 // the budget in bytes

	// Params and Files add to those of the job. All workers must have the same.
	Params map[string]string
	Files  []string

	// JobID, if set, is the only job that the worker will join. Joined, if set,
	// is told the ID of the job that it has joined. With these, a process that
	// replaces a dead one continues its job, and no other.
	JobID  string
	Joined func(jobID string)

	Log    func(message string) // as in [Job]
	Stderr io.Writer            // for the messages of commands; nil for the process's own
}

// Work joins a job and runs its tasks with the given app, one at a time. It
// returns nil only once the results are published. If the coordinator is
// restarted, Work rejoins it; it never joins another job.
//
// All workers of a job must have the same App.ID or, without one, be the same program.
func Work(ctx context.Context, a *App, w Worker) error {
	endpoint, err := resolveEndpoint(w.Addr, w.KeyFile)
	if err != nil {
		return err
	}
	if err := a.Validate(); err != nil {
		return usageError{err}
	}
	if err := checkNonNegative("Worker.Memory", w.Memory); err != nil {
		return err
	}
	config := w.buildConfig(a, endpoint.DialWithRetry)
	if a.ID == "" && !program.GetTraits(a).RunsExternalCode {
		if config.ExecutableDigest, err = fingerprint.DigestExecutable(); err != nil {
			return err
		}
	}
	return worker.Run(ctx, config)
}

// buildConfig returns the settings of w, with their defaults filled in.
func (w Worker) buildConfig(a *App, dial worker.Dialer) worker.Config {
	if w.Joined == nil {
		w.Joined = func(string) {}
	}
	if w.Log == nil {
		w.Log = func(string) {}
	}
	if w.Stderr == nil {
		w.Stderr = os.Stderr
	}
	return worker.Config{
		App: a, Dial: dial, Name: w.Name, Memory: cmp.Or(w.Memory, DefaultMemory), Params: w.Params, Files: w.Files,
		JobID: w.JobID, Joined: w.Joined, Log: w.Log, Stderr: w.Stderr,
	}
}
