package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// ErrInvalidJob is returned by [Run] for a [Job] with a missing or invalid field.
var ErrInvalidJob = errors.New("pool: invalid job")

// A Job computes an R from items that it identifies by index. Its functions are called
// concurrently.
type Job[M, R any] struct {
	// Items is the number of items.
	Items int
	// Map is called once for each task.
	Map func(ctx context.Context, t Task) (M, error)
	// Reduce converts the result of one Map call into that task's result. It starts as soon
	// as that call returns. It may be nil if M and R are the same type.
	Reduce func(ctx context.Context, mapped M) (R, error)
	// Merge combines the results of two adjacent ranges of tasks, where a precedes b. It
	// must be associative, but need not be commutative. Each result is merged only once, so
	// Merge may modify and return either argument.
	Merge func(a, b R) R
}

// Options configure how a job is split and run. A value below 1 selects the default.
// Workers and Queue never affect the result.
type Options struct {
	Workers    int // goroutines; by default GOMAXPROCS
	Tasks      int // by default 1,024; never more than there are items
	Queue      int // capacity of the task queue; by default 1,024
	Assignment Assignment
}

// defaultTaskCount balances the load on hundreds of cores. It is independent of the core
// count, so that results are the same on every machine.
const defaultTaskCount = 1024

// Times holds the duration of each step of a job. Map, Reduce and Merge are sums over
// goroutines, and so may exceed Elapsed.
type Times struct {
	Map, Reduce, Merge time.Duration
	Elapsed            time.Duration
}

// Run runs job and returns the merge of all its tasks' results: for a job of no
// items, the zero R.
//
// After the first error or panic, or once ctx is done, it starts no further call of the
// job's functions, waits for the running calls, and returns the zero R with that error,
// a [*PanicError], or the cause of ctx.
func Run[M, R any](ctx context.Context, job Job[M, R], opts Options) (result R, _ Times, _ error) {
	if job.Reduce == nil {
		job.Reduce, _ = any(returnUnchanged[M]).(func(context.Context, M) (R, error))
	}
	if err := job.validate(); err != nil {
		return result, Times{}, err
	}
	if job.Items == 0 {
		return result, Times{}, context.Cause(ctx)
	}

	start := time.Now()
	taskCount := min(getPositiveOrDefault(opts.Tasks, defaultTaskCount), job.Items)
	workers, queue := getPositiveOrDefault(opts.Workers, runtime.GOMAXPROCS(0)), getPositiveOrDefault(opts.Queue, defaultQueueCapacity)
	r := &jobRun[M, R]{job: job, results: newMergeTree[R](taskCount)}
	p := New(ctx, min(workers, taskCount), min(queue, taskCount))
	for i := range taskCount {
		t := opts.Assignment.newTask(i, taskCount, job.Items)
		if p.Submit(func(ctx context.Context) error { return r.runTask(ctx, t) }) != nil {
			break // Close returns the same error
		}
	}
	err := p.Close()
	if err == nil {
		result = r.results.root
	}
	return result, Times{r.mapTime.getTotal(), r.reduceTime.getTotal(), r.mergeTime.getTotal(), time.Since(start)}, err
}

func returnUnchanged[M any](_ context.Context, mapped M) (M, error) { return mapped, nil }

func (j *Job[M, R]) validate() error {
	switch {
	case j.Items < 0:
		return fmt.Errorf("%w: Items is %d, expected a value >= 0", ErrInvalidJob, j.Items)
	case j.Map == nil || j.Merge == nil:
		return fmt.Errorf("%w: Map or Merge is nil", ErrInvalidJob)
	case j.Reduce == nil:
		return fmt.Errorf("%w: Reduce is nil, but the result type of Map is not the parameter type of Merge", ErrInvalidJob)
	}
	return nil
}

// A jobRun is the state shared by the tasks of one call of Run.
type jobRun[M, R any] struct {
	job                            Job[M, R]
	results                        *mergeTree[R]
	mapTime, reduceTime, mergeTime durationCounter
}

// runTask runs the map, reduce and merge steps of t on one goroutine, which keeps the
// data in its CPU cache and never blocks on the queue.
func (r *jobRun[M, R]) runTask(ctx context.Context, t Task) error {
	mapped, err := runStep(ctx, &r.mapTime, func() (M, error) { return r.job.Map(ctx, t) })
	if err != nil {
		return fmt.Errorf("map of task %d: %w", t.Index, err)
	}
	result, err := runStep(ctx, &r.reduceTime, func() (R, error) { return r.job.Reduce(ctx, mapped) })
	if err != nil {
		return fmt.Errorf("reduce of task %d: %w", t.Index, err)
	}
	return r.results.addResult(t.Index, result, func(a, b R) (R, error) {
		return runStep(ctx, &r.mergeTime, func() (R, error) { return r.job.Merge(a, b), nil })
	})
}

// runStep calls f and adds its duration to counter, unless ctx is done.
func runStep[T any](ctx context.Context, counter *durationCounter, f func() (T, error)) (zero T, _ error) {
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	defer counter.addSince(time.Now())
	return f()
}

// A durationCounter sums durations. It is safe for concurrent use.
type durationCounter struct{ nanos atomic.Int64 }

func (c *durationCounter) addSince(start time.Time) { c.nanos.Add(int64(time.Since(start))) }

func (c *durationCounter) getTotal() time.Duration { return time.Duration(c.nanos.Load()) }
