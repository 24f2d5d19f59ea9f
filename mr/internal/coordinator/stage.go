package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// A stage is a set of tasks that perform one operation. Code outside operations.go and
// plan.go uses only its fields and interfaces, and never tests which stage it is.
type stage struct {
	name      string  // unique in the job; the journal and the status page show it
	tasks     []*task // in input order; while the stage runs, without those that feeders are adding
	operation stageOperation
	output    stageOutput

	plannedTasks []*task   // those that exist from the start, by index
	feeders      []*feeder // each adds the tasks of one sequential source

	// shuffle is set if the tasks read the partitions of an earlier stage.
	shuffle         *shuffleInput
	checkpointCount int // the most for each file of a task; see keyranges.go
	// isAdvisory means that the output affects only the balance of later stages, so its
	// counters and skipped lines do not count, and reused commits are not verified.
	isAdvisory bool
	isComplete atomic.Bool // it has run to its end, in this run of the job

	queue *stageQueue // guarded by the scheduler's lock

	// These are set in an app of several stages.
	isDriver      bool
	writesDataset bool
	consumer      *stage             // that reduces its output
	restartJob    func(reason error) // see driver.go
}

// A stageOperation defines what the tasks of a stage read and compute.
type stageOperation interface {
	// prepare derives what the tasks need from earlier stages, which are complete.
	prepare()
	// getInputName names the input of a task for messages, or returns "".
	getInputName(t *task) string
	// getInputSize returns the bytes that a planned task reads. It is called after prepare.
	getInputSize(taskIndex int) int64
	// describeTask sets the part of assignment that is specific to the operation.
	describeTask(a *attempt, assignment *protocol.Assignment)
	// countCommit is called with +1 when a task is committed, and -1 when that is undone.
	countCommit(taskIndex, delta int)
}

// A stageOutput defines the files that the tasks of a stage write.
type stageOutput interface {
	// getPartitionCount returns into how many partitions each task divides its output.
	getPartitionCount() int
	// isResult reports whether the files are the job's results.
	isResult() bool
	// validateFiles checks that the files of a report are safe to act on.
	validateFiles(files []taskresult.File) error
	// commitFiles renames the files of an attempt to their committed names.
	commitFiles(a *attempt, files []taskresult.File) error
	// canRestore reports whether a later run may rely on the committed files of t.
	canRestore(t *task, files []taskresult.File) bool
}

// addTasks creates the count planned tasks, which are unscheduled.
func (s *stage) addTasks(count int, services *taskServices) {
	for range count {
		s.tasks = append(s.tasks, &task{taskServices: services, stage: s, index: len(s.tasks)})
	}
	s.plannedTasks = s.tasks
}

// prepareTasks readies the tasks for scheduling. All earlier stages must be complete.
func (s *stage) prepareTasks() error {
	if err := s.chooseKeyRanges(); err != nil {
		return err
	}
	s.operation.prepare()
	for _, t := range s.plannedTasks {
		t.inputSize = s.operation.getInputSize(t.index)
	}
	return nil
}

// listUnscheduledTasks returns them largest first, so that the stage does not end with
// a large one. No task may be running.
func (s *stage) listUnscheduledTasks() []*task {
	tasks := slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return t.state != unscheduled })
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(b.inputSize, a.inputSize) })
	return tasks
}

// listCommits returns the latest commit of each task, or nil for one that has none.
func (s *stage) listCommits() []*taskresult.Commit {
	commits := make([]*taskresult.Commit, len(s.tasks))
	for i, t := range s.tasks {
		commits[i] = t.commit.Load()
	}
	return commits
}

// validateReport checks that the indexes in the report of a are safe to act on.
func (s *stage) validateReport(a *attempt, report *protocol.Report) error {
	if report.Failure == nil {
		if report.Result.IsPacked() && s.output.isResult() {
			return errors.New("a packed result file")
		}
		return s.output.validateFiles(report.Result.Files)
	}
	indexes := report.Failure.CorruptMaps
	if report.Failure.Kind == protocol.CorruptMapOutput && (len(indexes) == 0 || slices.Min(indexes) < s.getMinMapIndex() || slices.Max(indexes) >= len(a.mapOutputs)) {
		return fmt.Errorf("corrupt maps %v, expected indexes in [0, %d)", indexes, len(a.mapOutputs))
	}
	return nil
}

func (s *stage) getMinMapIndex() int {
	if s.restartJob != nil {
		return executor.NoMap
	}
	return 0
}

// describeFile returns a file of a commit of s, whose output is partitioned, as the input of a task.
func (s *stage) describeFile(commit *taskresult.Commit, file taskresult.File, mapIndex int) executor.Input {
	output := s.output.(partitionedOutput)
	if commit.IsPacked() {
		file.Partition = taskresult.AllPartitions
	}
	return executor.Input{Map: mapIndex, Path: output.dir.GetMapOutputPath(output.prefix, commit.Task, file.Partition), Offset: file.Offset, File: file.Info}
}

// removeFile removes a stored file of a commit of s, whose output is partitioned.
func (s *stage) removeFile(commit *taskresult.Commit, file taskresult.File) {
	output := s.output.(partitionedOutput)
	output.dir.RemoveMapOutput(output.prefix, commit.Task, file.Partition)
}

// removeFiles removes the chunks that s has read, and its output unless that is results.
func (s *stage) removeFiles() {
	for _, f := range s.feeders {
		f.source.Close()
	}
	for _, commit := range s.listCommits() {
		if commit != nil && !s.output.isResult() {
			for _, file := range commit.ListStoredFiles() {
				s.removeFile(commit, file)
			}
		}
	}
}

// partitionedOutput is a file mr-X-Y for each nonempty partition Y of task X.
type partitionedOutput struct {
	dir            *workdir.Directory
	partitionCount int
	prefix         string // of X, which distinguishes the stages of an app that has several
	packs          bool   // a task writes one file, mr-X-all
	hasBlocks      bool   // its one partition is divided into any number of files
}

func (o partitionedOutput) getPartitionCount() int { return o.partitionCount }
func (partitionedOutput) isResult() bool           { return false }

// canRestore is true because the files are checked when they are read, as in any run.
func (partitionedOutput) canRestore(*task, []taskresult.File) bool { return true }

func (o partitionedOutput) validateFiles(files []taskresult.File) error {
	minPartition := 0
	for _, file := range files {
		if file.Partition < minPartition || file.Partition >= o.partitionCount && !o.hasBlocks {
			return fmt.Errorf("partition %d, expected an index in [%d, %d)", file.Partition, minPartition, o.partitionCount)
		}
		minPartition = file.Partition + 1
	}
	return nil
}

func (o partitionedOutput) commitFiles(a *attempt, files []taskresult.File) error {
	for _, file := range files {
		if err := o.dir.CommitMapOutput(a.id, o.prefix, a.task.index, file.Partition, file.Sum); err != nil {
			return err
		}
	}
	return nil
}
