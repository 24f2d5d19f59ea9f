package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func newRandomOptions(rng *rand.Rand) Options {
	return Options{Workers: rng.IntN(65), Tasks: 1 + rng.IntN(70), Queue: rng.IntN(4), Assignment: Assignment(rng.IntN(2))}
}

// listItemsInTaskOrder returns the item indexes in the order of a sequential loop over
// the tasks.
func listItemsInTaskOrder(items int, opts Options) (order []int) {
	stride := 1
	if opts.Assignment == Interleaved {
		stride = opts.Tasks
	}
	for first := range stride {
		for i := first; i < items; i += stride {
			order = append(order, i)
		}
	}
	return order
}

// sleepRandomly sleeps for a duration derived from seed and n, to vary the schedule.
func sleepRandomly(seed uint64, n int) {
	time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, uint64(n))).IntN(1000)))
}

func concatSlices(a, b []int) []int { return append(a, b...) }

func addInts(a, b int) int { return a + b }

func TestEqualsSequentialLoop(t *testing.T) {
	for seed := range uint64(500) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			n, opts := rng.IntN(1+rng.IntN(200)), newRandomOptions(rng)
			expected := listItemsInTaskOrder(n, opts)

			actual, _, err := Run(t.Context(), Job[Task, []int]{
				Items:  n,
				Map:    func(_ context.Context, t Task) (Task, error) { sleepRandomly(seed, t.Index); return t, nil },
				Reduce: func(_ context.Context, t Task) ([]int, error) { return slices.Collect(t.Items()), nil },
				Merge:  func(a, b []int) []int { sleepRandomly(seed, b[0]); return concatSlices(a, b) },
			}, opts)
			if err != nil || !slices.Equal(actual, expected) {
				t.Fatalf("seed %d, %+v: Run = %v, %v; expected %v", seed, opts, actual, err, expected)
			}

			items := listItemsInTaskOrder(n, Options{})
			actual, err = Fold(t.Context(), items, func(i int) ([]int, error) { sleepRandomly(seed, i); return []int{i}, nil }, concatSlices, opts)
			if err != nil || !slices.Equal(actual, expected) {
				t.Fatalf("seed %d, %+v: Fold = %v, %v; expected %v", seed, opts, actual, err, expected)
			}
		})
	}
}

func TestMergeOrderIsIndependentOfScheduling(t *testing.T) {
	const expected = "((((0 1) (2 3)) ((4 5) (6 7))) ((8 9) 10))"
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			actual, _, err := Run(t.Context(), Job[string, string]{
				Items: 11,
				Map: func(_ context.Context, t Task) (string, error) {
					sleepRandomly(seed, t.Index)
					return fmt.Sprint(t.Index), nil
				},
				Merge: func(a, b string) string { return "(" + a + " " + b + ")" },
			}, Options{Workers: int(seed % 12), Queue: 1})
			if err != nil || actual != expected {
				t.Fatalf("seed %d: %s, %v; expected %s", seed, actual, err, expected)
			}
		})
	}
}

func TestTasksAreEvenWithoutOverflow(t *testing.T) {
	const items, tasks = math.MaxInt, 1000
	for _, a := range []Assignment{Contiguous, Interleaved} {
		total, last := 0, 0
		for i := range tasks {
			task := a.newTask(i, tasks, items)
			if extra := task.Len - items/tasks; extra != 0 && extra != 1 {
				t.Fatalf("%+v is unbalanced", task)
			}
			total, last = total+task.Len, max(last, task.First+(task.Len-1)*task.Step)
		}
		if total != items || last != items-1 {
			t.Errorf("assignment %d: %d items up to index %d, expected %d", a, total, last, items)
		}
	}
}

// The first task blocks one goroutine. The other runs all remaining steps, except the
// three merges that depend on the first task.
func TestPipelineAndTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, actual, err := Run(t.Context(), Job[int, int]{
			Items: 8,
			Map: func(_ context.Context, t Task) (int, error) {
				if t.Index == 0 {
					time.Sleep(time.Hour)
				}
				return 0, nil
			},
			Reduce: func(context.Context, int) (int, error) { time.Sleep(time.Minute); return 0, nil },
			Merge:  func(int, int) int { time.Sleep(time.Second); return 0 },
		}, Options{Workers: 2, Queue: 1})
		expected := Times{Map: time.Hour, Reduce: 8 * time.Minute, Merge: 7 * time.Second, Elapsed: time.Hour + time.Minute + 3*time.Second}
		if err != nil || actual != expected {
			t.Errorf("Run took %+v, %v; expected %+v", actual, err, expected)
		}
	})
}

func TestWorkersBoundParallelism(t *testing.T) {
	for _, workers := range []int{1, 2, 8, 64} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := Fold(t.Context(), make([]int, 128), func(int) (int, error) { time.Sleep(time.Second); return 0, nil },
				addInts, Options{Workers: workers, Queue: 1})
			if actual, expected := time.Since(start), 128*time.Second/time.Duration(workers); err != nil || actual != expected {
				t.Errorf("%d workers took %v, %v; expected %v", workers, actual, err, expected)
			}
		})
	}
}

// A random call of Map, Reduce or Merge fails, panics or cancels the context.
func TestFirstFailureEndsJob(t *testing.T) {
	for seed := range uint64(600) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			opts := newRandomOptions(rng)
			failingCall := 1 + rng.IntN(3*opts.Tasks-1)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			var calls, running atomic.Int32
			var failedAt atomic.Int64
			call := func(canReturn bool) (int, error) {
				running.Add(1)
				defer running.Add(-1)
				n := int(calls.Add(1))
				if at := failedAt.Load(); at != 0 && time.Now().UnixNano() > at {
					t.Errorf("seed %d: call %d began after the failure", seed, n)
				}
				sleepRandomly(seed, n)
				if at := failedAt.Load(); at != 0 && time.Now().UnixNano() > at {
					return 1, errors.New("a later failure")
				}
				if n != failingCall {
					return 1, nil
				}
				failedAt.Store(time.Now().UnixNano())
				switch {
				case seed%3 == 0:
					cancel(errInjected)
					return 1, nil
				case seed%3 == 1 && canReturn:
					return 1, errInjected
				}
				panic(errInjected)
			}
			actual, _, err := Run(ctx, Job[int, int]{
				Items:  100,
				Map:    func(context.Context, Task) (int, error) { return call(true) },
				Reduce: func(context.Context, int) (int, error) { return call(true) },
				Merge:  func(int, int) int { n, _ := call(false); return n },
			}, opts)
			if actual != 0 || !errors.Is(err, errInjected) || running.Load() != 0 {
				t.Fatalf("seed %d: Run = %d, %v with %d calls running; expected 0, %v", seed, actual, err, running.Load(), errInjected)
			}
		})
	}
}

func TestFoldStopsBetweenItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		calls := 0
		_, err := Fold(ctx, make([]int, 100), func(int) (int, error) { calls++; time.Sleep(time.Second); return 0, nil },
			addInts, Options{Tasks: 1})
		if !errors.Is(err, context.DeadlineExceeded) || calls != 3 {
			t.Errorf("Fold: %v after %d items, expected the deadline after 3", err, calls)
		}
	})
}

func TestCancelledJobCallsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, n := range []int{0, 10} {
		_, err := Fold(ctx, make([]int, n), func(int) (int, error) { t.Error("an item was mapped"); return 0, nil }, addInts, Options{})
		expectError(t, "Fold", err, context.Canceled)
	}
}

func TestInvalidJobIsRejected(t *testing.T) {
	mapTask := func(context.Context, Task) (string, error) { return "", nil }
	for name, job := range map[string]Job[string, int]{
		"negative Items": {Items: -1, Map: mapTask, Merge: addInts},
		"nil Merge":      {Map: mapTask},
		"nil Reduce":     {Map: mapTask, Merge: addInts},
	} {
		_, _, err := Run(t.Context(), job, Options{})
		expectError(t, name, err, ErrInvalidJob)
	}
}
