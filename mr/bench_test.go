package mr

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/internal/workdir"
)

// BenchmarkCoordinator has 1,000 simulated workers, on a real socket, take and
// report map tasks of one partition each. The rate is that of the map phase.
func BenchmarkCoordinator(b *testing.B) {
	for _, tasks := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("tasks=%d", tasks), func(b *testing.B) {
			var mapSeconds float64
			for b.Loop() {
				mapSeconds += simulateJob(b, tasks, 1000).Phases[0].Seconds
			}
			b.ReportMetric(float64(b.N*tasks)/mapSeconds, "tasks/s")
		})
	}
}

func simulateJob(b *testing.B, tasks, workers int) *Summary {
	dir, err := os.MkdirTemp("", "mr")
	requireNoError(b, err)
	defer os.RemoveAll(dir)
	const split = 4096
	in := filepath.Join(dir, "in")
	requireNoError(b, os.WriteFile(in, nil, 0o666))
	requireNoError(b, os.Truncate(in, int64(tasks)*split))
	c, err := NewCoordinator(Job{Inputs: []string{in}, Out: filepath.Join(dir, "out"), Addr: filepath.Join(dir, "s"), Reduces: 1, Split: split})
	requireNoError(b, err)
	var wg sync.WaitGroup
	defer wg.Wait()
	for range workers {
		wg.Go(func() {
			if err := simulateWorker(b.Context(), c.Addr()); err != nil {
				b.Error(err)
			}
		})
	}
	summary, err := c.Run(b.Context())
	requireNoError(b, err)
	if actual := summary.Phases[0].Done; actual != tasks {
		b.Fatalf("the job had %d maps", actual)
	}
	return summary
}

// simulateWorker makes the calls of a real worker, but each of its tasks only
// creates an empty file. It returns when its connection ends.
func simulateWorker(ctx context.Context, addr string) error {
	conn, err := transport.Endpoint{Addr: addr}.DialWithRetry(ctx, 10*time.Second)
	if err != nil {
		return err
	}
	client := transport.NewClient(conn)
	defer client.Close()
	args := protocol.RegisterArgs{App: protocol.AppDescriptor{Traits: program.Traits{Splittable: true, HasReduce: true, AllowsEarlyBackup: true}}}
	if _, err := transport.Call[protocol.RegisterArgs, protocol.RegisterReply](ctx, client, protocol.RegisterWorker, args); err != nil {
		return nil // the job has ended without this worker
	}
	go func() {
		for {
			reply, err := transport.Call[protocol.HeartbeatArgs, protocol.HeartbeatReply](ctx, client, protocol.RenewDeadlines, protocol.HeartbeatArgs{})
			if err != nil || reply.Outcome != nil {
				return
			}
		}
	}()
	for request := (protocol.TaskRequest{}); ; {
		next, err := transport.Call[protocol.TaskRequest, protocol.Assignment](ctx, client, protocol.RequestTask, request)
		if err != nil || next.Outcome != nil {
			return nil
		}
		path := workdir.GetTempMapOutputPath(next.Directory, next.TaskIndex, 0)
		if next.WritesResult {
			path = workdir.GetTempResultPath(next.Directory, 0)
		}
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			return err
		}
		request.Report = &protocol.Report{AttemptID: next.AttemptID, Result: taskresult.Result{Files: make([]taskresult.File, 1)}}
	}
}
