package coordinator

// A worker verifies that a file does not change while it reads one range. That all
// ranges of a file come from one version is verified here, as soon as its last map
// is committed. From then on the file no longer matters to the job.

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/storage"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// A trackedInput is a file, and where its ranges are among the splits.
type trackedInput struct {
	file         input.File
	ranges       []rangeLocation
	pendingCount atomic.Int64 // of its ranges, those whose map is not committed
}

type rangeLocation struct{ taskIndex, rangeIndex int }

// trackInputs returns the files of each split.
func trackInputs(splits []input.Split) [][]*trackedInput {
	inputsByTask := make([][]*trackedInput, len(splits))
	var current *trackedInput
	for task, split := range splits {
		for index, fileRange := range split {
			if fileRange.Start == 0 {
				current = &trackedInput{file: fileRange.File}
			}
			current.ranges = append(current.ranges, rangeLocation{task, index})
			current.pendingCount.Add(1)
			inputsByTask[task] = append(inputsByTask[task], current)
		}
	}
	return inputsByTask
}

// verifyRanges compares the file with the checksums in the commits that getCommit returns.
func (in *trackedInput) verifyRanges(ctx context.Context, getCommit func(task int) *taskresult.Commit) error {
	var checksums []storage.RangeChecksum
	for _, location := range in.ranges {
		if commit := getCommit(location.taskIndex); commit != nil && location.rangeIndex < len(commit.Ranges) {
			checksums = append(checksums, commit.Ranges[location.rangeIndex])
		}
	}
	return input.VerifyRanges(ctx, disk.Disk{}, in.file, checksums)
}

// An inputTracker knows which input files the tasks of a stage have yet to read.
type inputTracker struct {
	job         *job
	reader      *stage
	splits      []input.Split
	filesByTask [][]*trackedInput
}

func newInputTracker(j *job, splits []input.Split, reader *stage) *inputTracker {
	return &inputTracker{job: j, reader: reader, splits: splits, filesByTask: trackInputs(splits)}
}

// countCommit subtracts delta from the pending ranges of a task's files, and verifies
// each file of several ranges that then has none.
func (tracker *inputTracker) countCommit(taskIndex, delta int) {
	getCommit := func(taskIndex int) *taskresult.Commit { return tracker.reader.plannedTasks[taskIndex].commit.Load() }
	for _, in := range tracker.filesByTask[taskIndex] {
		if in.pendingCount.Add(int64(-delta)) == 0 && len(in.ranges) > 1 {
			tracker.job.background.Go(func() {
				if err := in.verifyRanges(tracker.job.ctx, getCommit); err != nil {
					tracker.job.stop(err)
				}
			})
		}
	}
}

// listPendingFiles returns the files that some task has yet to read.
func (tracker *inputTracker) listPendingFiles() (files []input.File) {
	for task, inputs := range tracker.filesByTask {
		for _, in := range inputs {
			if in.ranges[0].taskIndex == task && in.pendingCount.Load() > 0 {
				files = append(files, in.file)
			}
		}
	}
	return files
}

// matchesInputs reports whether the commits of history were computed from the
// content that files have now. If only metadata differs, checksums decide.
func matchesInputs(ctx context.Context, history *workdir.History, j *job) bool {
	files := j.inputs
	switch {
	case history.Start == nil:
		return false
	case history.Start.Identity.Inputs == digestInputs(files):
		return true
	case history.Start.InputLayout != digestInputLayout(files), j.readsStream(), history.Start.InputPolicies != nil:
		return false
	}
	commits := findMapCommits(history)
	inputPlan := input.PlanInputs(files, history.Start.SplitPolicy, history.Start.SourcePolicy, j.Decoder)
	for task, inputs := range trackInputs(inputPlan.Splits) {
		for _, in := range inputs {
			if in.ranges[0].taskIndex == task && in.verifyRanges(ctx, func(task int) *taskresult.Commit { return commits[task] }) != nil {
				return false
			}
		}
	}
	return matchesChunks(ctx, inputPlan, commits)
}

func digestInputs(files []input.File) string {
	return digest.HashWrites(func(w io.Writer) {
		for _, f := range files {
			fmt.Fprintf(w, "%s\x00%s\x00%d %v %d\n", f.Name, f.Path, f.Size, f.Version, f.EdgeChecksum)
		}
	}).FormatShort()
}

// digestInputLayout is digestInputs without the metadata of the files.
func digestInputLayout(files []input.File) string {
	return digest.HashWrites(func(w io.Writer) {
		for _, f := range files {
			fmt.Fprintf(w, "%s\x00%s\x00%d %d %t\n", f.Name, f.Path, f.Size, f.EdgeChecksum, f.IsResult)
		}
	}).FormatShort()
}
