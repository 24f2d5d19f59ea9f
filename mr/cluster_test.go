package mr

// The tests in this package drive the real coordinator and real workers together.

import (
	"context"
	"net"
	"os"
	"testing"
	"testing/synctest"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

// The names of the stages, as snapshots show them.
const (
	mapPhase    = "map"
	reducePhase = "reduce"
)

// A testCluster is a real coordinator, usually in a synctest bubble, with real or manual workers.
type testCluster struct {
	*fixture
	coordinator *Coordinator
	listener    *transport.PipeListener
	interrupt   func()

	ended   chan struct{}
	summary *Summary
	err     error
}

func newPipeCoordinator(ctx context.Context, job Job, d disk.Disk, listener net.Listener) (*Coordinator, error) {
	return newCoordinator(ctx, &job, d, func() (net.Listener, error) { return listener, nil })
}

func (f *fixture) startCluster() *testCluster {
	f.t.Helper()
	s := &testCluster{fixture: f, listener: transport.NewPipeListener(), ended: make(chan struct{})}
	var err error
	s.coordinator, err = newPipeCoordinator(f.t.Context(), f.Job, disk.Disk{}, s.listener)
	requireNoError(f.t, err)
	ctx, cancel := context.WithCancel(f.t.Context())
	s.interrupt = func() { cancel(); <-s.ended }
	f.t.Cleanup(s.interrupt)
	go func() {
		defer close(s.ended)
		s.summary, s.err = s.coordinator.Run(ctx)
	}()
	return s
}

func (s *testCluster) waitForJob() (*Summary, error) {
	<-s.ended
	return s.summary, s.err
}

// startWorker starts a real worker, and returns a channel for its error.
func (s *testCluster) startWorker(a *App) <-chan error {
	return s.startConfiguredWorker(a, Worker{}, "")
}

func (s *testCluster) startConfiguredWorker(a *App, w Worker, host string) <-chan error {
	config := w.buildConfig(a, s.listener.Dial)
	config.Host = host
	workerErr := make(chan error, 1)
	go func() { workerErr <- worker.Run(s.t.Context(), config) }()
	return workerErr
}

// finishJob runs the remaining tasks on a real worker, and checks the results.
func (s *testCluster) finishJob(a *App) *Summary {
	s.t.Helper()
	workerErr := s.startWorker(a)
	summary, err := s.waitForJob()
	s.checkResults(a, summary, err)
	requireNoError(s.t, <-workerErr)
	return summary
}

// listOutcomes returns the outcomes of the attempts at one task.
func (s *testCluster) listOutcomes(phase string, taskIndex int) (outcomes []status.Outcome) {
	synctest.Wait()
	for _, a := range s.coordinator.Snapshot(true).Attempts {
		if a.Phase == phase && a.Task == taskIndex {
			outcomes = append(outcomes, a.Outcome)
		}
	}
	return outcomes
}

// A manualWorker makes each call only when the test says so, and sends no heartbeats.
type manualWorker struct {
	*worker.Connection
	worker *worker.Worker
	t      testing.TB
}

func (s *testCluster) addManualWorker(a *App) *manualWorker {
	s.t.Helper()
	conn, err := s.listener.Dial(s.t.Context(), 0)
	requireNoError(s.t, err)
	w := &manualWorker{worker.NewConnection(s.t.Context(), conn), worker.New(Worker{}.buildConfig(a, nil)), s.t}
	s.t.Cleanup(func() { w.Close(); w.worker.Close() })
	if !w.worker.Register(w.Connection) {
		s.t.Fatal(w.Err())
	}
	return w
}

func (w *manualWorker) takeTask() *worker.ActiveAttempt {
	w.t.Helper()
	attempt := w.RequestTask(nil)
	if attempt == nil {
		w.t.Fatalf("got no task: %v", w.Err())
	}
	return attempt
}

func (w *manualWorker) runAttempt(attempt *worker.ActiveAttempt) *protocol.Report {
	return w.worker.ExecuteAttempt(attempt)
}

// completeTasks takes, runs and reports count tasks.
func (w *manualWorker) completeTasks(count int) {
	w.t.Helper()
	for range count {
		if report := w.runAttempt(w.takeTask()); !w.SendReport(report) {
			w.t.Fatalf("not committed: %+v", report.Failure)
		}
	}
	synctest.Wait()
}

func (w *manualWorker) startHeartbeats() { go w.SendHeartbeats() }

func flipByte(t testing.TB, path string) {
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	content[len(content)-4] ^= 1
	requireNoError(t, os.WriteFile(path, content, 0o666))
}
