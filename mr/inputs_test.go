package mr

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/input"
)

// newSplitInputFixture returns a job whose one input has four maps.
func newSplitInputFixture(t *testing.T) *fixture {
	f := newFixture(t, 1)
	f.Split = 16 << 10
	requireNoError(t, os.WriteFile(f.Inputs[0], bytes.Repeat([]byte("a b c d\n"), 4*int(f.Split)/8), 0o666))
	return f
}

// editFirstRange changes a byte that the first map reads, outside the file's first 4 KiB.
func editFirstRange(t *testing.T, path, suffix string) {
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	content[8<<10] = 'z'
	requireNoError(t, os.WriteFile(path, append(content, suffix...), 0o666))
}

func touchFile(t *testing.T, path string) {
	requireNoError(t, errors.Join(os.Chtimes(path, time.Time{}, time.Now()), os.Chmod(path, 0o600)))
}

func TestEditOfCommittedRangeFailsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSplitInputFixture(t).startCluster()
		s.addManualWorker(newWordsApp()).completeTasks(2)
		editFirstRange(t, s.Inputs[0], "appended\n")
		s.startWorker(newWordsApp())
		if _, err := s.waitForJob(); !errors.As(err, new(*input.Error)) {
			t.Errorf("error %v, expected an *input.Error", err)
		}
	})
}

func TestTouchedInputNeitherFailsNorRestartsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newSplitInputFixture(t)
		s := f.startCluster()
		p := s.addManualWorker(newWordsApp())
		p.completeTasks(1)
		touchFile(t, f.Inputs[0])
		p.completeTasks(1)
		s.interrupt()
		if resumed := f.startCluster().finishJob(newWordsApp()).Phases[0].Resumed; resumed != 2 {
			t.Errorf("resumed %d maps, expected 2", resumed)
		}
	})
}

func TestInputEditedBetweenRunsIsMappedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newSplitInputFixture(t)
		s := f.startCluster()
		s.addManualWorker(newWordsApp()).completeTasks(3)
		s.interrupt()
		editFirstRange(t, f.Inputs[0], "")
		f.startCluster().finishJob(newWordsApp())
		f.expectLog("the inputs have changed")
	})
}

func TestInputMayBeRotatedAfterItsMaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newSplitInputFixture(t)
		rotated := f.Inputs[0]
		f.Inputs = append(f.Inputs, newSplitInputFixture(t).Inputs...)
		s := f.startCluster()
		s.addManualWorker(newWordsApp()).completeTasks(5)
		requireNoError(t, os.Rename(rotated, rotated+".1"))
		s.startWorker(newWordsApp())
		summary, err := s.waitForJob()
		requireNoError(t, os.Rename(rotated+".1", rotated)) // for the oracle
		s.checkResults(newWordsApp(), summary, err)
	})
}

func TestCorruptResultFailsNextJob(t *testing.T) {
	first := newSplitInputFixture(t)
	first.Reduces = 1
	_, err := Run(t.Context(), &App{Map: func(t *Task, line []byte) error { t.Emit(line, nil); return nil }, SortValues: true}, first.Job)
	requireNoError(t, err)
	editFirstRange(t, first.Out+"/mr-out-0", "")
	second := newSplitInputFixture(t)
	second.Inputs = []string{first.Out}
	if _, err := Run(t.Context(), newWordsApp(), second.Job); !errors.As(err, new(*input.Error)) {
		t.Errorf("error %v, expected an *input.Error", err)
	}
}
