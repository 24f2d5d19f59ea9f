package executor_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/counter"
	. "mapreduce/mr/internal/executor" // an external test, since mrtest depends on executor
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/mrtest"
)

func addIntegers(a, b int64) int64 { return a + b }

func emitLineAsKey(task *app.Task, line []byte) error {
	task.EmitInt(line, 1)
	return nil
}

func emitPair(task *app.Task, line []byte) error {
	key, value, _ := strings.Cut(string(line), " ")
	task.Emit([]byte(key), []byte(value))
	return nil
}

// runSinglePartition runs all map tasks and the one reduce task of j.
func (j *testJob) runSinglePartition() error {
	if err := j.runMaps(Map{Reduces: 1}); err != nil {
		return err
	}
	return j.runReduce(0)
}

func TestRetainedKeysAndValuesStayValid(t *testing.T) {
	var text strings.Builder
	for index := range 60_000 { // plain, escaped and base64 strings
		prefix := []string{"", "\x01", "\xff"}[index%3]
		fmt.Fprintf(&text, "%sk%d %s%d\n", prefix, index%7, prefix, index)
	}
	for index := range 4 { // around the length above which the engine makes no copy
		longString := strings.Repeat(strconv.Itoa(index), kvfile.MaxBuffered-1+index)
		fmt.Fprintf(&text, "%s %d\nlong %s\n", longString, index, longString)
	}
	concatenate := func(accumulator, value []byte) ([]byte, error) { return append(accumulator, value...), nil }
	for name, a := range map[string]*app.App{
		"input order":  {Map: emitPair},
		"SortValues":   {Map: emitPair, SortValues: true},
		"CombineBytes": {Map: emitPair, CombineBytes: concatenate},
		"Combine":      {Map: emitLineAsKey, Combine: addIntegers},
	} {
		var retained [][]byte
		a.Reduce = func(_ *app.Task, key []byte, values iter.Seq[[]byte]) error {
			retained = slices.AppendSeq(append(retained, key), values)
			return nil
		}
		if _, err := mrtest.Run(t.Context(), a, mrtest.Job{Inputs: []mrtest.Input{{Text: text.String()}}}); err != nil {
			t.Fatal(err)
		}
		expected := retained
		for _, splitSize := range []int64{200_000, 1 << 30} {
			retained = nil
			if err := newTestJob(t, a, text.String(), splitSize).runSinglePartition(); err != nil {
				t.Fatal(err)
			}
			if !slices.EqualFunc(retained, expected, slices.Equal) {
				t.Errorf("%s, split size %d: the retained keys and values differ from those of mrtest", name, splitSize)
			}
		}
	}
}

func TestConcurrentEmitAndCountLoseNothing(t *testing.T) {
	const goroutineCount, pairCount = 8, 1_000_000
	emitConcurrently := func(task *app.Task, key []byte) error {
		emitShare := func() {
			for range pairCount / goroutineCount / 2 {
				task.Emit(key, []byte("1"))
				task.EmitInt(key, 1)
				task.Count("pairs", 2)
			}
		}
		var group sync.WaitGroup
		for range goroutineCount - 1 {
			group.Go(emitShare)
		}
		emitShare() // the calling goroutine holds the lock's bias
		group.Wait()
		return nil
	}
	reduce := func(task *app.Task, key []byte, _ iter.Seq[[]byte]) error { return emitConcurrently(task, key) }
	for name, test := range map[string]struct {
		app      *app.App
		expected string
	}{
		"Map":    {&app.App{Map: emitConcurrently, Combine: addIntegers}, "k 1000000\n"},
		"Reduce": {&app.App{Map: emitLineAsKey, Reduce: reduce}, strings.Repeat("k 1\n", pairCount)},
	} {
		j := newTestJob(t, test.app, "k\n", 1<<20)
		if err := j.runSinglePartition(); err != nil || j.output != test.expected || j.counters["pairs"] != pairCount {
			t.Errorf("%s: got output %.20q of %d bytes, counters %v, error %v", name, j.output, len(j.output), j.counters, err)
		}
	}
}

func TestInvalidPairFromGoroutineFailsTask(t *testing.T) {
	a := &app.App{Combine: addIntegers, Map: func(task *app.Task, line []byte) error {
		var group sync.WaitGroup
		group.Go(func() { task.Emit(line, []byte("not an integer")) })
		group.Wait()
		return nil
	}}
	if err := newTestJob(t, a, "k\n", 1<<20).runMaps(Map{Reduces: 1}); !errors.As(err, new(*apptask.Error)) {
		t.Errorf("got %v, expected an *apptask.Error", err)
	}
}

func TestEmitAfterTaskEndPanics(t *testing.T) {
	var retainedTask *app.Task
	a := &app.App{Map: func(task *app.Task, _ []byte) error { retainedTask = task; return nil }}
	if err := newTestJob(t, a, "k\n", 1<<20).runMaps(Map{Reduces: 1}); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if value := recover(); value != apptask.ErrTaskClosed {
			t.Errorf("recovered %v, expected ErrTaskClosed", value)
		}
	}()
	retainedTask.EmitInt(nil, 1)
}

func TestCounterLimitsFailTask(t *testing.T) {
	countNames := func(nameCount int) func(*app.Task) {
		return func(task *app.Task) {
			for index := range nameCount {
				task.Count(strconv.Itoa(index), 1)
			}
		}
	}
	for name, test := range map[string]struct {
		count    func(*app.Task)
		expected error
	}{
		"maximum count":  {countNames(counter.MaxCount), nil},
		"too many names": {countNames(counter.MaxCount + 1), counter.ErrLimit},
		"longest name":   {func(task *app.Task) { task.Count(strings.Repeat("n", counter.MaxNameLength), 1) }, nil},
		"name too long":  {func(task *app.Task) { task.Count(strings.Repeat("n", counter.MaxNameLength+1), 1) }, counter.ErrLimit},
		"overflow":       {func(task *app.Task) { task.Count("n", math.MaxInt64); task.Count("n", 1) }, counter.ErrLimit},
		"underflow":      {func(task *app.Task) { task.Count("n", math.MinInt64); task.Count("n", -1) }, counter.ErrLimit},
	} {
		inMap := &app.App{Map: func(task *app.Task, _ []byte) error { test.count(task); return nil }}
		inReduce := &app.App{Map: emitLineAsKey, Reduce: func(task *app.Task, _ []byte, _ iter.Seq[[]byte]) error { test.count(task); return nil }}
		_, oracleErr := mrtest.Run(t.Context(), inMap, mrtest.Job{Inputs: []mrtest.Input{{Text: "k\n"}}})
		for caller, err := range map[string]error{
			"Map":    newTestJob(t, inMap, "k\n", 1<<20).runMaps(Map{Reduces: 1, SkipBad: 1}), // not a bad line
			"Reduce": newTestJob(t, inReduce, "k\n", 1<<20).runSinglePartition(),
			"mrtest": oracleErr,
		} {
			if !errors.Is(err, test.expected) {
				t.Errorf("%s in %s: got %v, expected %v", name, caller, err, test.expected)
			}
		}
	}
}

// A heartbeat can reset the tracker during any slow call of the app, so the engine
// must mark it again before the next call.
func TestAppCallsCountAsProgress(t *testing.T) {
	var tracker progress.Tracker
	var callCount, stalledCount int
	resetTracker := func() {
		if callCount++; !tracker.Reset() {
			stalledCount++
		}
	}
	for name, a := range map[string]*app.App{
		"Map":           {Map: func(*app.Task, []byte) error { resetTracker(); return nil }},
		"Map with Word": {Word: unicode.IsLetter, Map: func(*app.Task, []byte) error { resetTracker(); return nil }},
		"Combine":       {Map: emitLineAsKey, Combine: func(a, b int64) int64 { resetTracker(); return a + b }},
		"CombineBytes":  {Map: emitLineAsKey, CombineBytes: func(a, _ []byte) ([]byte, error) { resetTracker(); return a, nil }},
		"consuming Reduce": {Map: emitLineAsKey, Reduce: func(_ *app.Task, _ []byte, values iter.Seq[[]byte]) error {
			for range values {
				resetTracker()
			}
			return nil
		}},
		"emitting Reduce": {Map: emitLineAsKey, Reduce: func(task *app.Task, key []byte, _ iter.Seq[[]byte]) error {
			for range 50 {
				task.Emit(key, nil)
				resetTracker()
				task.EmitInt(key, 1)
				resetTracker()
			}
			return nil
		}},
	} {
		callCount, stalledCount = 0, 0
		j := newTestJob(t, a, strings.Repeat("k k\n", 100), 40)
		j.tracker = &tracker
		if err := j.runSinglePartition(); err != nil || callCount < 90 || stalledCount > 0 {
			t.Errorf("%s: %d of %d calls had no progress before them; error %v", name, stalledCount, callCount, err)
		}
	}
}

func TestMemoryAboveLimitIsRejected(t *testing.T) {
	if _, err := NewRunner(Config{App: &app.App{Map: emitPair}, Env: &apptask.Env{}, Memory: shuffle.MaxMemory + 1}); err == nil {
		t.Error("NewRunner accepted a budget above MaxMemory")
	}
}
