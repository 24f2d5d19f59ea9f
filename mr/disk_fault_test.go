package mr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"mapreduce/mr/internal/disk"
)

// A faultyDisk fails operation number at. If it crashes, it fails all later ones
// too, so the files stay as a dead process would have left them.
type faultyDisk struct {
	at    int
	crash func()

	mu             sync.Mutex
	operationCount int
	failed         string // the operation
}

func (d *faultyDisk) interceptOperation(op, path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.operationCount++
	switch {
	case d.operationCount == d.at:
		d.failed = op + " " + path
	case d.operationCount < d.at || d.crash == nil:
		return nil
	}
	if d.crash != nil {
		d.crash()
	}
	return syscall.ENOSPC
}

// A faultScenario is a job that replaces earlier results.
type faultScenario struct {
	newApp     func() *App
	inputCount int               // and that of partitions
	earlier    map[string]string // the content of each file of the output directory
	fileCount  int               // of the output directory after the job
}

// injectFaultAtEachOperation runs the job once for each of its file operations, with a fault at
// that one. It then runs the job again, without any.
func (s faultScenario) injectFaultAtEachOperation(t *testing.T, crash bool) {
	t.Parallel()
	for at, reached := 1, true; reached && !t.Failed(); at++ {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, s.inputCount)
			f.Overwrite, f.Workers, f.Reduces = true, 1, s.inputCount
			for name, content := range s.earlier {
				requireNoError(t, os.MkdirAll(filepath.Dir(filepath.Join(f.Out, name)), 0o777))
				requireNoError(t, os.WriteFile(filepath.Join(f.Out, name), []byte(content), 0o666))
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			d := &faultyDisk{at: at}
			if crash {
				d.crash = cancel
			}
			summary, err := runLocal(ctx, s.newApp(), f.Job, disk.Disk{BeforeOperation: d.interceptOperation})
			synctest.Wait()
			reached = d.failed != ""
			defer func() {
				if t.Failed() {
					t.Logf("after a fault at operation %d, %s, and the error %v", at, d.failed, err)
				}
			}()

			now := readOutputTree(t, f.Out)
			switch {
			case err == nil:
				f.checkResults(s.newApp(), summary, nil)
			case !crash && (!errors.Is(err, syscall.ENOSPC) || !maps.Equal(now, s.earlier)):
				t.Fatalf("the job left %q", now)
			}
			requireNoError(t, checkConsistency(now, s.earlier, s.fileCount))

			journaled := countJournaledCommits(f)
			summary, rerunErr := runLocal(t.Context(), s.newApp(), f.Job, disk.Disk{})
			f.checkResults(s.newApp(), summary, rerunErr)
			f.expectNoWorkDirectory()
			if now = readOutputTree(t, f.Out); len(now) != s.fileCount {
				t.Fatalf("the rerun left %q", now)
			}
			if err != nil && journaled > 0 {
				f.expectLog(fmt.Sprintf("which did %d of %d tasks", journaled, 2*s.inputCount))
			}
		})
	}
}

// checkConsistency checks that old and new results are not mixed, and that _SUCCESS is
// there only with all of either.
func checkConsistency(now, earlier map[string]string, newFileCount int) error {
	old := 0
	for name, content := range now {
		if earlier[name] == content {
			old++
		}
	}
	_, complete := now["_SUCCESS"]
	if old > 0 && old < len(now) || complete && old != len(earlier) && (old > 0 || len(now) != newFileCount) {
		return fmt.Errorf("the output directory holds %q", now)
	}
	return nil
}

// countJournaledCommits counts the commits in the journal, each of which names its phase.
func countJournaledCommits(f *fixture) int {
	journal, _ := os.ReadFile(f.getWorkPath("journal"))
	return strings.Count(string(journal), "\x01\x03map") + strings.Count(string(journal), "\x01\x06reduce")
}

var wordsScenario = faultScenario{newApp: newWordsApp, inputCount: 2, fileCount: 3, earlier: map[string]string{
	"mr-out-0": "old 0\n", "mr-out-7": "old 7\n",
	"_SKIPPED": "in\t1\tcause\told\n",
	"_SUCCESS": `{"version":1,"job":"earlier","files":[{"name":"mr-out-0"},{"name":"mr-out-7"}],"skipped":1}`,
}}

func TestFailEachFileOperation(t *testing.T)    { wordsScenario.injectFaultAtEachOperation(t, false) }
func TestCrashAtEachFileOperation(t *testing.T) { wordsScenario.injectFaultAtEachOperation(t, true) }

func TestCrashInTheMiddleOfAJournalWrite(t *testing.T) {
	t.Parallel()
	for truncatedBytes, isEmpty := int64(1), false; !isEmpty; truncatedBytes += truncatedBytes/2 + 1 {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, 2)
			s := f.startCluster()
			s.addManualWorker(newWordsApp()).completeTasks(3)
			s.interrupt()
			info, err := os.Stat(f.getWorkPath("journal"))
			requireNoError(t, err)
			isEmpty = truncatedBytes >= info.Size()
			requireNoError(t, os.Truncate(f.getWorkPath("journal"), max(info.Size()-truncatedBytes, 0)))
			f.startCluster().finishJob(newWordsApp())
		})
	}
}
