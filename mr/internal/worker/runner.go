package worker

import (
	"context"
	"errors"
	"runtime"
	"syscall"
	"time"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// closeTimeout is how long a closing worker waits for a cancelled attempt. It is enough
// to stop commands.
const closeTimeout = 200 * time.Millisecond

// An attemptRunner is an app that has been set up. App code cannot be interrupted, so
// each attempt runs in its own goroutine, which the worker can abandon.
type attemptRunner struct {
	executor     *executor.Runner
	appVersion   protocol.AppVersion
	watchedFiles watchedFiles
	cache        *mapCache
	idle         chan struct{} // closed while no attempt is running

	datasetCopies []string // see downloadSideInputs
	heads         headCache
}

// ExecuteAttempt runs a on a registered worker. It returns nil as soon as a is cancelled.
func (w *Worker) ExecuteAttempt(a *ActiveAttempt) *protocol.Report {
	// This report remains if the app ends the goroutine.
	report := &protocol.Report{Failure: &protocol.Failure{Kind: protocol.AppFailure, Message: "the app called runtime.Goexit"}}
	r, idle := w.runner, make(chan struct{})
	r.idle = idle
	run := r.runOperation
	if w.useScratch(a); a.remoteDirectory != "" {
		run = r.runWithDownloads
	}
	go func() {
		defer close(idle)
		result, err := run(a)
		if changeErr := r.watchedFiles.checkUnchanged(); changeErr != nil {
			err = changeErr
		}
		*report = protocol.Report{Result: result, Cache: a.cacheUsage, Failure: classifyError(err)}
	}()
	select {
	case <-idle:
	case <-a.ctx.Done():
	}
	if a.IsCancelled() {
		return nil
	}
	a.progress.StopClock()
	report.AttemptID, report.PeakMemory, report.Measurement = a.AttemptID, getPeakMemory(), a.progress.GetMeasurement()
	return report
}

func (r *attemptRunner) runOperation(a *ActiveAttempt) (taskresult.Result, error) {
	// NFS caches a failed lookup, which would hide map output that has been recomputed.
	disk.Revalidate(a.listInputDirectories()...)
	attempt := executor.Attempt{
		ID: a.AttemptID, Task: a.TaskIndex, Dir: a.Directory, Path: a.getOutputPath, PackPath: workdir.GetTempPackPath(a.Directory),
		Progress: a.progress, Status: func(text string) { a.status.Store(&text) },
	}
	attempt.Step, attempt.WritesDataset = a.Step, a.WritesDataset
	switch runner := r.executor.SelectStep(a.Step); {
	case a.Drive != nil:
		return runner.Drive(a.ctx, attempt, *a.Drive)
	case a.Sample != nil:
		return runner.Sample(a.ctx, attempt, *a.Sample)
	case a.Map != nil:
		return r.cache.runMap(runner, attempt, a)
	default:
		return runner.Reduce(a.ctx, attempt, *a.Reduce)
	}
}

// classifyError preserves the kind of err, which RPC would reduce to its text.
func classifyError(err error) *protocol.Failure {
	if err == nil {
		return nil
	}
	failure := &protocol.Failure{Kind: protocol.SystemFailure, Message: err.Error()}
	if corruption, ok := errors.AsType[*executor.CorruptInputError](err); ok {
		failure.Kind, failure.CorruptMaps = protocol.CorruptMapOutput, corruption.Maps
	} else if _, ok := errors.AsType[*input.Error](err); ok || errors.Is(err, apptask.ErrPermanent) {
		failure.Kind = protocol.InputFailure
	} else if _, ok := errors.AsType[*apptask.Error](err); ok {
		failure.Kind = protocol.AppFailure
	}
	return failure
}

// waitUntilIdle returns ErrStuck unless a cancelled attempt returns within timeout.
func (r *attemptRunner) waitUntilIdle(ctx context.Context, timeout time.Duration) error {
	select {
	case <-r.idle:
		return nil
	default:
	}
	select {
	case <-r.idle:
		return nil
	case <-time.After(timeout):
		return ErrStuck
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *attemptRunner) close() {
	if r.waitUntilIdle(context.Background(), closeTimeout) == nil {
		r.executor.Close()
		return
	}
	go func() {
		<-r.idle
		r.executor.Close()
	}()
}

// getPeakMemory returns the largest resident size of this process so far, in bytes.
func getPeakMemory() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss)
	}
	return int64(usage.Maxrss) << 10
}
