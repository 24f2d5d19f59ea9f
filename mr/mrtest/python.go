package mrtest

import (
	"context"
	"errors"
	"fmt"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/plainpython"
	"mapreduce/mr/internal/resultformat"
)

// runPythonApp is [Run] for a Python app.
func runPythonApp(ctx context.Context, a *app.App, job Job) (Result, error) {
	if _, err := resultformat.Parse(job.OutputFormat); err != nil {
		return Result{}, err
	}
	if job.MapOnly && len(a.Stages) > 0 {
		return Result{}, errors.New("-reduces is 0, which does not apply to an app with stages")
	}
	result, err := newPythonJob(a, job).Run(ctx, job.MapOnly, job.OutputFormat, job.Top)
	return Result{Output: result.Output, Counters: result.Counters, NamedOutputs: result.NamedOutputs}, err
}

// FindPythonCombinerMistake runs job with the valid Python app a. It returns "" or, if a result
// depends on how a combiner's values are divided among tasks, a few indented lines that show it.
func FindPythonCombinerMistake(ctx context.Context, a *app.App, job Job) (example string, err error) {
	if job.Files, err = input.ListSideInputs(job.Files); err != nil {
		return "", err
	}
	job.Inputs = assignRecordIDs(job.Inputs)
	parts, err := newPythonJob(a, job).FindCombinerMistake(ctx)
	if parts == nil {
		return "", err
	}
	if parts[0] != "" {
		example = fmt.Sprintf("  in stage %s,\n", parts[0])
	}
	return example + fmt.Sprintf("  the key %.200s has the values %.200s\n  %.300s\n  %.300s\n", parts[1], parts[2], parts[3], parts[4]), nil
}

func newPythonJob(a *app.App, job Job) *plainpython.Job {
	pythonJob := &plainpython.Job{
		Module: a.GetPythonModule(), Limit: job.Limit, Params: job.Params, Files: job.Files,
		PartitionCount: max(job.Reduces, minDatasetPartitions),
	}
	if a.Python != nil {
		pythonJob.Sources = append(pythonJob.Sources, newPythonSource(a, job.Inputs))
	}
	for _, stage := range a.Stages {
		for index, input := range stage.Inputs {
			pythonJob.Sources = append(pythonJob.Sources, newPythonSource(a.GetInputApp(input), selectInputs(a, &stage.Inputs[index], job.Inputs)))
		}
	}
	return pythonJob
}

func newPythonSource(a *app.App, inputs []Input) plainpython.Source {
	source := plainpython.Source{Format: a.GetFormat(), Columns: a.Python.Columns}
	for _, in := range inputs {
		source.Inputs = append(source.Inputs, plainpython.Input{Name: in.Name, Text: in.Text, FirstRecordID: in.FirstRecordID})
	}
	return source
}
