// Package local runs a job on this machine: a coordinator and its worker processes.
package local

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"mapreduce/cmd/internal/cli"
	"mapreduce/cmd/internal/coordinator"
	"mapreduce/cmd/internal/worker"
	"mapreduce/mr"
	"mapreduce/mr/hostlimit"
)

// RunJob starts the workers first, so that they load the app while the coordinator
// lists the inputs. If job.Job.Workers is 0, the limits of this host determine their number.
func RunJob(ctx context.Context, c *cli.Command, job coordinator.Config, workers worker.Config) error {
	if job.Job.Workers == 0 {
		job.Job.Workers = hostlimit.GetWorkerCount(workers.Worker.Memory)
	}
	isPrivate := job.Job.Addr == ""
	if isPrivate {
		address, release, err := reserveSocketAddress(runtime.GOOS)
		if err != nil {
			return err
		}
		defer release()
		job.Job.Addr = address
	}
	workers.Worker.KeyFile = job.Job.KeyFile
	addr := make(chan string, 1)

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	wg.Go(func() {
		err := worker.Supervise(ctx, job.Job.Workers, workers, sync.OnceValue(func() string { return <-addr }), c.Log)
		if err != nil && !errors.Is(err, mr.ErrJobFailed) { // the coordinator reports ErrJobFailed with more detail
			cancel(err)
		}
	})
	return coordinator.Run(ctx, c, job, func(listenAddr string) {
		addr <- listenAddr
		if !isPrivate {
			c.Log("more workers can join at " + listenAddr)
		}
	})
}
