package coordinator

import (
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/protocol"
)

func (d *dataset) isFused() bool { return len(d.writers) == 0 }

// getTaskCount returns how many tasks read d. If they combine, fewer write less.
func (d *dataset) getTaskCount(combines bool, workerCount int) int {
	partCount := 0
	if d.isFused() {
		partCount = d.producer.maps[0].output.getPartitionCount()
	}
	for _, s := range d.writers {
		partCount += len(s.plannedTasks) + len(s.feeders)*max(workerCount, minDatasetPartitions)
	}
	if combines {
		return min(partCount, max(workerCount, partCount/maxPartsPerTask))
	}
	return partCount
}

// listInputs returns the files of the complete group, in order.
func (g *fileGroup) listInputs() (inputs []executor.Input) {
	for _, s := range g.writers {
		for _, commit := range s.listCommits() {
			for _, file := range commit.Files {
				inputs = append(inputs, s.describeFile(commit, file, executor.NoMap))
			}
		}
	}
	return inputs
}

// A datasetSource is the [mapSource] whose tasks each read a part of a dataset.
type datasetSource struct {
	planner       *stagePlanner
	parts         datasetParts
	printsDataset bool // its map writes the dataset as the job's results
}

func (p *stagePlanner) newDatasetSource(d *dataset, combines bool) *datasetSource {
	return &datasetSource{planner: p, parts: datasetParts{dataset: d, taskCount: d.getTaskCount(combines, p.plan.workerCount)}}
}

func (source *datasetSource) newMapStage(name string, partitionCount int, samples *[]*stage) *stage {
	p, d, taskCount := source.planner, source.parts.dataset, source.parts.taskCount
	operation := &datasetMapOperation{source.parts, executor.Map{Reduces: partitionCount, PrintsDataset: source.printsDataset}, samples}
	s := &stage{name: name, operation: operation}
	if d.readers = append(d.readers, s); d.isFused() {
		producer := d.producer
		s.name = p.formatName(producer, reduceStageName, -1) + " + " + name
		s.shuffle, producer.fusedInto = producer.newShuffle(taskCount), s
		operation.shuffle, s.shuffle.isFused = s.shuffle, true
		p.linkShuffle(producer, s)
		producer.addSideInputReader(s)
	}
	s.addTasks(taskCount, p.services)
	return s
}

func (source *datasetSource) newSampleStage(name string, partitionCount int) *stage {
	s := &stage{name: name, operation: &datasetSampleOperation{source.parts, partitionCount}, output: partitionedOutput{dir: source.planner.dir}, isAdvisory: true}
	s.addTasks(source.parts.taskCount, source.planner.services)
	return s
}

// datasetParts is the input of a stage whose tasks read consecutive parts of a dataset.
type datasetParts struct {
	dataset   *dataset
	taskCount int
	shuffle   *shuffleInput // if the dataset is fused

	// Set by prepare.
	inputs []executor.Input
	sizes  []int64 // by task
}

func (*datasetParts) getInputName(*task) string { return "" }
func (*datasetParts) countCommit(_, _ int)      {}

func (o *datasetParts) getInputSize(taskIndex int) int64 { return o.sizes[taskIndex] }

func (o *datasetParts) prepare() {
	if o.shuffle != nil {
		o.sizes = o.shuffle.computeInputSizes()
		return
	}
	o.inputs, o.sizes = o.dataset.listInputs(), make([]int64, o.taskCount)
	for taskIndex := range o.sizes {
		for _, in := range o.getStoredInputs(taskIndex) {
			o.sizes[taskIndex] += in.File.Bytes
		}
	}
}

func (o *datasetParts) getStoredInputs(taskIndex int) []executor.Input {
	return o.inputs[taskIndex*len(o.inputs)/o.taskCount : (taskIndex+1)*len(o.inputs)/o.taskCount]
}

func (o *datasetParts) describePart(a *attempt) *executor.DatasetPart {
	part := &executor.DatasetPart{Name: o.dataset.name}
	if o.shuffle == nil {
		part.Stored = o.getStoredInputs(a.task.index)
	} else {
		part.Producer, part.Partitions = o.dataset.producer.describeStep(0), o.shuffle.listInputs(a.task.index, a.mapOutputs)
	}
	return part
}

// datasetMapOperation applies a Map to each part of a dataset.
type datasetMapOperation struct {
	datasetParts
	template executor.Map
	samples  *[]*stage
}

func (o *datasetMapOperation) prepare() {
	o.datasetParts.prepare()
	o.template.Bounds = computeBounds(*o.samples, o.template.Reduces)
}

func (o *datasetMapOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	assignment.Map = new(o.template)
	assignment.Map.Dataset, assignment.Map.Verify = o.describePart(a), a.number > 1
}

// datasetSampleOperation collects keys from each part of a stored dataset.
type datasetSampleOperation struct {
	datasetParts
	partitionCount int
}

func (o *datasetSampleOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	assignment.Sample = &executor.Sample{Dataset: o.describePart(a), Keys: executor.GetKeysPerSample(o.taskCount, o.partitionCount, o.sizes[a.task.index])}
}

// stepOperation is an operation with the code and the settings of one run of an app's stage.
type stepOperation struct {
	stageOperation
	run        *stageRun
	inputIndex int
	idIndex    *fileGroup // nil unless the stage selects records

	// Set by prepare.
	step     *executor.Step
	idBlocks []executor.IDBlock
}

func (o *stepOperation) prepare() {
	o.stageOperation.prepare()
	if o.step = o.run.describeStep(o.inputIndex); o.idIndex != nil {
		inputs := o.idIndex.listInputs()
		for _, commit := range o.idIndex.writers[0].listCommits() {
			o.idBlocks = append(o.idBlocks, executor.DescribeIDBlocks(inputs[len(o.idBlocks):], commit.Keys)...)
		}
	}
}

func (o *stepOperation) describeTask(a *attempt, assignment *protocol.Assignment) {
	o.stageOperation.describeTask(a, assignment)
	if assignment.Step = o.step; o.idIndex != nil {
		assignment.Map.Selection = executor.NewSelection(o.idBlocks, assignment.Map.Split)
	}
}

// describeStep requires that the side inputs of r are complete.
func (r *stageRun) describeStep(inputIndex int) *executor.Step {
	step := &executor.Step{Stage: r.stageIndex, Input: inputIndex, Params: r.params}
	for _, d := range r.sideInputs {
		step.SideInputs = append(step.SideInputs, d.listInputs())
	}
	return step
}

func (r *stageRun) addSideInputReader(s *stage) {
	for _, d := range r.sideInputs {
		d.readers = append(d.readers, s)
	}
}
