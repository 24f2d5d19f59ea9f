package mr

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func TestCoordinatorThatLostItsDirectoryFails(t *testing.T) {
	for name, releaseDirectory := range map[string]func(*fixture) error{
		"removed":         func(f *fixture) error { return os.RemoveAll(f.Out) },
		"renamed":         func(f *fixture) error { return os.Rename(f.Out, f.Out+".renamed") },
		"host-local lock": func(f *fixture) error { return os.Remove(f.getWorkPath("lock")) },
	} {
		t.Run(name, func(t *testing.T) {
			for committedCount := range 4 {
				synctest.Test(t, func(t *testing.T) {
					f := newFixture(t, 2)
					loser := f.startCluster()
					loserWorker := loser.addManualWorker(newClassicApp())
					loserWorker.completeTasks(committedCount)
					pendingReport := loserWorker.runAttempt(loserWorker.takeTask())

					requireNoError(t, releaseDirectory(f))
					winner := f.startCluster()
					winner.addManualWorker(newWordsApp()).completeTasks(3)
					if loserWorker.SendReport(pendingReport) {
						t.Errorf("task %d was committed without ownership", committedCount)
					}
					if _, err := loser.waitForJob(); !errors.Is(err, ErrOwnershipLost) {
						t.Errorf("got %v, expected ErrOwnershipLost", err)
					}
					winner.finishJob(newWordsApp())
					f.expectNoWorkDirectory()
				})
			}
		})
	}
}

func TestForeignMarkersAreRejected(t *testing.T) {
	writeContent := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o666) }
	}
	for kind, createMarker := range map[string]func(path string) error{
		"empty":         writeContent(""),
		"JSON":          writeContent(`{"version": 1, "job": "etl", "files": [{"name": "data.parquet"}]}`),
		"newer version": writeContent(`{"version": 99}`),
		"TSV":           writeContent("in\t1\tcause\ttext\n"),
		"directory":     func(path string) error { return os.Mkdir(path, 0o777) },
		"symbolic link": func(path string) error { return os.Symlink("missing", path) },
	} {
		for _, name := range []string{"_SUCCESS", "_SKIPPED"} {
			t.Run(kind+name, func(t *testing.T) {
				f := newFixture(t, 1)
				f.Workers = 1
				path := filepath.Join(f.Out, name)
				callCount := 0
				app := newHookedApp(func(*Task, string) error {
					if callCount++; callCount == 1 {
						return createMarker(path)
					}
					return nil
				})
				// The first run finds the marker at publication, the others at their start.
				for runIndex := range 3 {
					f.Overwrite = runIndex != 1
					if _, err := Run(t.Context(), app, f.Job); !errors.Is(err, ErrForeignFile) || callCount != 2 {
						t.Fatalf("run %d: got %v after %d Map calls, expected ErrForeignFile after 2", runIndex, err, callCount)
					}
				}
				requireNoError(t, os.Remove(path))
				summary, err := Run(t.Context(), app, f.Job)
				f.checkResults(newWordsApp(), summary, err)
				f.expectLog("which did 3 of 3 tasks")
			})
		}
	}
}

func TestSkippedFileOutlivesDeletedResults(t *testing.T) {
	f := newFixture(t, 1)
	f.SkipBad = 2
	failingApp := newHookedApp(func(*Task, string) error { return errors.New("bad line") })
	summary, err := Run(t.Context(), failingApp, f.Job)
	requireNoError(t, err)
	for _, file := range summary.Files {
		requireNoError(t, os.Remove(filepath.Join(f.Out, file.Name)))
	}
	expected := f.readPublishedFiles()
	f.SkipBad = 0
	if _, err := Run(t.Context(), failingApp, f.Job); err == nil || !maps.Equal(f.readPublishedFiles(), expected) {
		t.Fatalf("got %v and %q, expected an error and %q", err, f.readPublishedFiles(), expected)
	}
	summary, err = Run(t.Context(), newWordsApp(), f.Job)
	f.checkResults(newWordsApp(), summary, err)
	if _, exists := f.readPublishedFiles()["_SKIPPED"]; exists {
		t.Error("the earlier _SKIPPED remains beside new results")
	}
}
