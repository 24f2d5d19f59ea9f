package mr

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Whatever the workers, an interruption and a corrupt file, the results are those of one worker.
func TestKeyRangesGiveTheSameFiles(t *testing.T) {
	var dividedCount atomic.Int64
	seedCount := forEachSeed(t, 30, func(t *testing.T, seed uint64) {
		d := newRandomSource(seed, "job")
		f := newFixture(t, 1+d.drawInt(3))
		f.Reduces, f.Workers, f.Split, f.OutputFormat, f.Overwrite = 1+d.drawInt(2), 1, 0, pickOne(d, "text", "csv"), true
		prefix := strings.Repeat("k", pickOne(d, 0, 0, 62, 63, 64))
		for _, path := range f.Inputs {
			var text strings.Builder
			for range 6000 {
				fmt.Fprint(&text, prefix, d.drawInt(pickOne(d, 3, 10_000)), "\n")
			}
			requireNoError(t, os.WriteFile(path, []byte(text.String()), 0o666))
		}
		expectedSummary, err := Run(t.Context(), newWordsApp(), f.Job)
		requireNoError(t, err)
		expected := f.readPublishedFiles()

		ctx, cancel := context.WithCancel(t.Context())
		var keyCount atomic.Int64
		a, lastKey := newWordsApp(), int64(1+d.drawInt(2000))
		reduce := a.Reduce
		a.Reduce = func(t *Task, key []byte, values iter.Seq[[]byte]) error {
			if keyCount.Add(1) == lastKey {
				cancel()
			}
			return reduce(t, key, values)
		}
		f.Workers = 3 + d.drawInt(4)
		_, err = Run(ctx, a, f.Job)
		expectError(t, err, context.Canceled)
		if paths, _ := filepath.Glob(f.getWorkPath("mr-*")); d.drawBool(0.5) {
			flipByte(t, pickOne(d, paths...))
		}
		f.Workers = 1 + d.drawInt(4)
		summary, err := Run(t.Context(), a, f.Job)
		requireNoError(t, err)
		actual := f.readPublishedFiles()
		if actual["_SUCCESS"] = expected["_SUCCESS"]; !maps.Equal(actual, expected) || !maps.Equal(summary.Counters, expectedSummary.Counters) {
			t.Errorf("the results or the counters %v differ from those of one worker, %v", summary.Counters, expectedSummary.Counters)
		}
		if summary.Phases[1].Tasks > f.Reduces {
			dividedCount.Add(1)
		}
	})
	if dividedCount.Load() < int64(seedCount/3) {
		t.Errorf("only %d of %d jobs had key ranges", dividedCount.Load(), seedCount)
	}
}
