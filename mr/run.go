package mr

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/fingerprint"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/internal/worker"
)

const heapBallastSize = 24 << 20

// Run runs a job in this process: a [Coordinator], and job.Workers goroutines that
// [Work] for it. Record-form functions are called concurrently, classic ones
// never. If ctx ends first, Run returns its cause.
//
// An interrupted job resumes, and a cache is used, only if the app has an ID and
// the program is the same. A call of the app that hangs is abandoned, and so may
// outlast Run, as may a write to job.Stdout that blocks.
func Run(ctx context.Context, a *App, job Job) (*Summary, error) {
	if err := a.Validate(); err != nil {
		return nil, usageError{err}
	}
	a, job.Decoder = worker.ShareApp(a), a.Decoder
	if a.ID != "" {
		executableDigest, err := fingerprint.DigestExecutable()
		if err != nil {
			return nil, err
		}
		a.ID += " " + executableDigest
	}
	// The engine's buffers are off-heap, so the heap may be so small that it is collected every
	// few milliseconds. The collector's settings belong to the caller; an allocation that is never
	// accessed raises the heap goal without them.
	defer runtime.KeepAlive(make([]byte, heapBallastSize))
	return runLocal(ctx, a, job, disk.Disk{})
}

// runLocal runs a coordinator and its workers over in-memory connections, on d.
func runLocal(ctx context.Context, a *App, job Job, d disk.Disk) (*Summary, error) {
	listener := transport.NewPipeListener()
	c, err := newCoordinator(ctx, &job, d, func() (net.Listener, error) { return listener, nil })
	if err != nil {
		return nil, err
	}
	jobCtx, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop(nil)
	config := Worker{Name: filepath.Base(os.Args[0]), Memory: job.Memory}.buildConfig(a, listener.Dial)
	config.Disk = d
	for range job.Workers {
		workers.Go(func() {
			if err := worker.RunWithRestart(jobCtx, config); err != nil && !errors.Is(err, ErrJobFailed) {
				stop(err)
			}
		})
	}
	summary, err := c.engine.Run(jobCtx)
	stop(nil)
	return c.engine.FinishOutput(ctx, summary, err)
}
