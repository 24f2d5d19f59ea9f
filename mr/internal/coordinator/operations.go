package coordinator

import (
	"fmt"
	"slices"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// The names of the stages. The journal stores them.
const (
	sampleStageName = "sample"
	mapStageName    = "map"
	reduceStageName = "reduce"
)

// splitList is the input of a stage whose planned task i reads split i, and whose other
// tasks read chunks.
type splitList []input.Split

func (l splitList) getInputName(t *task) string {
	if t.chunk == nil {
		return l[t.index].String()
	}
	if name := t.chunkName.Load(); name != nil {
		return *name
	}
	return t.chunk.feeder.source.GetName()
}

func (l splitList) getSplit(a *attempt) input.Split {
	if a.task.chunk != nil {
		return a.chunkSplit
	}
	split := l[a.task.index]
	if a.rowStart != 0 {
		split = slices.Clone(split)
		split[0].RowStart = a.rowStart
	}
	return split
}

func (l splitList) getInputSize(taskIndex int) int64 { return l[taskIndex].GetSize() }

// sampleOperation collects keys from each split, to choose key ranges for total order.
type sampleOperation struct {
	splitList
	partitionCount int
}

func (sampleOperation) prepare()             {}
func (sampleOperation) countCommit(_, _ int) {}

func (o sampleOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	taskCount := len(o.splitList)
	if a.task.chunk != nil {
		taskCount = a.task.index + 1 // the final count is unknown
	}
	split := o.getSplit(a)
	assignment.Sample = &executor.Sample{Split: split, Keys: executor.GetKeysPerSample(taskCount, o.partitionCount, split.GetSize())}
}

// mapOperation applies the app's Map to each split.
type mapOperation struct {
	splitList
	partitionCount int
	skipLimit      int
	inputs         *inputTracker
	samples        *[]*stage // none unless partitions are key ranges

	// Set by prepare.
	firstMappers []int // by task; see [executor.Map.FirstMapper]
	rangeCount   int   // in all planned splits
	bounds       [][]byte
}

func (o *mapOperation) prepare() {
	for _, split := range o.splitList {
		o.firstMappers = append(o.firstMappers, o.rangeCount)
		o.rangeCount += len(split)
	}
	o.bounds = computeBounds(*o.samples, o.partitionCount)
}

// computeBounds returns the key ranges for the complete samples, or nil if there are none.
func computeBounds(samples []*stage, partitionCount int) [][]byte {
	var keys []taskresult.Key
	for _, s := range samples {
		for _, commit := range s.listCommits() {
			keys = append(keys, commit.Keys...)
		}
	}
	return executor.ComputeBounds(keys, partitionCount)
}

func (o *mapOperation) countCommit(taskIndex, delta int) {
	if taskIndex < len(o.splitList) { // a source is verified as it is read
		o.inputs.countCommit(taskIndex, delta)
	}
}

func (o *mapOperation) getFirstMapper(t *task) int {
	if t.chunk != nil {
		return o.rangeCount + (t.index-len(o.splitList))*input.MaxChunkRanges
	}
	return o.firstMappers[t.index]
}

func (o *mapOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	assignment.Map = &executor.Map{
		Split: o.getSplit(a), FirstMapper: o.getFirstMapper(a.task),
		Reduces: o.partitionCount, Bounds: o.bounds, SkipBad: o.skipLimit,
	}
}

// findMapCommits returns the latest commit of each map task in history, by index.
func findMapCommits(history *workdir.History) map[int]*taskresult.Commit {
	commits := map[int]*taskresult.Commit{}
	for _, commit := range history.Commits {
		if commit.Phase == mapStageName {
			commits[commit.Task] = commit
		}
	}
	return commits
}

// reduceOperation merges each partition of an earlier stage and applies the app's Reduce.
type reduceOperation struct {
	shuffle        *shuffleInput
	partitionSizes []int64 // set by prepare
}

// newReduceStage returns a stage without an output.
func newReduceStage(name string, shuffle *shuffleInput, services *taskServices) *stage {
	s := &stage{name: name, operation: &reduceOperation{shuffle: shuffle}, shuffle: shuffle}
	s.addTasks(shuffle.taskCount, services)
	return s
}

func (o *reduceOperation) prepare() { o.partitionSizes = o.shuffle.computeInputSizes() }

func (o *reduceOperation) getInputName(t *task) string {
	if r := o.shuffle.getRange(t.index); r.isDivided {
		return fmt.Sprintf("a key range of partition %d", r.partition)
	}
	return ""
}

func (o *reduceOperation) getInputSize(taskIndex int) int64 { return o.partitionSizes[taskIndex] }
func (*reduceOperation) countCommit(_, _ int)               {}

func (o *reduceOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	assignment.Reduce = &executor.Reduce{Inputs: o.shuffle.listInputs(a.task.index, a.mapOutputs)[0], Keys: o.shuffle.getRange(a.task.index).KeyRange, Verify: a.number > 1}
}
