package mr

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

// newSlowApp takes the given time for each line.
func newSlowApp(d time.Duration) *App {
	return newHookedApp(func(*Task, string) error { time.Sleep(d); return nil })
}

// waitForAbandonedCalls lets calls of the app that a job has abandoned return.
func waitForAbandonedCalls() { time.Sleep(24 * time.Hour) }

func TestDroppedConnectionFreesItsTaskAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 2).startCluster()
		p := s.addManualWorker(newWordsApp())
		p.takeTask()
		p.Close()
		if summary := s.finishJob(newWordsApp()); summary.Seconds != 0 || summary.Retries != 1 {
			t.Errorf("took %v s and %d retries", summary.Seconds, summary.Retries)
		}
	})
}

func TestTaskThatKillsItsWorkersFailsTheJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		for range coordinator.MaxLostAttempts {
			p := s.addManualWorker(newWordsApp())
			p.takeTask()
			p.Close()
		}
		_, err := s.waitForJob()
		expectError(t, err, coordinator.ErrTaskFailed, "map 0", "in000", "20 times")
	})
}

func TestHeartbeatsKeepALongTaskAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		s.startWorker(newSlowApp(time.Minute))
		summary, err := s.waitForJob()
		s.checkResults(newWordsApp(), summary, err)
		if summary.Retries != 0 {
			t.Errorf("%d retries", summary.Retries)
		}
	})
}

func TestBackups(t *testing.T) {
	const perLine = 300 * time.Millisecond
	run := func(slowness ...time.Duration) (summary *Summary) {
		synctest.Test(t, func(t *testing.T) {
			defer waitForAbandonedCalls()
			s := newFixture(t, 50).startCluster()
			for _, factor := range slowness {
				s.startWorker(newSlowApp(factor * perLine))
			}
			var err error
			summary, err = s.waitForJob()
			s.checkResults(newWordsApp(), summary, err)
			s.expectNoWorkDirectory()
		})
		return summary
	}
	even := run(1, 1, 1)
	if even.Backups != 0 {
		t.Errorf("an even job had %d backups", even.Backups)
	}
	for _, factor := range []time.Duration{10, 15, 20, 1000} {
		if uneven := run(1, 1, 1, factor); uneven.Seconds > 1.25*even.Seconds {
			t.Errorf("a worker %d times slower made %v s into %v s", factor, even.Seconds, uneven.Seconds)
		}
	}
}

func TestClassicTaskGetsNoEarlyBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 2).startCluster()
		hung := s.addManualWorker(newClassicApp())
		hung.startHeartbeats()
		attempt := hung.takeTask()
		s.finishJob(newClassicApp())
		attempts := s.coordinator.Snapshot(true).Attempts
		backup := attempts[slices.IndexFunc(attempts, func(a status.Attempt) bool { return a.Backup })]
		if backup.Task != attempt.TaskIndex || backup.Start < 10 || backup.Start > 11 || attempts[0].Outcome != status.Cancelled {
			t.Errorf("%+v had the backup %+v", attempts[0], backup)
		}
	})
}

func TestCommitCancelsOtherAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		loser := s.addManualWorker(newWordsApp())
		loser.startHeartbeats()
		attempt := loser.takeTask()
		s.addManualWorker(newWordsApp()).completeTasks(1)
		if _, err := os.Stat(attempt.Directory); !attempt.IsCancelled() || !os.IsNotExist(err) {
			t.Errorf("cancelled: %v; its directory: %v", attempt.IsCancelled(), err)
		}
	})
}

func TestTimeout(t *testing.T) {
	for _, hangs := range []int32{1, coordinator.MaxFailedAttempts} {
		synctest.Test(t, func(t *testing.T) {
			defer waitForAbandonedCalls()
			f := newFixture(t, 1)
			f.Workers, f.Timeout = 1, time.Minute
			var calls atomic.Int32
			summary, err := runLocal(t.Context(), newHookedApp(func(*Task, string) error {
				if calls.Add(1) <= hangs {
					time.Sleep(time.Hour)
				}
				return nil
			}), f.Job, disk.Disk{})
			if hangs == coordinator.MaxFailedAttempts {
				expectError(t, err, coordinator.ErrTaskFailed, "map 0", "-timeout")
			} else {
				f.checkResults(newWordsApp(), summary, err)
			}
		})
	}
}

func TestStuckWorkerReturnsErrStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer waitForAbandonedCalls()
		s := newFixture(t, 1).startCluster()
		if err := <-s.startWorker(newSlowApp(time.Hour)); err != ErrStuck {
			t.Errorf("got %v", err)
		}
		s.finishJob(newWordsApp())
	})
}

func TestWorkersReceiveJobFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		err := <-s.startWorker(newHookedApp(func(*Task, string) error { return errors.New("injected failure") }))
		if !errors.Is(err, ErrJobFailed) || !strings.Contains(err.Error(), "injected failure") {
			t.Errorf("got %v", err)
		}
	})
}

func TestIncompatibleWorkersAreRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		s.addManualWorker(newWordsApp())
		expectError(t, <-s.startWorker(newClassicApp()), worker.ErrRejected, "another app")
		for expected, config := range map[string]Worker{
			"other parameters":  {Params: map[string]string{"a": "b"}},
			"other side inputs": {Files: s.Inputs},
			"an earlier job":    {JobID: "x"},
		} {
			expectError(t, <-s.startConfiguredWorker(newWordsApp(), config, ""), worker.ErrRejected, expected)
		}
		sharedDirectories, err := filepath.Glob(s.getWorkPath("*-input"))
		requireNoError(t, err)
		requireNoError(t, os.Remove(sharedDirectories[0])) // as if it had another file system
		expectError(t, <-s.startWorker(newWordsApp()), worker.ErrRejected, "at the same paths")
		requireNoError(t, os.Mkdir(sharedDirectories[0], 0o777))
		s.finishJob(newWordsApp())
	})
}

// startReconnectingWorker starts a worker that dials whichever testCluster is current, or none.
func startReconnectingWorker(t *testing.T, a *App, current *atomic.Pointer[testCluster]) <-chan error {
	workerErr := make(chan error, 1)
	dial := func(ctx context.Context, _ time.Duration) (net.Conn, error) {
		if s := current.Load(); s != nil {
			return s.listener.Dial(ctx, 0)
		}
		return nil, net.ErrClosed
	}
	go func() { workerErr <- worker.Run(t.Context(), Worker{}.buildConfig(a, dial)) }()
	return workerErr
}

func TestWorkerAfterDisconnection(t *testing.T) {
	for name, checkOutcome := range map[string]func(*testing.T, *fixture, *atomic.Pointer[testCluster], <-chan error){
		"rejoins": func(t *testing.T, f *fixture, current *atomic.Pointer[testCluster], workerErr <-chan error) {
			current.Store(f.startCluster())
			requireNoError(t, <-workerErr)
			summary, err := current.Load().waitForJob()
			f.checkResults(newWordsApp(), summary, err)
			if summary.Phases[0].Resumed != 1 {
				t.Errorf("resumed %d maps", summary.Phases[0].Resumed)
			}
		},
		"joins no other job": func(t *testing.T, f *fixture, current *atomic.Pointer[testCluster], workerErr <-chan error) {
			f.Reduces++
			current.Store(f.startCluster())
			expectError(t, <-workerErr, worker.ErrRejected, "an earlier job")
			current.Load().finishJob(newWordsApp())
		},
		"sees the results": func(t *testing.T, f *fixture, _ *atomic.Pointer[testCluster], workerErr <-chan error) {
			f.startCluster().finishJob(newWordsApp())
			requireNoError(t, <-workerErr)
		},
		"times out": func(t *testing.T, _ *fixture, _ *atomic.Pointer[testCluster], workerErr <-chan error) {
			expectError(t, <-workerErr, worker.ErrNoCoordinator)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, 3)
				var current atomic.Pointer[testCluster]
				current.Store(f.startCluster())
				workerErr := startReconnectingWorker(t, newSlowApp(time.Second), &current)
				time.Sleep(3 * time.Second)
				current.Swap(nil).interrupt()
				time.Sleep(time.Minute)
				checkOutcome(t, f, &current, workerErr)
			})
		})
	}
}
