package executor

import (
	"context"
	"errors"
	"slices"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
)

// Reduce merges and reduces task.Inputs into one file.
func (r *Runner) Reduce(ctx context.Context, attempt Attempt, task Reduce) (taskresult.Result, error) {
	return r.runWithInputs(ctx, attempt, task.Inputs, task.Verify, func(e *execution) error {
		return e.writeResults(false, func(printer *output.Printer) error { return e.reduceInputs(task.Inputs, task.Keys, printer) })
	})
}

// runWithInputs is runAttempt for a task that reads inputs, and the side inputs of its step.
// It verifies them after a failure and, with verifiesFirst, before it calls run.
func (r *Runner) runWithInputs(ctx context.Context, attempt Attempt, inputs []Input, verifiesFirst bool, run func(*execution) error) (taskresult.Result, error) {
	verifyInputs := func(e *execution) error { return e.verifyInputs(slices.Concat(inputs, attempt.Step.listInputs())) }
	if verifiesFirst {
		if _, err := r.runAttempt(ctx, attempt, verifyInputs); err != nil {
			return taskresult.Result{}, err
		}
	}
	result, err := r.runAttempt(ctx, attempt, func(e *execution) (err error) {
		if attempt.Step != nil {
			if e.programAttempt.Env, err = e.buildEnvironment(attempt.Step); err != nil {
				return err
			}
		}
		return run(e)
	})
	if err != nil && ctx.Err() == nil {
		// Corrupt input can be the cause of any other error.
		if _, verifyErr := r.runAttempt(ctx, attempt, verifyInputs); errors.As(verifyErr, new(*CorruptInputError)) {
			err = verifyErr
		}
	}
	return result, err
}

// verifyInputs reads all inputs, so that one report can name every corrupt one.
func (e *execution) verifyInputs(inputs []Input) error {
	var corruption CorruptInputError
	for _, in := range inputs {
		err := in.getSegment().VerifyFrom(kvfile.Source{Disk: e.Disk, Tracker: e.Progress})
		if errors.Is(err, kvfile.ErrCorrupt) {
			if corruption.Maps = append(corruption.Maps, in.Map); corruption.Err == nil {
				corruption.Err = err
			}
		} else if err != nil {
			return err
		}
	}
	if corruption.Err != nil {
		return &corruption
	}
	return nil
}

func (e *execution) reduceInputs(inputs []Input, keys kvfile.KeyRange, printer *output.Printer) error {
	if len(inputs) == 0 {
		return nil
	}
	reduce := func(groups program.Groups) error {
		groups.Stream = shuffle.SelectKeyRange(groups.Stream, keys)
		return e.program.Reduce(e.programAttempt, groups, printer)
	}
	if e.Step != nil {
		return e.mergeStageInputs(e.Step.Stage, inputs, reduce)
	}
	pairs, err := e.collector.StartMerger(e.newShuffleTask("merges", 1, nil)).Merge(e.openPartition(e.program, inputs))
	if err != nil {
		return err
	}
	return reduce(program.Groups{Stream: pairs, IsMerged: true})
}

// openPartition returns the segments of inputs, which p is about to reduce.
func (e *execution) openPartition(p program.Program, inputs []Input) []kvfile.Segment {
	e.result.BytesIn += sumSizes(inputs)
	segments := listSegments(inputs)
	e.beginPartition(p, segments)
	return segments
}
