package mr

import (
	"bytes"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"mapreduce/mr/status"
)

// newVersionedApp returns apps with one ID whose Map and Reduce print the given
// versions, as if they had read them from the environment.
func newVersionedApp(mapVersion, reduceVersion string) *App {
	return &App{
		ID: "versioned",
		Map: func(t *Task, line []byte) error {
			for word := range bytes.FieldsSeq(line) {
				t.Emit(word, []byte(mapVersion))
			}
			return nil
		},
		Reduce: func(t *Task, key []byte, values iter.Seq[[]byte]) error {
			t.Emit(key, append(bytes.Join(slices.Collect(values), nil), reduceVersion...))
			return nil
		},
	}
}

func countAttempts(s Snapshot, matches func(status.Attempt) bool) int {
	return len(slices.DeleteFunc(s.Attempts, func(a status.Attempt) bool { return !matches(a) }))
}

func TestResumeNeverMixesVersions(t *testing.T) {
	const mapCount, reduceCount = 4, 3
	for _, c := range []struct {
		mapVersion, reduceVersion string
		committed, expectedReused int
	}{
		{"m", "r", 2, 2}, {"m", "r", 6, 6},
		{"M", "r", 2, 0}, {"M", "r", 6, 0},
		{"m", "R", 6, mapCount},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, mapCount)
			f.Reduces = reduceCount
			s := f.startCluster()
			s.addManualWorker(newVersionedApp("m", "r")).completeTasks(c.committed)
			s.interrupt()
			s = f.startCluster()
			summary := s.finishJob(newVersionedApp(c.mapVersion, c.reduceVersion))
			// Changed reduces need their inputs again, so their maps do not all count as reused.
			reused := summary.Phases[0].Resumed + summary.Phases[1].Resumed
			if reused > c.expectedReused || reused < c.expectedReused && c.reduceVersion == "r" {
				t.Errorf("%+v: reused %d tasks", c, reused)
			}
		})
	}
}

func TestRevocationSurvivesRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4)
		s := f.startCluster()
		s.addManualWorker(newVersionedApp("old", "")).completeTasks(4)
		s.interrupt()

		s = f.startCluster()
		p := s.addManualWorker(newVersionedApp("new", ""))
		for range 2 { // the probe and its confirmation
			p.SendReport(p.runAttempt(p.takeTask()))
		}
		p.completeTasks(1)
		s.interrupt()
		if summary := f.startCluster().finishJob(newVersionedApp("new", "")); summary.Phases[0].Resumed != 1 {
			t.Errorf("resumed %d maps, expected 1", summary.Phases[0].Resumed)
		}
	})
}

func TestNondeterministicAppResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var callCount atomic.Int64
		a := newNondeterministicApp(func(string) int { return int(callCount.Add(1)) })
		f := newFixture(t, 3)
		s := f.startCluster()
		s.addManualWorker(a).completeTasks(2)
		s.interrupt()
		s = f.startCluster()
		s.startWorker(a)
		summary, err := s.waitForJob()
		requireNoError(t, err)
		if summary.Phases[0].Resumed != 2 {
			t.Errorf("resumed %d maps, expected 2", summary.Phases[0].Resumed)
		}
	})
}

func TestCacheVerifiesEachOriginAndMergesThem(t *testing.T) {
	f := newFixture(t, 4)
	f.Cache, f.Overwrite = t.TempDir(), true
	all := f.Inputs
	run := func(version string, inputs []string) (cachedCount, probeCount int) {
		synctest.Test(t, func(t *testing.T) {
			f.t, f.Inputs = t, inputs
			s := f.startCluster()
			cachedCount = s.finishJob(newVersionedApp(version, "")).Phases[0].Cached
			probeCount = countAttempts(s.coordinator.Snapshot(true), func(a status.Attempt) bool { return a.Probe })
		})
		return cachedCount, probeCount
	}
	run("old", all[:1])
	run("new", all[1:2]) // without a hit, nothing tells this run that the app has changed
	run("new", all[2:3])
	if cachedCount, _ := run("new", all); cachedCount != 2 {
		t.Errorf("%d maps from the cache, expected 2", cachedCount)
	}
	if cachedCount, probeCount := run("new", all); cachedCount != 4 || probeCount != 1 {
		t.Errorf("%d maps from the cache and %d probes, expected 4 and 1", cachedCount, probeCount)
	}
}
