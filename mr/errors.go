package mr

import (
	"errors"
	"fmt"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/internal/worker"
)

// Errors to test for with [errors.Is].
var (
	// ErrUsage marks an invalid Job, Worker or App, rather than a job that failed.
	ErrUsage = errors.New("invalid usage")
	// ErrJobFailed, from Work, means that the coordinator has ended the job
	// without results, and has reported the cause to its own user.
	ErrJobFailed = worker.ErrJobFailed
	// ErrStuck, from Work, means that an attempt was cancelled but the app's code does
	// not return. The job continues: the process should exit and be replaced.
	ErrStuck = worker.ErrStuck
	// ErrOwnershipLost means that the output directory was removed, renamed or taken
	// over by another job. The job has changed nothing in it since.
	ErrOwnershipLost = workdir.ErrOwnershipLost
	// ErrForeignFile means that the output directory holds a _SUCCESS or _SKIPPED
	// that no job wrote. Job.Overwrite does not replace it.
	ErrForeignFile = manifest.ErrForeignFile
)

// A usageError matches [ErrUsage], without changing its message.
type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, ErrUsage} }

func checkNonNegative[T ~int | ~int64](field string, value T) error {
	if value < 0 {
		return usageError{fmt.Errorf("%s is %v, expected a value >= 0", field, value)}
	}
	return nil
}
