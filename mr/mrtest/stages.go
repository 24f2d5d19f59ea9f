package mrtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/typecodec"
)

// A stagedRun is a job of an app with stages in progress.
type stagedRun struct {
	*jobRun
	matches        map[*app.StageInput]*regexp.Regexp
	datasets       map[string]*dataset
	lastDataset    *dataset
	latestCounters map[string]map[string]int64 // by stage
}

// runStagedApp runs an app that has Stages.
func (r *jobRun) runStagedApp(ctx context.Context) error {
	if r.job.MapOnly {
		return errors.New("-reduces is 0, which does not apply to an app with stages")
	}
	run := &stagedRun{jobRun: r, matches: map[*app.StageInput]*regexp.Regexp{}, datasets: map[string]*dataset{}, latestCounters: map[string]map[string]int64{}}
	if err := run.setUpStages(ctx); err != nil {
		return err
	}
	calls, err := run.runDriver(ctx)
	if err != nil {
		return err
	}
	if len(calls) == 0 {
		return run.lastDataset.printRecords(r.results)
	}
	lastCall := calls[len(calls)-1]
	if outputType := lastCall.stage.GetOutputType(); outputType.Value != nil {
		if err := r.results.setParts(listResultParts(outputType)...); err != nil {
			return err
		}
	}
	if err := run.writeDatasets(ctx, calls[:len(calls)-1]); err != nil {
		return err
	}
	return run.runStage(ctx, lastCall, nil)
}

// setUpStages calls each Setup and Match, with the parameters of the job.
func (r *stagedRun) setUpStages(ctx context.Context) error {
	if _, err := r.runSetup(ctx); err != nil {
		return err
	}
	for _, stage := range r.app.Stages {
		for index := range stage.Inputs {
			input := &stage.Inputs[index]
			var err error
			if r.matches[input], err = (&jobRun{app: &input.App, job: r.job}).runSetup(ctx); err != nil {
				return fmt.Errorf("stage %s: %w", stage.Name, err)
			}
		}
	}
	return nil
}

// writeDatasets runs the stages of calls, none of which writes the job's results.
func (r *stagedRun) writeDatasets(ctx context.Context, calls []stageCall) error {
	for _, call := range calls {
		output := &dataset{DatasetType: call.stage.GetOutputType(), partitionCount: max(r.job.Reduces, minDatasetPartitions)}
		if output.Value != nil {
			if _, err := typecodec.CompileValue(output.Value); err != nil {
				return fmt.Errorf("stage %s: storing its results as a dataset: %w", call.stage.Name, err)
			}
		}
		if err := r.runStage(ctx, call, output); err != nil {
			return err
		}
		output.sortByPartition()
		r.datasets[call.stage.GetOutput()], r.lastDataset = output, output
	}
	return nil
}

// runStage runs one stage. It writes output or, if that is nil, the job's results.
func (r *stagedRun) runStage(ctx context.Context, call stageCall, output *dataset) error {
	r.results.dataset = output
	defer func() { r.results.dataset = nil }()
	runs, err := r.newInputRuns(ctx, call)
	if err == nil && call.stage.Inputs[0].App.Typed != nil {
		err = runTypedInputs(ctx, runs, call.stage.Join)
	} else if err == nil {
		err = r.runRecordInputs(ctx, call.stage, runs)
	}
	if err != nil {
		return fmt.Errorf("stage %s: %w", call.stage.Name, err)
	}
	r.latestCounters[call.stage.Name] = runs[0].counters
	for name, count := range runs[0].counters {
		err = cmp.Or(err, counter.Add(r.counters, name, count))
	}
	return err
}

// newInputRuns returns a run for each input of the stage of call. They share their counters.
func (r *stagedRun) newInputRuns(ctx context.Context, call stageCall) (runs []*jobRun, err error) {
	template := *r.jobRun
	template.job.Params, template.counters, template.sideInputs = call.params, map[string]int64{}, map[string]any{}
	for _, sideInput := range call.stage.SideInputs {
		if template.sideInputs[sideInput.From], err = r.datasets[sideInput.From].loadSideInput(ctx, sideInput); err != nil {
			return nil, fmt.Errorf("loading the side input %s: %w", sideInput.From, err)
		}
	}
	for index, input := range call.stage.Inputs {
		run := template
		run.app, run.inputDataset = r.app.GetInputApp(input), r.datasets[input.From]
		run.job.MapOnly = !hasReduce(&call.stage.Inputs[0].App)
		if run.inputDataset == nil {
			run.job.Inputs, run.isSelected = selectInputs(r.app, &call.stage.Inputs[index], r.job.Inputs), r.newSelection(call.stage)
		} else if run.job.Inputs = []Input{{Name: input.From}}; run.app.Typed == nil {
			run.job.Inputs[0].Text = run.inputDataset.formatLines()
		}
		runs = append(runs, &run)
	}
	return runs, nil
}

// selectInputs returns those inputs of a job that input, of a stage of a, reads.
func selectInputs(a *app.App, input *app.StageInput, inputs []Input) (selected []Input) {
	view := getInputView(input)
	for index, in := range inputs {
		if in.view != nil && *in.view == view || in.view == nil && readsArgument(a, input, cmp.Or(in.Argument, index+1)) {
			selected = append(selected, in)
		}
	}
	return selected
}

// readsArgument reports whether input, of a stage of a, reads the job's input argument of that number.
func readsArgument(a *app.App, input *app.StageInput, argument int) bool {
	highestNumber := 0
	for _, stage := range a.Stages {
		for _, other := range stage.Inputs {
			number, _ := app.ParseInputArgument(other.From)
			highestNumber = max(highestNumber, number)
		}
	}
	number, isJobInput := app.ParseInputArgument(input.From)
	return isJobInput && (number == 0 || number == min(argument, highestNumber))
}

// newSelection returns the filter of record IDs for the Only or Except of stage, or nil.
func (r *stagedRun) newSelection(stage *app.Stage) func(id int64) bool {
	ids := r.datasets[stage.Only+stage.Except]
	if ids == nil {
		return nil
	}
	isListed := make(map[int64]bool)
	for _, record := range ids.records {
		isListed[record.parts[0].Int()] = true
	}
	return func(id int64) bool { return isListed[id] == (stage.Only != "") }
}

// startRecord reports whether the record with that ID is mapped, and makes it t's current record.
func (r *jobRun) startRecord(t *app.Task, id int64) bool {
	if r.inputDataset == nil {
		setRecordID(t, id)
	}
	return r.isSelected == nil || r.isSelected(id)
}

// selectLines returns the lines of in that Only or Except selects.
func (r *jobRun) selectLines(in Input) string {
	var text strings.Builder
	lineIDs := listLineIDs(in)
	for index, line := range slices.Collect(strings.Lines(in.Text)) {
		if r.isSelected == nil || r.isSelected(lineIDs[index]) {
			text.WriteString(line)
		}
	}
	return text.String()
}

func (r *stagedRun) runRecordInputs(ctx context.Context, stage *app.Stage, runs []*jobRun) error {
	pairs := make(groups)
	for index, run := range runs {
		if err := run.mapRecordInputs(ctx, r.matches[&stage.Inputs[index]], pairs); err != nil {
			return err
		}
	}
	t := runs[0].newTask("", runs[0].printPair, runs[0].counters)
	return apptask.CloseTask(t, runs[0].reduceGroups(ctx, t, pairs))
}

func runTypedInputs(ctx context.Context, runs []*jobRun, join *app.Join) error {
	var typedRuns []*typedRun
	for _, run := range runs {
		typed, err := run.newTypedRun()
		if err == nil {
			err = typed.mapInputs(ctx)
		}
		if err != nil {
			return err
		}
		typedRuns = append(typedRuns, typed)
	}
	first := typedRuns[0]
	t := first.newTask("", rejectUntypedPair, first.counters)
	if join != nil {
		return apptask.CloseTask(t, joinPairs(ctx, t, typedRuns, join))
	}
	for _, other := range typedRuns[1:] {
		first.pairs = append(first.pairs, other.pairs...)
	}
	return apptask.CloseTask(t, first.reducePairs(ctx, t))
}

// joinPairs calls the Reduce of join for each key that any of runs has emitted.
func joinPairs(ctx context.Context, t *app.Task, runs []*typedRun, join *app.Join) error {
	var keys []reflect.Value
	for _, run := range runs {
		run.sortPairs()
		for _, pair := range run.pairs {
			keys = append(keys, pair.key)
		}
	}
	slices.SortFunc(keys, compareValues)
	reduceType := join.Reduce.Type()
	for _, key := range slices.CompactFunc(keys, func(a, b reflect.Value) bool { return compareValues(a, b) == 0 }) {
		err := callApp(ctx, func() error {
			arguments := []reflect.Value{key}
			for index, run := range runs {
				arguments = append(arguments, makeSequence(reduceType.In(reduceType.NumIn()-1-len(runs)+index), run.takeValues(key)))
			}
			if err := runs[0].selectPartition(key); err != nil {
				return err
			}
			return callTyped(ctx, join.Reduce, t, runs[0].results.addParts, arguments...)
		})
		if err != nil {
			return fmt.Errorf("reducing key %q: %w", fmt.Sprint(key), err)
		}
	}
	return nil
}
