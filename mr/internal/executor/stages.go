package executor

import (
	"fmt"
	"maps"
	"slices"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/shuffle"
)

// mergeMemoryDivisor gives the part of the budget with which a stage's Reduce merges. It may
// run within the Map of a later stage, which has the rest.
const mergeMemoryDivisor = 4

// A Step selects the code and the settings of a task, in an app of several stages.
type Step struct {
	Stage, Input int               // indexes; Input is 0 for a reduce, or IDIndexer
	Params       map[string]string // those that the driver has set
	SideInputs   [][]Input         // the dataset of each side input of the stage
}

// IDIndexer, as a [Step.Input], selects the engine's Map that sorts the stage's Only or Except.
const IDIndexer = -1

// A stageSet holds the runners of an app of several stages, which share one memory budget.
type stageSet struct {
	app     *app.App
	memory  int64
	traits  []program.StageTraits
	runners [][]*Runner // by stage and input
	indexer *Runner
	mapping *Runner // the only one that has a collector

	// The collectors with which the latest task has merged, and the runner of each. They are
	// kept because the first access to new memory costs more than a small merge.
	mergeCollectors []*shuffle.Collector
	merging         []*Runner

	sideInputs [][]loadedSideInput // by stage
}

type loadedSideInput struct {
	load     program.SideInputLoader
	isLoaded bool
	inputs   []Input // from which value was loaded
	value    any
}

// newStagedRunner sets up the app and each of its stages. It returns the runner of the driver.
func newStagedRunner(config Config) (*Runner, error) {
	a := config.App
	s := &stageSet{app: a, memory: config.Memory, traits: program.GetStageTraits(a)}
	if _, err := record.NewMapper(&app.App{Setup: a.Setup}, config.Env); err != nil {
		return nil, err
	}
	setUpRunner := func(inputApp *app.App, p program.Program) (*Runner, error) {
		config := config
		config.App = inputApp
		r := newIdleRunner(config, p)
		r.stages = s
		return r, r.setUpProgram()
	}
	for _, stage := range a.Stages {
		var runners []*Runner
		for index, p := range program.NewStagePrograms(a, &stage) {
			r, err := setUpRunner(a.GetInputApp(stage.Inputs[index]), p)
			if err != nil {
				return nil, fmt.Errorf("stage %s: %w", stage.Name, err)
			}
			runners = append(runners, r)
		}
		sideInputs := make([]loadedSideInput, len(stage.SideInputs))
		for index, sideInput := range stage.SideInputs {
			var err error
			if sideInputs[index].load, err = program.NewSideInputLoader(a, sideInput); err != nil {
				return nil, fmt.Errorf("stage %s: %w", stage.Name, err)
			}
		}
		s.runners, s.sideInputs = append(s.runners, runners), append(s.sideInputs, sideInputs)
	}
	var err error
	s.indexer, err = setUpRunner(new(app.App), idIndexer{program.New(new(app.App)), program.NewIDConverter(a)})
	return &Runner{Config: config, stages: s}, err
}

// SelectStep returns the runner for the tasks of step, which is nil in an app without stages.
func (r *Runner) SelectStep(step *Step) *Runner {
	switch {
	case step == nil:
		return r
	case step.Input == IDIndexer:
		return r.stages.indexer
	}
	return r.stages.runners[step.Stage][step.Input]
}

// acquireCollector moves the memory for a map to r.
func (s *stageSet) acquireCollector(r *Runner) {
	if s.mapping != r {
		s.releaseCollector()
		s.mapping = r
		r.openCollectors(s.memory - s.memory/mergeMemoryDivisor)
	}
}

func (s *stageSet) releaseCollector() {
	if s.mapping != nil {
		s.mapping.closeCollectors()
		s.mapping = nil
	}
}

// acquireMergeCollectors moves the memory for merging to runners, and returns a collector for each.
func (s *stageSet) acquireMergeCollectors(runners ...*Runner) []*shuffle.Collector {
	if !slices.Equal(s.merging, runners) {
		for _, collector := range s.mergeCollectors {
			collector.Close()
		}
		s.mergeCollectors, s.merging = nil, runners
		for _, r := range runners {
			s.mergeCollectors = append(s.mergeCollectors, shuffle.NewCollector(r.program.GetShuffleOptions(), s.memory/mergeMemoryDivisor/int64(len(runners))))
		}
	}
	return s.mergeCollectors
}

// buildEnvironment returns the job's environment with the parameters and side inputs of step.
// A side input is loaded again only if its dataset has been replaced.
func (e *execution) buildEnvironment(step *Step) (*apptask.Env, error) {
	env := *e.Env
	env.Params, env.Datasets = map[string]string{}, map[string]any{}
	maps.Copy(env.Params, e.Env.Params)
	maps.Copy(env.Params, step.Params)
	for index, inputs := range step.SideInputs {
		side := &e.stages.sideInputs[step.Stage][index]
		if !side.isLoaded || !slices.Equal(side.inputs, inputs) {
			e.stages.releaseReplacedSideInputs(e.stages.traits[step.Stage].SideInputs[index], inputs)
			value, err := side.load(e.iterateDataset(inputs))
			if err != nil {
				return nil, err
			}
			side.isLoaded, side.inputs, side.value = true, inputs, value
		}
		env.Datasets[e.stages.traits[step.Stage].SideInputs[index]] = side.value
	}
	return &env, nil
}

// releaseReplacedSideInputs releases what any stage has loaded from a version of dataset other than inputs.
func (s *stageSet) releaseReplacedSideInputs(dataset string, inputs []Input) {
	for stageIndex, stage := range s.traits {
		for index, name := range stage.SideInputs {
			if side := &s.sideInputs[stageIndex][index]; name == dataset && !slices.Equal(side.inputs, inputs) {
				side.isLoaded, side.value = false, nil
			}
		}
	}
}

// mergeStageInputs calls reduce with the groups of one partition of a stage. With a join,
// each input has a merger of its own, since it has its own types and Combine.
func (e *execution) mergeStageInputs(stageIndex int, inputs []Input, reduce func(program.Groups) error) error {
	runners := e.stages.runners[stageIndex]
	if e.stages.app.Stages[stageIndex].Join == nil {
		runners = runners[:1]
	}
	segmentsBySide := make([][]kvfile.Segment, len(runners))
	for index, segment := range e.openPartition(runners[0].program, inputs) {
		side := min(inputs[index].Side, len(runners)-1)
		segmentsBySide[side] = append(segmentsBySide[side], segment)
	}
	defer e.Progress.EndInput()
	var streams []shuffle.Stream
	for side, collector := range e.stages.acquireMergeCollectors(runners...) {
		defer collector.Clean()
		pairs, err := collector.StartMerger(e.newShuffleTask(fmt.Sprint("merges-", side), 1, nil)).Merge(segmentsBySide[side])
		if err != nil {
			return err
		}
		streams = append(streams, pairs)
	}
	return reduce(program.JoinStreams(streams))
}
