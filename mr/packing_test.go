package mr

import (
	"context"
	"iter"
	"path/filepath"
	"testing"
)

func TestManyPartitionsArePacked(t *testing.T) {
	f := newFixture(t, 3)
	f.Reduces, f.Keep, f.Overwrite, f.Cache = 100, true, true, t.TempDir()
	f.runAndCheck(newWordsApp())
	paths, _ := filepath.Glob(f.getWorkPath("mr-*"))
	if len(paths) != 3 || filepath.Base(paths[0]) != "mr-0-all" {
		t.Fatalf("got the map outputs %q, expected one for each of 3 maps", paths)
	}
	if summary := f.runAndCheck(newWordsApp()); summary.Phases[0].Cached != 3 {
		t.Errorf("got %+v, expected 3 cached maps; the log is %q", summary.Phases[0], f.log)
	}
}

func TestCorruptPackedFileIsRecomputedAfterResume(t *testing.T) {
	f := newFixture(t, 3)
	f.Reduces = 100
	ctx, cancel := context.WithCancel(t.Context())
	interrupted := newWordsApp()
	interrupted.Reduce = func(*Task, []byte, iter.Seq[[]byte]) error {
		cancel()
		return ctx.Err()
	}
	_, err := Run(ctx, interrupted, f.Job)
	expectError(t, err, context.Canceled)
	flipByte(t, f.getWorkPath("mr-1-all"))
	f.runAndCheck(newWordsApp())
	f.expectLog("mr-1-all is corrupt")
}
