package check

// An app with stages is checked by running the whole job on its first records, and then
// again up to the first run of each stage, of which one Map is observed.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/mrtest"
)

const stagedRepeatCount = 3

// checkStages adds the findings for c.app, which has stages.
func (c *checker) checkStages() error {
	c.job.Limit = min(cmp.Or(c.job.Limit, maxRecordsPerFile), maxRecordsPerFile)
	inputs, err := mrtest.ReadInputsWithOptions(c.ctx, c.job.Inputs, mrtest.ReadOptions{
		App: &c.app, Out: c.job.Out, Include: c.job.Include, Hidden: c.job.Hidden, Limit: c.job.Limit, Stdin: c.job.Stdin,
	})
	if err != nil {
		return err
	}
	lineCounts := map[string]int{}
	for _, in := range inputs {
		lineCounts[in.Name] = min(len(slices.Collect(strings.Lines(in.Text))), c.job.Limit)
	}
	for _, lineCount := range lineCounts {
		c.report.Files, c.report.Lines = c.report.Files+1, c.report.Lines+lineCount
	}
	jobFinding, err := compareRuns("the job", func() (output, error) {
		defer c.removeSetups()
		return c.runStagedApp(c.app, inputs)
	})
	if err != nil {
		return fmt.Errorf("the app fails on a sample of the input: %w", err)
	}
	if c.isPythonApp() {
		c.addFinding(jobFinding)
		finding, err := c.checkPythonCombiners(inputs, c.job.Limit)
		c.addFinding(finding)
		return err
	}
	for _, stage := range c.app.Stages {
		for _, input := range stage.Inputs {
			if err := c.checkStageInput(stage, input, inputs); err != nil {
				return fmt.Errorf("the app fails on a sample of the input: %w", err)
			}
		}
	}
	if !c.hasFinding(Nondeterministic) {
		c.addFinding(jobFinding)
	}
	return nil
}

func (c *checker) hasFinding(kind Kind) bool {
	return slices.ContainsFunc(c.report.Findings, func(f Finding) bool { return f.Kind == kind })
}

// removeSetups keeps later runs from calling a Setup again.
func (c *checker) removeSetups() {
	c.app.Setup, c.app.Stages = nil, slices.Clone(c.app.Stages)
	for stageIndex := range c.app.Stages {
		stage := &c.app.Stages[stageIndex]
		stage.Inputs = slices.Clone(stage.Inputs)
		for index := range stage.Inputs {
			stage.Inputs[index].App.Setup = nil
		}
	}
}

func (c *checker) runStagedApp(a app.App, inputs []mrtest.Input) (output, error) {
	result, err := mrtest.Run(c.ctx, &a, mrtest.Job{Inputs: inputs, Params: c.job.Params, Files: c.job.Files, Limit: c.job.Limit, Stderr: io.Discard})
	return listOutputLines(result), err
}

// compareRuns returns a finding unless run gives the same lines each time.
func compareRuns(subject string, run func() (output, error)) (*Finding, error) {
	first, err := run()
	for count := 1; count < stagedRepeatCount && err == nil; count++ {
		var other output
		if other, err = run(); err == nil && !other.equals(first) {
			return newFinding(Nondeterministic, "The output of "+subject+" is not deterministic, or depends on earlier calls.",
				"Any task may run twice, in any worker. Derive all output from the record or the values: not from random numbers, the time, or a variable that outlives the call.",
				formatComparison("it first gives", first, "and then", other)), nil
		}
	}
	return nil, err
}

// checkStageInput checks the Map and the combiner of one input of stage.
func (c *checker) checkStageInput(stage app.Stage, input app.StageInput, inputs []mrtest.Input) error {
	subject := "the Map of stage " + stage.Name
	if len(stage.Inputs) > 1 {
		subject += " for " + cmp.Or(input.From, "the job's inputs")
	}
	inputChecker := newChecker(c.ctx, input.App, c.job)
	var pairs []pair
	if program.GetTraits(&input.App).HasReduce {
		input.App = collectPairs(removeCombiner(input.App), &pairs)
	}
	observer := app.Stage{Name: "checked" + stage.Name, Inputs: []app.StageInput{input}, SideInputs: stage.SideInputs, Only: stage.Only, Except: stage.Except}
	variant := c.app
	variant.Stages = append(slices.Clip(c.app.Stages), observer)
	variant.Drive = func(d app.Driver) error {
		inputChecker.job.Params = map[string]string{}
		maps.Copy(inputChecker.job.Params, c.job.Params)
		return (&truncatingDriver{d, stage.Name, observer.Name, inputChecker.job.Params}).driveApp(&c.app)
	}
	finding, err := compareRuns(subject+" or an earlier stage", func() (output, error) {
		pairs = nil
		out, err := c.runStagedApp(variant, inputs)
		return append(out, formatPairs(pairs)...), err
	})
	if errors.Is(err, errStageNotRun) {
		return nil
	} else if err != nil {
		return err
	}
	if !c.hasFinding(Nondeterministic) {
		c.addFinding(finding)
	}
	if len(stage.SideInputs) > 0 { // Reduce cannot run without them
		inputChecker.app = removeReduce(inputChecker.app)
	}
	if finding = inputChecker.checkCombiner(pairs); finding != nil {
		finding.Text = "Stage " + stage.Name + ": " + finding.Text
		c.addFinding(finding)
	}
	return nil
}

func removeReduce(a app.App) app.App {
	if a.Reduce = nil; a.Typed != nil {
		return editTyped(a, func(funcs *app.TypedFuncs) { funcs.Reduce = reflect.Value{} })
	}
	return a
}

var (
	errStageNotRun = errors.New("the driver does not run the stage")
	errDriveEnded  = errors.New("the check has ended the driver")
)

// A truncatingDriver runs replacement in place of lastStage, and ends the job there.
type truncatingDriver struct {
	app.Driver
	lastStage, replacement string
	params                 map[string]string // receives those that the app sets
}

func (d *truncatingDriver) driveApp(a *app.App) (err error) {
	defer func() {
		if value := recover(); value != nil && value != errDriveEnded {
			panic(value)
		}
	}()
	if a.Drive != nil {
		return cmp.Or(a.Drive(d), errStageNotRun)
	}
	for _, stage := range a.Stages {
		d.RunStage(stage.Name)
	}
	return errStageNotRun
}

func (d *truncatingDriver) RunStage(name string) {
	if name == d.lastStage {
		d.Driver.RunStage(d.replacement)
		panic(errDriveEnded)
	}
	d.Driver.RunStage(name)
}

func (d *truncatingDriver) SetParam(name, value string) {
	d.params[name] = value
	d.Driver.SetParam(name, value)
}
