package coordinator

// Map output is checksummed but not synced, so it can be lost after its commit. The
// reduce that detects this makes the map run again. A nondeterministic app then writes
// other output, and the results must not mix the two versions. So each reduce's commit
// records a digest of the map outputs that it read, and before its stage ends every reduce
// whose digest is outdated runs again.

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
)

// MaxOutputLosses is how often the output of one map may be corrupt before the job fails.
const MaxOutputLosses = 8

// mapOutputs is one version of the output of every task of a stage, in input order.
// A map index is a position in it.
type mapOutputs []*taskresult.Commit

// iterateFiles yields the index of each map that has pairs for partition, and their file.
func (outputs mapOutputs) iterateFiles(partition int) iter.Seq2[int, taskresult.File] {
	return func(yield func(int, taskresult.File) bool) {
		for mapIndex, commit := range outputs {
			i, found := slices.BinarySearchFunc(commit.Files, partition, func(file taskresult.File, partition int) int { return cmp.Compare(file.Partition, partition) })
			if found && !yield(mapIndex, commit.Files[i]) {
				return
			}
		}
	}
}

// A shuffleInput is the input of a stage whose tasks divide the partitions of producers
// among them, in order. Usually task Y reads partition Y.
type shuffleInput struct {
	job       *job
	producers []*stage // one for each input of a stage of the app
	taskCount int
	isFused   bool // the tasks are also maps, which may have to run again

	mayDivide bool             // its partitions are yet to be divided; see keyranges.go
	ranges    []partitionRange // by task, once they are

	hasLostOutput atomic.Bool // some committed output of a producer had to be recomputed

	mu       sync.Mutex
	retained *attempt // the committed one whose inputs are kept, so that a later run can verify it
}

// listOutputs returns the latest output of the tasks of all producers.
func (s *shuffleInput) listOutputs() (outputs mapOutputs) {
	for _, producer := range s.producers {
		outputs = append(outputs, producer.listCommits()...)
	}
	return outputs
}

// findMap returns the task with mapIndex, and the index of its stage in producers.
func (s *shuffleInput) findMap(mapIndex int) (_ *task, side int) {
	for ; mapIndex >= len(s.producers[side].tasks); side++ {
		mapIndex -= len(s.producers[side].tasks)
	}
	return s.producers[side].tasks[mapIndex], side
}

// getPartitions returns the range of the partitions that a task reads.
func (s *shuffleInput) getPartitions(taskIndex int) (first, end int) {
	if s.ranges != nil {
		return s.ranges[taskIndex].partition, s.ranges[taskIndex].partition + 1
	}
	count := s.producers[0].output.getPartitionCount()
	return taskIndex * count / s.taskCount, (taskIndex + 1) * count / s.taskCount
}

// computeInputSizes returns the bytes that each task reads.
func (s *shuffleInput) computeInputSizes() []int64 {
	partitionSizes, sizes := make([]int64, s.producers[0].output.getPartitionCount()), make([]int64, max(s.taskCount, len(s.ranges)))
	outputs := s.listOutputs()
	for _, commit := range outputs {
		for _, file := range commit.Files {
			partitionSizes[file.Partition] += file.Bytes
		}
	}
	for taskIndex := range sizes {
		if s.getRange(taskIndex).isDivided {
			for _, in := range s.listInputs(taskIndex, outputs)[0] {
				sizes[taskIndex] += in.File.Bytes
			}
			continue
		}
		first, end := s.getPartitions(taskIndex)
		for _, size := range partitionSizes[first:end] {
			sizes[taskIndex] += size
		}
	}
	return sizes
}

func (s *shuffleInput) computeInputDigest(taskIndex int, outputs mapOutputs) string {
	return digest.HashWrites(func(w io.Writer) {
		for partition, end := s.getPartitions(taskIndex); partition < end; partition++ {
			for mapIndex, file := range outputs.iterateFiles(partition) {
				binary.Write(w, binary.BigEndian, []int64{int64(mapIndex), file.Bytes, int64(file.CRC)})
			}
		}
	}).FormatShort()
}

// listInputs returns the files of each partition that a task reads.
func (s *shuffleInput) listInputs(taskIndex int, outputs mapOutputs) (partitions [][]executor.Input) {
	for partition, end := s.getPartitions(taskIndex); partition < end; partition++ {
		var inputs []executor.Input
		for mapIndex, file := range outputs.iterateFiles(partition) {
			t, side := s.findMap(mapIndex)
			in := t.stage.describeFile(outputs[mapIndex], file, mapIndex)
			if in.Side = side; s.getRange(taskIndex).isDivided {
				in = in.Narrow(file.Checkpoints, s.ranges[taskIndex].KeyRange)
			}
			inputs = append(inputs, in)
		}
		partitions = append(partitions, inputs)
	}
	return partitions
}

// filterRunnableTasks returns those of tasks whose input files all still exist.
func (s *shuffleInput) filterRunnableTasks(tasks []*task) []*task {
	outputs := s.listOutputs()
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool {
		return slices.ContainsFunc(slices.Concat(s.listInputs(t.index, outputs)...), func(input executor.Input) bool {
			_, err := os.Stat(input.Path)
			return err != nil && !fspath.IsURL(input.Path) // a remote file is packed, and so outlasts its readers
		})
	})
}

// releaseInputs removes the inputs of the committed attempt a or, if a is the better
// probe, those of the one retained so far. Once output has been lost, reduces may run
// again, so their inputs stay: recomputing those would make yet more reduces stale.
func (s *shuffleInput) releaseInputs(a *attempt) {
	s.mu.Lock()
	if s.retained == nil || compareAsProbes(a.task, s.retained.task) < 0 {
		s.retained, a = a, s.retained
	}
	s.mu.Unlock()
	if a == nil || s.isFused || s.getRange(a.task.index).isDivided {
		return
	}
	for mapIndex, file := range a.mapOutputs.iterateFiles(a.task.index) {
		if s.job.Keep || s.hasLostOutput.Load() {
			return
		}
		if t, _ := s.findMap(mapIndex); !a.mapOutputs[mapIndex].IsPacked() {
			t.stage.removeFile(a.mapOutputs[mapIndex], file)
		}
	}
}

// recoverInputs reopens the maps that failure names, unless the version that a read has
// already been replaced. If their own inputs may be gone, the job starts from scratch.
func (a *attempt) recoverInputs(failure *protocol.Failure) {
	s, outputs := a.task.stage, a.mapOutputs
	if s.restartJob != nil && (s.isComplete.Load() || slices.Contains(failure.CorruptMaps, executor.NoMap)) {
		s.restartJob(fmt.Errorf("%w, because data of an earlier stage is lost: %s", errRestart, failure.Message))
		return
	}
	a.task.job.logf("%v must wait for maps to run again: %s", a.task, failure.Message)
	s.shuffle.hasLostOutput.Store(true)
	for _, mapIndex := range failure.CorruptMaps {
		if t, _ := s.shuffle.findMap(mapIndex); t.reopen(outputs[mapIndex]) > MaxOutputLosses {
			t.job.stop(fmt.Errorf("the output of %v was corrupt %d times, most recently: %s; %w", t, MaxOutputLosses+1, failure.Message, ErrUnreliableDisk))
		}
	}
}

// redoStaleTasks reopens the tasks of s that read a replaced map output, and reports whether
// there was one. All tasks must be done.
func (s *stage) redoStaleTasks() bool {
	if s.shuffle == nil {
		return false
	}
	outputs := s.shuffle.listOutputs()
	isCurrent := func(t *task) bool {
		return t.commit.Load().InputDigest == s.shuffle.computeInputDigest(t.index, outputs)
	}
	staleTasks := slices.DeleteFunc(slices.Clone(s.tasks), isCurrent)
	if len(staleTasks) == 0 {
		return false
	}
	s.shuffle.job.logf("a map that ran again gave other output, so the app is not deterministic; reduces that must run again: %d", len(staleTasks))
	s.shuffle.hasLostOutput.Store(true)
	for _, t := range staleTasks {
		t.reopen(t.commit.Load())
	}
	return true
}
