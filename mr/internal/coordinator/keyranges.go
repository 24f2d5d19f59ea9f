package coordinator

// A partition that is much larger than a worker's share is reduced by several tasks, each for a
// range of keys. Task Y keeps the first range of partition Y, and the others are added after
// the planned tasks. Their results are concatenated, so the files are the same either way.
//
// The bounds come from checkpoints in the map output, which a map that runs again may
// change. So they are journaled, as the commit of a task of no stage.

import (
	"bytes"
	"cmp"
	"slices"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/taskresult"
)

const (
	// minKeyRangeSize, times the number of partitions, is worth a task and a copy of its results.
	minKeyRangeSize = 16 << 10
	// Checkpoints are journaled, so these bound their number in a file and in a stage.
	maxFileCheckpoints  = 32
	maxStageCheckpoints = 1 << 19
)

// A partitionRange is the input of one task of a reduce stage.
type partitionRange struct {
	partition int
	kvfile.KeyRange
	isDivided bool
}

// allowKeyRanges lets the reduce stage s, which writes results, divide its large partitions.
func (s *stage) allowKeyRanges(reducesByKey bool) {
	j, shuffle := s.shuffle.job, s.shuffle
	if !reducesByKey || j.Compress != "" || shuffle.taskCount > maxUnpackedPartitions { // compressed bytes would differ
		return
	}
	shuffle.mayDivide = true
	for _, producer := range shuffle.producers {
		fileCount := shuffle.taskCount * (len(producer.plannedTasks) + len(producer.feeders)*maxMapTasks/8)
		producer.checkpointCount = min(maxFileCheckpoints, maxStageCheckpoints/max(fileCount, 1))
	}
}

func formatBoundsName(s *stage) string { return s.name + " bounds" }

// restoreKeyRanges divides the partitions of s as an earlier run did, if that has started s.
func (r *recovery) restoreKeyRanges(s *stage) {
	if records := r.commitsByStage[formatBoundsName(s)]; len(records) > 0 {
		s.dividePartitions(records[len(records)-1].Files)
	} else if s.shuffle != nil && r.hasCommits(s.name) {
		s.shuffle.mayDivide = false
	}
}

// chooseKeyRanges divides the large partitions of s, whose maps are complete.
func (s *stage) chooseKeyRanges() error {
	shuffle := s.shuffle
	if shuffle == nil || !shuffle.mayDivide {
		return nil
	}
	sizes, outputs := shuffle.computeInputSizes(), shuffle.listOutputs()
	var totalSize int64
	for _, size := range sizes {
		totalSize += size
	}
	share := totalSize/int64(shuffle.job.Workers) + 1
	record := &taskresult.Commit{Phase: formatBoundsName(s)}
	for partition, size := range sizes {
		if rangeCount := min((size+share/2)/share, size/int64(minKeyRangeSize*len(sizes))); rangeCount > 1 {
			record.Files = append(record.Files, taskresult.File{Partition: partition, Checkpoints: chooseBounds(outputs, partition, int(rangeCount))})
		}
	}
	if err := s.plannedTasks[0].store.recordCommit(record); err != nil {
		return newDiskError("starting the stage "+s.name, err)
	}
	s.dividePartitions(record.Files)
	return nil
}

// chooseBounds returns at most rangeCount-1 ascending checkpoints that divide a partition evenly.
func chooseBounds(outputs mapOutputs, partition, rangeCount int) (bounds []kvfile.Checkpoint) {
	type weightedKey struct {
		key  []byte
		size int64 // of the bytes of its file around it
	}
	var keys []weightedKey
	var totalSize int64
	for _, file := range outputs.iterateFiles(partition) {
		for _, checkpoint := range file.Checkpoints {
			keys = append(keys, weightedKey{checkpoint.Key, file.Bytes / int64(len(file.Checkpoints))})
			totalSize += keys[len(keys)-1].size
		}
	}
	slices.SortFunc(keys, func(a, b weightedKey) int { return bytes.Compare(a.key, b.key) })
	var precedingSize int64
	var previous []byte
	for _, k := range keys {
		if len(bounds) < rangeCount-1 && precedingSize+k.size > totalSize/int64(rangeCount)*int64(len(bounds)+1) && bytes.Compare(k.key, previous) > 0 {
			bounds, previous = append(bounds, kvfile.Checkpoint{Key: k.key}), k.key
		}
		precedingSize += k.size
	}
	return bounds
}

// dividePartitions adds a task for each checkpoint of divided, whose key starts a range of that partition.
func (s *stage) dividePartitions(divided []taskresult.File) {
	shuffle, services := s.shuffle, s.plannedTasks[0].taskServices
	shuffle.mayDivide, shuffle.ranges = false, make([]partitionRange, shuffle.taskCount)
	for partition := range shuffle.ranges {
		shuffle.ranges[partition].partition = partition
	}
	for _, file := range divided {
		previous := file.Partition
		for _, bound := range file.Checkpoints {
			shuffle.ranges[previous].End, shuffle.ranges[previous].isDivided = bound.Key, true
			previous, shuffle.ranges = len(shuffle.ranges), append(shuffle.ranges, partitionRange{file.Partition, kvfile.KeyRange{Start: bound.Key}, true})
			s.addTasks(1, services)
			services.observer.recordNewTask(s.tasks[previous])
		}
	}
	s.tasks = slices.Clone(s.plannedTasks)
	slices.SortStableFunc(s.tasks, func(a, b *task) int {
		return cmp.Compare(shuffle.ranges[a.index].partition, shuffle.ranges[b.index].partition)
	})
}

// getRange returns what a task reads, if it reads one partition.
func (s *shuffleInput) getRange(taskIndex int) partitionRange {
	if s.ranges == nil {
		return partitionRange{partition: taskIndex}
	}
	return s.ranges[taskIndex]
}
