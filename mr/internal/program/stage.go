package program

import (
	"fmt"

	"mapreduce/mr/app"
)

// StageTraits are all that the engine needs to know about a stage of an app to plan it.
type StageTraits struct {
	Name, Output string
	Inputs       []InputTraits
	SideInputs   []string // datasets
	Selection    string   // the dataset of Only or Except
}

// InputTraits describe one Map of a stage. Those of the first also describe its Reduce.
type InputTraits struct {
	// Dataset is "" for files of the job. Argument is then the number of the input
	// argument that names them, from 1, or 0 for all.
	Dataset  string
	Argument int
	Traits
	ReadsWords bool
	// AllowsFusion means that the Map can run within a Reduce, and the Reduce can call a Map.
	AllowsFusion bool
}

// ListDatasets returns the datasets that s reads.
func (s *StageTraits) ListDatasets() (datasets []string) {
	for _, input := range s.Inputs {
		if input.Dataset != "" {
			datasets = append(datasets, input.Dataset)
		}
	}
	if s.Selection != "" {
		datasets = append(datasets, s.Selection)
	}
	return append(datasets, s.SideInputs...)
}

// NewStagePrograms returns a program for each input of a stage of the valid app a. The
// first also reduces. It runs none of the app's code.
func NewStagePrograms(a *app.App, stage *app.Stage) (programs []Program) {
	for _, input := range stage.Inputs {
		p := New(a.GetInputApp(input))
		if typed, ok := p.(*typedProgram); ok {
			typed.isStage = true
			if datasetType, readsDataset := a.FindDatasetType(input.From); readsDataset {
				typed.inputType = &datasetType
			}
		}
		programs = append(programs, p)
	}
	if typed, ok := programs[0].(*typedProgram); ok && stage.Join != nil {
		typed.setJoin(stage, programs[1:])
	}
	return programs
}

// GetStageTraits returns the traits of each stage of a valid app, or nil if it has none.
func GetStageTraits(a *app.App) (stages []StageTraits) {
	for _, stage := range a.Stages {
		traits := StageTraits{Name: stage.Name, Output: stage.GetOutput(), Selection: stage.Only + stage.Except}
		for index, p := range NewStagePrograms(a, &stage) {
			input, inputApp := stage.Inputs[index], a.GetInputApp(stage.Inputs[index])
			inputTraits := InputTraits{Traits: getProgramTraits(p, inputApp), ReadsWords: inputApp.Word != nil}
			inputTraits.AllowsFusion = inputApp.Typed != nil || inputApp.Map != nil || inputApp.MapFile != nil
			var isJobInput bool
			if inputTraits.Argument, isJobInput = app.ParseInputArgument(input.From); !isJobInput {
				inputTraits.Dataset = input.From
			}
			traits.Inputs = append(traits.Inputs, inputTraits)
		}
		for _, sideInput := range stage.SideInputs {
			traits.SideInputs = append(traits.SideInputs, sideInput.From)
		}
		stages = append(stages, traits)
	}
	return stages
}

// getStagedAppTraits returns those traits of an app of several stages that apply to the whole job.
func getStagedAppTraits(a *app.App) Traits {
	traits := Traits{HasReduce: true, HasSetup: a.Setup != nil, ReportsProgress: true, AllowsEarlyBackup: true, ReadsRawBytes: true, Decoder: a.Decoder}
	for _, stage := range GetStageTraits(a) {
		for _, input := range stage.Inputs {
			traits.HasSetup = traits.HasSetup || input.HasSetup
			traits.HasDynamicColumns = input.HasDynamicColumns
			if input.Dataset == "" {
				traits.ReadsRawBytes = traits.ReadsRawBytes && input.ReadsRawBytes
				traits.CanSkipRecords = traits.CanSkipRecords || input.CanSkipRecords
			}
		}
	}
	return traits
}

// checkStageTypes is [CheckTypes] for an app of several stages.
func checkStageTypes(a *app.App) error {
	for _, stage := range a.Stages {
		for _, p := range NewStagePrograms(a, &stage) {
			if typed, ok := p.(*typedProgram); ok {
				if err := typed.compileTypes(); err != nil {
					return fmt.Errorf("stage %s: %w", stage.Name, err)
				}
			}
		}
		for _, sideInput := range stage.SideInputs {
			if _, err := NewSideInputLoader(a, sideInput); err != nil {
				return fmt.Errorf("stage %s: %w", stage.Name, err)
			}
		}
	}
	return nil
}
