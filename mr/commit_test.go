package mr

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/status"
)

// newNondeterministicApp is not deterministic: each value is the number that getVersion returns.
func newNondeterministicApp(getVersion func(line string) int) *App {
	return &App{
		ID: "stamped",
		Map: func(t *Task, line []byte) error {
			n := int64(getVersion(string(line)))
			for _, key := range []string{"a", "b"} { // one for each of two partitions
				t.EmitInt([]byte(key), n)
			}
			return nil
		},
		Reduce: func(t *Task, _ []byte, values iter.Seq[[]byte]) error {
			var all []byte
			for v := range values {
				all = append(append(all, v...), ',')
			}
			t.Emit(all, nil)
			return nil
		},
	}
}

func TestConcurrentReportsCommitOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		var workers [2]*manualWorker
		var reports [2]*protocol.Report
		for i := range workers {
			workers[i] = s.addManualWorker(newNondeterministicApp(func(string) int { return i }))
			workers[i].startHeartbeats()
			reports[i] = workers[i].runAttempt(workers[i].takeTask()) // the second waits to be a backup
		}
		var committed [2]bool
		var wg sync.WaitGroup
		for i := range workers {
			wg.Go(func() { committed[i] = workers[i].SendReport(reports[i]) })
		}
		wg.Wait()
		if committed[0] == committed[1] {
			t.Fatalf("committed: %v", committed)
		}
		workers[0].completeTasks(2)
		_, err := s.waitForJob()
		requireNoError(t, err)
		winner := strconv.Itoa(slices.Index(committed[:], true))
		if expected := strings.Repeat(winner+","+winner+",\n", 2); s.readOutput() != expected {
			t.Errorf("got %q, expected %q", s.readOutput(), expected)
		}
	})
}

func TestExpiredAttemptReportIsIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 2).startCluster()
		expired := s.addManualWorker(newWordsApp())
		attempt := expired.takeTask()
		lateReport := expired.runAttempt(attempt)
		time.Sleep(DefaultDeadline + time.Millisecond)
		synctest.Wait()
		if _, err := os.Stat(attempt.Directory); !os.IsNotExist(err) {
			t.Errorf("its directory is left: %v", err)
		}
		s.addManualWorker(newWordsApp()).completeTasks(2)
		if expired.runAttempt(attempt).Failure == nil {
			t.Error("it could still write")
		}
		if expired.SendReport(lateReport) {
			t.Error("its report was committed")
		}
		if actual := s.listOutcomes(mapPhase, 0); !slices.Equal(actual, []status.Outcome{status.Lost, status.Committed}) {
			t.Errorf("got %v", actual)
		}
		s.finishJob(newWordsApp())
	})
}

func TestRepeatedReportCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 2).startCluster()
		p := s.addManualWorker(newWordsApp())
		r := p.runAttempt(p.takeTask())
		for i, sender := range []*manualWorker{p, p, s.addManualWorker(newWordsApp())} {
			if !sender.SendReport(r) {
				t.Errorf("report %d was not committed", i)
			}
		}
		s.finishJob(newWordsApp())
	})
}

func TestReportFromEarlierRunIsIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 2)
		s := f.startCluster()
		p := s.addManualWorker(newWordsApp())
		old := p.runAttempt(p.takeTask())
		s.interrupt()

		s = f.startCluster()
		p = s.addManualWorker(newWordsApp())
		attempt := p.takeTask()
		if attempt.AttemptID == old.AttemptID || p.SendReport(old) {
			t.Errorf("attempt %s was taken for %s", old.AttemptID, attempt.AttemptID)
		}
		p.Close()
		s.finishJob(newWordsApp())
	})
}

func TestSecondCoordinatorIsRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 2).startCluster()
		s.addManualWorker(newWordsApp()).completeTasks(1)
		if _, err := Run(t.Context(), newWordsApp(), s.Job); !errors.Is(err, workdir.ErrLocked) {
			t.Errorf("got %v", err)
		}
		s.finishJob(newWordsApp())
	})
}

func listCorruptions(t testing.TB) map[string]func(path string) {
	return map[string]func(string){
		"truncated": func(path string) { requireNoError(t, os.Truncate(path, 5)) },
		"changed":   func(path string) { flipByte(t, path) },
		"deleted":   func(path string) { requireNoError(t, os.Remove(path)) },
	}
}

func TestCorruptMapOutputIsRecomputed(t *testing.T) {
	for _, corruptFile := range listCorruptions(t) {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t, 3).startCluster()
			s.addManualWorker(newWordsApp()).completeTasks(3)
			corruptFile(s.getWorkPath("mr-1-0"))
			s.finishJob(newWordsApp())
			for x, expected := range []int{1, 2, 1} {
				if actual := s.listOutcomes(mapPhase, x); len(actual) != expected {
					t.Errorf("map %d: %v", x, actual)
				}
			}
		})
	}
}

func TestCorruptResultIsNotResumed(t *testing.T) {
	for _, corruptFile := range listCorruptions(t) {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 2)
			s := f.startCluster()
			p := s.addManualWorker(newWordsApp())
			p.completeTasks(2)
			attempt := p.takeTask()
			p.SendReport(p.runAttempt(attempt))
			s.interrupt()
			corruptFile(f.getWorkPath(fmt.Sprint("new/result-", attempt.TaskIndex)))
			f.startCluster().finishJob(newWordsApp())
		})
	}
}

func TestReducesThatUsedOldMapOutputRunAgain(t *testing.T) {
	for _, restart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			a := newNondeterministicApp(func(string) int { calls++; return calls })
			f := newFixture(t, 2)
			s := f.startCluster()
			p := s.addManualWorker(a)
			p.completeTasks(3) // both maps, and reduce 0
			requireNoError(t, os.Remove(f.getWorkPath("mr-0-1")))
			p.SendReport(p.runAttempt(p.takeTask()))
			p.completeTasks(1) // map 0 again
			if restart {
				s.interrupt()
				s = f.startCluster()
			}
			s.startWorker(a)
			_, err := s.waitForJob()
			requireNoError(t, err)
			if files := f.readPublishedFiles(); files["mr-out-0"] != files["mr-out-1"] {
				t.Errorf("the reduces saw different values: %q and %q", files["mr-out-0"], files["mr-out-1"])
			}
		})
	}
}

func TestRepeatedCorruptionFailsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1)
		f.Reduces = 1
		s := f.startCluster()
		p := s.addManualWorker(newWordsApp())
		for range coordinator.MaxOutputLosses + 1 {
			p.completeTasks(1)
			flipByte(t, f.getWorkPath("mr-0-0"))
			p.SendReport(p.runAttempt(p.takeTask()))
		}
		_, err := s.waitForJob()
		expectError(t, err, coordinator.ErrUnreliableDisk, "map 0", "mr-0-0")
	})
}

func TestWorkOfAnotherJobIsNotUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 3)
		s := f.startCluster()
		s.addManualWorker(newClassicApp()).completeTasks(4)
		s.interrupt()
		f.Keep, f.Inputs = true, f.Inputs[:1]
		f.startCluster().finishJob(newWordsApp())
		if _, err := os.Stat(f.getWorkPath("mr-2-1")); !os.IsNotExist(err) {
			t.Errorf("the other job's files are left: %v", err)
		}
		if _, err := os.Stat(f.getWorkPath("mr-0-1")); err != nil {
			t.Errorf("Keep did not keep: %v", err)
		}
	})
}

func TestInvalidReportFailsOnlyItsAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t, 1).startCluster()
		p := s.addManualWorker(newWordsApp())
		for _, r := range []*protocol.Report{
			{Result: taskresult.Result{Files: []taskresult.File{{Partition: 2}}}},
			{Result: taskresult.Result{Files: []taskresult.File{{Partition: -1}}}},
			{Failure: &protocol.Failure{Kind: protocol.CorruptMapOutput, CorruptMaps: []int{0}}},
		} {
			if r.AttemptID = p.takeTask().AttemptID; p.SendReport(r) {
				t.Errorf("committed %+v", r)
			}
		}
		s.finishJob(newWordsApp())
	})
}

func TestInterruptedCommandsRequireResumeOrOverwrite(t *testing.T) {
	for _, resume := range []bool{false, true} {
		f := newFixture(t, 2)
		s := f.startCluster()
		p := s.addManualWorker(newCommandsApp())
		p.SendReport(p.runAttempt(p.takeTask()))
		s.interrupt()
		_, err := Run(t.Context(), newCommandsApp(), f.Job)
		expectError(t, err, coordinator.ErrAmbiguousResume, "-resume", "-overwrite")
		f.Resume, f.Overwrite = resume, !resume
		summary, err := Run(t.Context(), newCommandsApp(), f.Job)
		requireNoError(t, err)
		if actual := summary.Phases[0].Resumed == 1; actual != resume {
			t.Errorf("with Resume %v: resumed %v", resume, actual)
		}
	}
}
