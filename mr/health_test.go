package mr

import (
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

func newFailingApp() *App {
	return newHookedApp(func(*Task, string) error { return errors.New("mapper not found") })
}

func TestFaultyWorkersAreExcluded(t *testing.T) {
	for _, c := range []struct {
		host        string
		workerCount int
	}{{"", 1}, {"faulty", 1}, {"faulty", 2 * coordinator.MaxFailedAttempts}} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t, 40).startCluster()
			s.startWorker(newSlowApp(time.Second))
			synctest.Wait()
			for range c.workerCount {
				faulty := newHookedApp(func(*Task, string) error { time.Sleep(time.Second); return errors.New("mapper not found") })
				s.startConfiguredWorker(faulty, Worker{}, c.host)
			}
			summary, err := s.waitForJob()
			s.checkResults(newWordsApp(), summary, err)
			s.expectLog("excluding")
			late := func(a status.Attempt) bool { return a.Outcome == status.Errored && a.Start > 20 }
			if n := countAttempts(s.coordinator.Snapshot(true), late); n > 0 {
				t.Errorf("%+v: %d attempts went to excluded workers", c, n)
			}
		})
	}
}

func TestRetryDoesNotWaitForSilentWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		s.addManualWorker(newWordsApp())
		var callCount atomic.Int32
		s.startWorker(newHookedApp(func(*Task, string) error {
			if callCount.Add(1) == 1 {
				return errors.New("transient")
			}
			return nil
		}))
		summary, err := s.waitForJob()
		s.checkResults(newWordsApp(), summary, err)
	})
}

func TestFailedJobKeepsCommittedWork(t *testing.T) {
	for name, breakJob := range map[string]func(*testCluster){
		"app error": func(s *testCluster) { s.startWorker(newFailingApp()) },
		"timeout": func(s *testCluster) {
			for range coordinator.MaxFailedAttempts {
				<-s.startWorker(newSlowApp(time.Hour))
			}
		},
		"lost workers": func(s *testCluster) {
			for range coordinator.MaxLostAttempts {
				p := s.addManualWorker(newWordsApp())
				p.takeTask()
				p.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer waitForAbandonedCalls()
				f := newFixture(t, 3)
				s := f.startCluster()
				p := s.addManualWorker(newWordsApp())
				p.completeTasks(2)
				p.Close()
				breakJob(s)
				if _, err := s.waitForJob(); !errors.Is(err, coordinator.ErrTaskFailed) {
					t.Fatalf("error %v, expected coordinator.ErrTaskFailed", err)
				}
				if resumed := f.startCluster().finishJob(newWordsApp()).Phases[0].Resumed; resumed != 2 {
					t.Errorf("resumed %d maps, expected 2", resumed)
				}
			})
		})
	}
}

func TestRejectedFirstWorkerNeitherEndsNorErasesJob(t *testing.T) {
	failingSetup := newWordsApp()
	failingSetup.Setup = func(*Task) error { return errors.New("no model") }
	for _, rejected := range []struct {
		app    *App
		config Worker
	}{{app: failingSetup}, {newWordsApp(), Worker{Params: map[string]string{"typo": "1"}}}} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 3)
			s := f.startCluster()
			s.addManualWorker(newWordsApp()).completeTasks(2)
			s.interrupt()
			s = f.startCluster()
			if err := <-s.startConfiguredWorker(rejected.app, rejected.config, ""); err == nil || errors.Is(err, ErrJobFailed) {
				t.Fatalf("the worker returned %v, expected a rejection", err)
			}
			if resumed := s.finishJob(newWordsApp()).Phases[0].Resumed; resumed != 2 {
				t.Errorf("resumed %d maps, expected 2", resumed)
			}
		})
	}
}

func TestHungSetupEndsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer waitForAbandonedCalls()
		a := newWordsApp()
		a.Setup = func(*Task) error { time.Sleep(time.Hour); return nil }
		s := newFixture(t, 1).startCluster()
		expectError(t, <-s.startWorker(a), worker.ErrSetupTimeout, "Setup", "-timeout")
		_, err := s.waitForJob()
		expectError(t, err, coordinator.ErrNoWorker, "Setup", "-timeout")
	})
}

func TestHungSyncEndsJob(t *testing.T) {
	for _, suffix := range []string{"-tmp", "journal", "_SUCCESS"} {
		synctest.Test(t, func(t *testing.T) {
			defer waitForAbandonedCalls()
			hangOnSync := func(op, path string) error {
				if op == "sync" && strings.HasSuffix(path, suffix) {
					time.Sleep(time.Hour)
					return syscall.EIO
				}
				return nil
			}
			f := newFixture(t, 1)
			f.Timeout = time.Minute
			_, err := runLocal(t.Context(), newWordsApp(), f.Job, disk.Disk{BeforeOperation: hangOnSync})
			expectErrorText(t, err, suffix, disk.ErrSyncTimeout.Error())
		})
	}
}

func TestCounterOverflowAcrossTasksFailsJob(t *testing.T) {
	a := newHookedApp(func(t *Task, line string) error {
		if strings.HasPrefix(line, "file") {
			t.Count("large", math.MaxInt64)
		}
		return nil
	})
	if _, err := runLocal(t.Context(), a, newFixture(t, 2).Job, disk.Disk{}); !errors.Is(err, counter.ErrLimit) {
		t.Errorf("error %v, expected counter.ErrLimit", err)
	}
}
