package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/taskresult"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reopenDirectory(t *testing.T, out string) *History {
	t.Helper()
	d, h, err := openLocal(disk.Disk{}, out)
	requireNoError(t, err)
	d.Close()
	return h
}

func readFiles(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	requireNoError(t, err)
	all := map[string]string{}
	for _, e := range entries {
		if content, err := os.ReadFile(filepath.Join(dir, e.Name())); err == nil {
			all[e.Name()] = string(content)
		}
	}
	return all
}

// publishJob runs a job of n results, each of which holds the job's name.
func publishJob(t *testing.T, dk disk.Disk, out, job string, n int) error {
	d, _, err := openLocal(dk, out)
	requireNoError(t, err)
	defer d.Close()
	requireNoError(t, d.BeginJob(&JobStart{Job: job}))
	summary := &manifest.Summary{Version: manifest.Version, Job: job}
	for y := range n {
		id, dir, err := d.NewAttempt()
		requireNoError(t, err)
		var sum kvfile.Sum
		sum.Write([]byte(job))
		requireNoError(t, os.WriteFile(GetTempResultPath(dir, y), []byte(job), 0o666))
		requireNoError(t, d.CommitResult(id, y, sum))
		requireNoError(t, d.NameResult(y, manifest.FormatResultName(y, n), sum))
		d.ReleaseAttempt(id)
		summary.Files = append(summary.Files, manifest.File{Name: manifest.FormatResultName(y, n), Bytes: sum.Bytes, CRC32C: sum.CRC})
	}
	return d.PublishResults(summary, nil)
}

func assertResults(t *testing.T, out, job string, n int) {
	t.Helper()
	actual, expected := readFiles(t, out), map[string]string{}
	for y := range n {
		expected[manifest.FormatResultName(y, n)] = job
	}
	s, err := manifest.ReadSummary(out)
	if delete(actual, manifest.SuccessFile); err != nil || s.Job != job || !maps.Equal(actual, expected) {
		t.Fatalf("got %q and the summary %+v, %v; expected those of %s", actual, s, err, job)
	}
}

// newRenameFailingDisk returns a disk on which rename number n of a published file fails if
// fails(n).
func newRenameFailingDisk(fails func(n int) bool) disk.Disk {
	n := 0
	return disk.Disk{BeforeOperation: func(op, path string) error {
		if op == "rename" && (manifest.IsResultName(filepath.Base(path)) || filepath.Base(path) == manifest.SuccessFile) {
			if n++; fails(n) {
				return syscall.EIO
			}
		}
		return nil
	}}
}

const renameCount = 4 + 3 // to replace three results with two

func TestCrashDuringRollbackIsRecovered(t *testing.T) {
	for first := 1; first <= renameCount; first++ {
		for crash := first + 1; crash < 2*first+1; crash++ {
			out := t.TempDir()
			requireNoError(t, publishJob(t, disk.Disk{}, out, "old", 3))
			if err := publishJob(t, newRenameFailingDisk(func(n int) bool { return n == first || n >= crash }), out, "new", 2); err == nil {
				t.Fatalf("rename %d did not fail", first)
			}
			if !reopenDirectory(t, out).Published {
				t.Fatalf("failure at %d, crash at %d: not finished", first, crash)
			}
			assertResults(t, out, "new", 2)
		}
	}
}

func TestPublicationWithMissingFileIsRolledBack(t *testing.T) {
	for crash := 1; crash <= renameCount; crash++ {
		out := t.TempDir()
		requireNoError(t, publishJob(t, disk.Disk{}, out, "old", 3))
		publishJob(t, newRenameFailingDisk(func(n int) bool { return n >= crash }), out, "new", 2)
		if os.Remove(filepath.Join(out, manifest.WorkDirectory, manifest.StagingDirectory, "mr-out-1")) != nil {
			requireNoError(t, os.Remove(filepath.Join(out, "mr-out-1")))
		}
		if reopenDirectory(t, out).Published {
			t.Fatalf("crash at %d: reported as published", crash)
		}
		assertResults(t, out, "old", 3)
	}
}

// NFS may execute a rename or mkdir twice, and return the result of the second.
func TestRepeatedOperations(t *testing.T) {
	out := t.TempDir()
	requireNoError(t, publishJob(t, disk.Disk{}, out, "old", 3))
	work := filepath.Join(out, manifest.WorkDirectory)
	repeating := disk.Disk{BeforeOperation: func(op, path string) error {
		name, temp := strings.CutSuffix(filepath.Base(path), "-tmp")
		switch dir := filepath.Dir(path); {
		case op == "mkdir":
			return os.Mkdir(path, 0o777)
		case op != "rename":
		case temp:
			return os.Rename(path, filepath.Join(work, manifest.StagingDirectory, strings.Replace(name, manifest.ResultPrefix, "result-", 1)))
		case strings.HasPrefix(name, "result-"):
			return os.Rename(path, filepath.Join(dir, strings.Replace(name, "result-", manifest.ResultPrefix, 1)))
		case dir == out:
			return os.Rename(path, filepath.Join(work, backupDirectory, name))
		case filepath.Base(dir) == manifest.StagingDirectory:
			return os.Rename(path, filepath.Join(out, name))
		}
		return nil
	}}
	requireNoError(t, publishJob(t, repeating, out, "new", 2))
	assertResults(t, out, "new", 2)
}

func TestHistorySurvivesRunsAndKeepsAnyBytes(t *testing.T) {
	out := t.TempDir()
	var expected []*taskresult.Commit
	for run := range 3 {
		d, h, err := openLocal(disk.Disk{}, out)
		requireNoError(t, err)
		if !reflect.DeepEqual(h.Commits, expected) {
			t.Fatalf("run %d got %+v", run, h.Commits)
		}
		if run == 0 {
			requireNoError(t, d.BeginJob(&JobStart{Job: "job"}))
		}
		c := &taskresult.Commit{Task: run, Result: taskresult.Result{Counters: map[string]int64{"\xff": 1, "\xfe": 2}}}
		requireNoError(t, d.RecordCommit(c))
		expected = append(expected, c)
		d.Close()
	}
}

func TestOpenRemovesTheAttemptsOfEarlierRuns(t *testing.T) {
	out := t.TempDir()
	d, _, err := openLocal(disk.Disk{}, out)
	requireNoError(t, err)
	_, dir, err := d.NewAttempt()
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(GetTempMapOutputPath(dir, 0, 0), nil, 0o666))
	if _, _, err := openLocal(disk.Disk{}, out); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second Open: %v", err)
	}
	d.Close()
	reopenDirectory(t, out)
	if left, _ := filepath.Glob(d.getWorkPath("*-*")); len(left) > 0 {
		t.Errorf("got the remaining attempt directories %v, expected none", left)
	}
}

func TestJournalOfUnsupportedVersionIsNotModified(t *testing.T) {
	out := t.TempDir()
	reopenDirectory(t, out)
	path := filepath.Join(out, manifest.WorkDirectory, journalName)
	requireNoError(t, os.WriteFile(path, []byte("mapreduce job 99\n"), 0o666))
	if _, _, err := openLocal(disk.Disk{}, out); !errors.Is(err, journal.ErrUnsupportedVersion) {
		t.Errorf("got %v, expected ErrUnsupportedVersion", err)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Error("the journal was removed")
	}
}
