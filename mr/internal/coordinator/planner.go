package coordinator

// The planner turns the driver's calls into the stages of the engine. One run of an app's
// stage becomes a map for each input and a reduce; total order adds samples, and Only or
// Except a sort of the IDs. A batch of calls is planned as a whole, so the planner knows which
// datasets have one reader. Those are fused: their reduce runs within the reader's map.

import (
	"fmt"
	"slices"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

const (
	// minDatasetPartitions keeps a job with few result files parallel. The order of a dataset
	// depends on its partitions, so their number must not depend on the workers.
	minDatasetPartitions = 10
	// maxPartsPerTask bounds how many partitions or files of a dataset share a task to combine better.
	maxPartsPerTask = 5
)

// A dataset is the output of one run of a stage.
type dataset struct {
	fileGroup // has no writers if it is fused
	name      string
	producer  *stageRun

	readCount, fusibleReadCount int
}

// A stagePlanner plans the calls of one run of the driver, from its start.
type stagePlanner struct {
	plan       *plan
	dir        *workdir.Directory
	services   *taskServices
	restartJob func(reason error)

	datasets   map[string]*dataset // those that the driver can still name
	lastRun    *stageRun
	stageCount int
	batch      []*stage // planned by the current call of planCalls
	fileGroups []*fileGroup
}

func newStagePlanner(p *plan, dir *workdir.Directory, services *taskServices, restartJob func(error)) *stagePlanner {
	return &stagePlanner{plan: p, dir: dir, services: services, restartJob: restartJob, datasets: map[string]*dataset{}}
}

// planCalls returns the stages for a decision, in running order, and for each call its run or nil.
func (p *stagePlanner) planCalls(decision taskresult.Decision) (stages []*stage, runs []*stageRun, _ error) {
	p.batch, runs = nil, make([]*stageRun, len(decision.Calls))
	for index, call := range decision.Calls {
		if delete(p.datasets, call.DeletedDataset); call.Stage != "" {
			var err error
			if runs[index], err = p.resolveCall(call); err != nil {
				return nil, nil, err
			}
		}
	}
	if p.lastRun == nil {
		return nil, nil, fmt.Errorf("%w: it ran no stage", executor.ErrDriverCall)
	}
	if decision.IsFinal {
		clear(p.datasets)
	}
	hasResults := false
	for _, run := range runs {
		if run != nil {
			traits := p.getTraits(run)
			hasResults = decision.IsFinal && run == p.lastRun && (traits.Inputs[0].HasReduce || len(traits.Inputs) == 1)
			p.planRun(run, hasResults)
		}
	}
	if decision.IsFinal && !hasResults {
		p.planResultsFromDataset(p.lastRun)
	}
	for _, group := range p.fileGroups {
		group.mayGainReaders = false
	}
	for _, d := range p.datasets {
		d.mayGainReaders = true
	}
	p.lastRun.output.mayGainReaders = true // it may become the results
	return p.batch, runs, nil
}

func (p *stagePlanner) getTraits(run *stageRun) *program.StageTraits {
	return &p.plan.app.Stages[run.stageIndex]
}

// resolveCall returns the run of a call, with the present version of each dataset that it reads.
func (p *stagePlanner) resolveCall(call taskresult.DriverCall) (*stageRun, error) {
	run := &stageRun{number: 1, params: call.Params}
	run.stageIndex = slices.IndexFunc(p.plan.app.Stages, func(s program.StageTraits) bool { return s.Name == call.Stage })
	if run.stageIndex < 0 || slices.ContainsFunc(p.getTraits(run).ListDatasets(), func(name string) bool { return p.datasets[name] == nil }) {
		return nil, fmt.Errorf("%w: the stage %q does not exist, or lacks an input", executor.ErrDriverCall, call.Stage)
	}
	readDataset := func(name string, isFusible bool) *dataset {
		d := p.datasets[name]
		if d != nil {
			if d.readCount++; isFusible {
				d.fusibleReadCount++
			}
		}
		return d
	}
	traits := p.getTraits(run)
	for _, input := range traits.Inputs {
		run.inputs = append(run.inputs, readDataset(input.Dataset, input.AllowsFusion && !input.TotalOrder))
	}
	for _, name := range traits.SideInputs {
		run.sideInputs = append(run.sideInputs, readDataset(name, false))
	}
	run.selection, run.output = readDataset(traits.Selection, true), &dataset{name: traits.Output, producer: run}
	if p.lastRun != nil {
		run.number += p.lastRun.number
	}
	p.datasets[traits.Output], p.lastRun = run.output, run
	return run, nil
}

// planRun adds the stages of run. With isLast, it writes the job's results.
func (p *stagePlanner) planRun(run *stageRun, isLast bool) {
	traits, output := p.getTraits(run), run.output
	partitionCount := p.services.job.getPartitionCount(traits.Inputs[0].Traits)
	if partitionCount > 0 && !isLast {
		partitionCount = max(partitionCount, minDatasetPartitions)
	}
	var idIndex *fileGroup
	if run.selection != nil {
		idIndex = p.planIDIndex(run)
	}
	run.pipeline = pipeline{services: p.services, partitionCount: partitionCount}
	for index, input := range traits.Inputs {
		var source mapSource
		if d := run.inputs[index]; d != nil {
			source = p.newDatasetSource(d, input.HasCombineFunc)
		} else {
			source = p.plan.planFiles(p.services, p.dir, p.plan.fileInputs[stageInputID{run.stageIndex, index}], input.Traits)
		}
		if sample, _ := run.addInput(source, input.Traits, p.formatName(run, sampleStageName, index), p.formatName(run, mapStageName, index)); sample != nil {
			p.addStage(sample, run, index, nil)
		}
	}
	for index, mapping := range run.maps {
		selection := idIndex
		if run.inputs[index] != nil {
			selection = nil
		}
		p.addStage(mapping, run, index, selection)
		if run.counted = append(run.counted, mapping); partitionCount > 0 {
			mapping.output = p.newOutput(partitionCount)
		} else {
			p.setFinalOutput(mapping, output, isLast)
		}
	}
	isFused := output.readCount == 1 && output.fusibleReadCount == 1 && p.datasets[output.name] != output && traits.Inputs[0].AllowsFusion
	if partitionCount > 0 && !isFused {
		reduce := run.newReduce(p.formatName(run, reduceStageName, -1), isLast && traits.Inputs[0].ReducesByKey)
		p.linkShuffle(run, reduce)
		p.setFinalOutput(p.addStage(reduce, run, 0, nil), output, isLast)
		run.counted = append(run.counted, reduce)
	}
}

// planIDIndex adds the stage that sorts the record IDs of run's Only or Except.
func (p *stagePlanner) planIDIndex(run *stageRun) *fileGroup {
	s := p.newDatasetSource(run.selection, true).newMapStage(p.formatName(run, "sort IDs", -1), 1, new([]*stage))
	output := p.newOutput(1)
	output.hasBlocks = true
	p.addStage(s, run, executor.IDIndexer, nil).output = output
	return p.addFileGroup(&fileGroup{writers: []*stage{s}})
}

// planResultsFromDataset adds the stage that prints the dataset of run as the job's results.
func (p *stagePlanner) planResultsFromDataset(run *stageRun) {
	source := p.newDatasetSource(run.output, false)
	source.printsDataset = true
	s := source.newMapStage(p.formatName(run, "results", -1), 0, new([]*stage))
	p.setFinalOutput(p.addStage(s, &stageRun{stageIndex: run.stageIndex}, 0, nil), nil, true)
}

// formatName names a stage of run, such as "3 Rank map". inputIndex is -1 if it has no one input.
func (p *stagePlanner) formatName(run *stageRun, operation string, inputIndex int) string {
	traits := p.getTraits(run)
	name := fmt.Sprintf("%d %s %s", run.number, traits.Name, operation)
	if inputIndex >= 0 && len(traits.Inputs) > 1 {
		name += fmt.Sprintf(" #%d", inputIndex+1)
	}
	return name
}

// addStage adds s to the batch, with the code and the side inputs of an input of run.
func (p *stagePlanner) addStage(s *stage, run *stageRun, inputIndex int, idIndex *fileGroup) *stage {
	if inputIndex == executor.IDIndexer {
		run = &stageRun{stageIndex: run.stageIndex}
	}
	s.operation = &stepOperation{stageOperation: s.operation, run: run, inputIndex: inputIndex, idIndex: idIndex}
	if run.addSideInputReader(s); idIndex != nil {
		idIndex.readers = append(idIndex.readers, s)
	}
	s.restartJob, p.batch = p.restartJob, append(p.batch, s)
	return s
}

// setFinalOutput makes s write a part of d or, with isLast, the job's results.
func (p *stagePlanner) setFinalOutput(s *stage, d *dataset, isLast bool) {
	if isLast {
		s.output = resultOutput{p.dir}
		return
	}
	if s.output, s.writesDataset = p.newOutput(1), true; len(d.writers) == 0 {
		p.addFileGroup(&d.fileGroup)
	}
	d.writers = append(d.writers, s)
}

func (p *stagePlanner) newOutput(partitionCount int) partitionedOutput {
	p.stageCount++
	return partitionedOutput{dir: p.dir, partitionCount: partitionCount, packs: true, prefix: fmt.Sprintf("s%d-", p.stageCount)}
}

// linkShuffle records that consumer reads the output of the maps of run.
func (p *stagePlanner) linkShuffle(run *stageRun, consumer *stage) {
	for _, mapping := range run.maps {
		mapping.consumer = consumer
	}
	p.addFileGroup(&fileGroup{writers: run.maps, readers: []*stage{consumer}})
}
