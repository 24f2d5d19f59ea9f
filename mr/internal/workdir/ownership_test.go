package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/taskresult"
)

// disableLock makes the next flock succeed, as on a file system where it is local to a host.
func disableLock(out string) error {
	return os.RemoveAll(filepath.Join(out, manifest.WorkDirectory, lockName))
}

// readTree returns the content of each file below root, and "" for each directory.
func readTree(t *testing.T, root string) map[string]string {
	tree := map[string]string{}
	requireNoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		tree[path] = string(content)
		return err
	}))
	return tree
}

func computeSum(content string) (sum kvfile.Sum) {
	sum.Write([]byte(content))
	return sum
}

// commitTasks begins a job, and commits a map output and two results that hold its name.
func commitTasks(d *localDirectory, job string) (*manifest.Summary, error) {
	if err := d.BeginJob(&JobStart{Job: job}); err != nil {
		return nil, err
	}
	summary, sum := &manifest.Summary{Version: manifest.Version, Job: job}, computeSum(job)
	for index := range 2 {
		id, directory, err := d.NewAttempt()
		if err != nil {
			return nil, err
		}
		// A worker's write may fail; the commit must then fail too.
		os.WriteFile(GetTempMapOutputPath(directory, 0, index), []byte(job), 0o666)
		os.WriteFile(GetTempResultPath(directory, index), []byte(job), 0o666)
		if err := errors.Join(d.CommitMapOutput(id, "", 0, index, sum), d.CommitResult(id, index, sum), d.NameResult(index, manifest.FormatResultName(index, 2), sum), d.RecordCommit(&taskresult.Commit{Phase: job})); err != nil {
			return nil, err
		}
		d.ReleaseAttempt(id)
		summary.Files = append(summary.Files, manifest.File{Name: manifest.FormatResultName(index, 2), Bytes: sum.Bytes, CRC32C: sum.CRC})
	}
	return summary, nil
}

// runJob calls every method that changes files, and the cleanup even after an error.
func runJob(fileSystem disk.Disk, out, job string) (isPublished bool, _ error) {
	d, _, err := openLocal(fileSystem, out)
	if err != nil {
		return false, err
	}
	summary, err := commitTasks(d, job)
	if err == nil {
		err = d.PublishResults(summary, nil)
	}
	d.RemoveMapOutput("", 0, 0)
	d.DiscardAttempt(manifest.StagingDirectory)
	return err == nil, errors.Join(err, d.RecordEnd("ended"), d.RemoveWorkDirectory())
}

func TestTakeoverBeforeEachOperation(t *testing.T) {
	for name, releaseDirectory := range map[string]func(out string) error{
		"removed":                os.RemoveAll,
		"work directory removed": func(out string) error { return os.RemoveAll(filepath.Join(out, manifest.WorkDirectory)) },
		"renamed":                func(out string) error { return os.Rename(out, out+".renamed") },
		"host-local lock":        disableLock,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Operation 1 creates the token, so a run that is delayed before it is the later run.
			for index := 2; runTakeover(t, index, releaseDirectory); index++ {
			}
		})
	}
}

// runTakeover starts a second job before operation takeoverIndex of a first one, and
// reports whether the first has that many operations.
func runTakeover(t *testing.T, takeoverIndex int, releaseDirectory func(out string) error) bool {
	out := filepath.Join(t.TempDir(), "out")
	_, err := runJob(disk.Disk{}, out, "earlier")
	requireNoError(t, err)
	var (
		mutex          sync.Mutex
		operationCount int
		newOwner       *localDirectory
		summary        *manifest.Summary
		expectedTree   map[string]string
		takeoverErr    error
	)
	isPublished, err := runJob(disk.Disk{BeforeOperation: func(string, string) error {
		mutex.Lock()
		defer mutex.Unlock()
		if operationCount++; operationCount != takeoverIndex {
			return nil
		}
		if takeoverErr = releaseDirectory(out); takeoverErr == nil {
			newOwner, _, takeoverErr = openLocal(disk.Disk{}, out)
		}
		if takeoverErr == nil {
			summary, takeoverErr = commitTasks(newOwner, "new owner")
			expectedTree = readTree(t, out)
		}
		return nil
	}}, out, "old owner")
	requireNoError(t, takeoverErr)
	if newOwner == nil {
		return false
	}
	defer newOwner.Close()
	if (err != nil || !isPublished) && !errors.Is(err, ErrOwnershipLost) {
		t.Fatalf("takeover at operation %d: got %v, expected ErrOwnershipLost", takeoverIndex, err)
	}
	if tree := readTree(t, out); !maps.Equal(tree, expectedTree) {
		t.Fatalf("takeover at operation %d: got %q, expected %q", takeoverIndex, tree, expectedTree)
	}
	requireNoError(t, newOwner.PublishResults(summary, nil))
	assertResults(t, out, "new owner", 2)
	return true
}

func TestRevokedRunDoesNotChangeAResumedJob(t *testing.T) {
	out := t.TempDir()
	oldOwner, _, err := openLocal(disk.Disk{}, out)
	requireNoError(t, err)
	summary, err := commitTasks(oldOwner, "job")
	requireNoError(t, err)
	requireNoError(t, disableLock(out))
	newOwner, history, err := openLocal(disk.Disk{}, out)
	requireNoError(t, err)
	defer newOwner.Close()
	if len(history.Commits) != 2 {
		t.Fatalf("got %d commits, expected 2", len(history.Commits))
	}
	requireNoError(t, os.MkdirAll(oldOwner.GetInputDirectory(), 0o777)) // as spooling does
	expectedTree := readTree(t, out)

	_, _, attemptErr := oldOwner.NewAttempt()
	commitErr := oldOwner.NameResult(0, "mr-out-0", computeSum("job")) // the destination has this checksum
	for index, err := range []error{attemptErr, commitErr, oldOwner.ResumeJob(), oldOwner.PublishResults(summary, nil), oldOwner.RecordEnd("ended")} {
		if !errors.Is(err, ErrOwnershipLost) {
			t.Errorf("call %d: got %v, expected ErrOwnershipLost", index, err)
		}
	}
	requireNoError(t, oldOwner.RecordCommit(&taskresult.Commit{})) // to an unlinked inode
	oldOwner.Close()
	if tree := readTree(t, out); !maps.Equal(tree, expectedTree) {
		t.Fatalf("got %q, expected %q", tree, expectedTree)
	}

	requireNoError(t, os.WriteFile(newOwner.getWorkPath(manifest.StagingDirectory, "mr-out-1"), []byte("bad"), 0o666))
	if err := newOwner.PublishResults(summary, nil); !errors.Is(err, kvfile.ErrCorrupt) {
		t.Errorf("publishing a replaced result: got %v, expected ErrCorrupt", err)
	}
}

func TestRecoveryKeepsForeignMarkers(t *testing.T) {
	for _, name := range []string{manifest.SuccessFile, manifest.SkippedFile} {
		for crashIndex := 1; crashIndex <= renameCount; crashIndex++ {
			out := t.TempDir()
			requireNoError(t, publishJob(t, disk.Disk{}, out, "old", 3))
			publishJob(t, newRenameFailingDisk(func(index int) bool { return index >= crashIndex }), out, "new", 2)
			requireNoError(t, os.WriteFile(filepath.Join(out, name), []byte("foreign"), 0o666))
			if _, _, err := openLocal(disk.Disk{}, out); !errors.Is(err, manifest.ErrForeignFile) || readFiles(t, out)[name] != "foreign" {
				t.Fatalf("%s after a crash at rename %d: got %v and %q", name, crashIndex, err, readFiles(t, out))
			}
			requireNoError(t, os.Remove(filepath.Join(out, name)))
			reopenDirectory(t, out)
			assertResults(t, out, "new", 2)
		}
	}
}

func TestRecoveryKeepsFilesAddedAfterPublication(t *testing.T) {
	out := t.TempDir()
	requireNoError(t, publishJob(t, disk.Disk{}, out, "job", 1))
	requireNoError(t, os.WriteFile(filepath.Join(out, "mr-out-9"), []byte("added"), 0o666))
	if reopenDirectory(t, out); readFiles(t, out)["mr-out-9"] != "added" {
		t.Errorf("got %q, expected mr-out-9 too", readFiles(t, out))
	}
}

func BenchmarkCommit(b *testing.B) {
	d, _, err := openLocal(disk.Disk{}, b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	err = d.BeginJob(&JobStart{})
	for err == nil && b.Loop() {
		id, directory, attemptErr := d.NewAttempt()
		err = attemptErr
		for partition := range 10 {
			b.StopTimer()
			err = errors.Join(err, os.RemoveAll(d.GetMapOutputPath("", 0, partition)), os.WriteFile(GetTempMapOutputPath(directory, 0, partition), nil, 0o666))
			b.StartTimer()
			err = errors.Join(err, d.CommitMapOutput(id, "", 0, partition, kvfile.Sum{}))
		}
		err = errors.Join(err, d.RecordCommit(&taskresult.Commit{}))
		d.ReleaseAttempt(id)
	}
	if err != nil {
		b.Fatal(err)
	}
}
