package coordinator

import (
	"errors"
	"fmt"
	"slices"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/workdir"
)

// A stageInputID names a Map of an app that has several stages, by two indexes.
type stageInputID struct{ stage, input int }

// A stageInput is a Map that reads files of the job.
type stageInput struct {
	id    stageInputID
	files []input.File
	app   protocol.AppDescriptor // as if the Map were the app's only one
}

// listStageInputs returns the Maps of app's stages that read files, in order. Several may
// read a stream, so it first copies streams to the work directory.
func listStageInputs(j *job, app protocol.AppDescriptor, dir *workdir.Directory) (inputs []stageInput, _ error) {
	if app.Stages == nil {
		return nil, nil
	}
	lastArgument := 0
	for _, stage := range app.Stages {
		for _, in := range stage.Inputs {
			lastArgument = max(lastArgument, in.Argument)
		}
	}
	switch {
	case j.MapOnly:
		return nil, errors.New("-reduces 0 would omit the Reduce of every stage: end the app with a stage that has none")
	case lastArgument > len(j.argumentEnds):
		return nil, fmt.Errorf("the app reads Input%d, but the number of input arguments is %d", lastArgument, len(j.argumentEnds))
	}
	files := slices.Clone(j.inputs)
	if err := input.SpoolPrefixes(j.ctx, files, j.Stdin, dir.GetInputDirectory(), newLimitCheck(j, app)); err != nil {
		return nil, err
	}
	for index := range files {
		files[index].IsSpooled = false
	}
	argumentStarts := slices.Concat([]int{0}, j.argumentEnds[:max(lastArgument-1, 0)], []int{len(files)})
	for stageIndex, stage := range app.Stages {
		for inputIndex, in := range stage.Inputs {
			if in.Dataset != "" {
				continue
			}
			if err := j.checkLimit(in.Traits); err != nil {
				return nil, err
			}
			selected := stageInput{stageInputID{stageIndex, inputIndex}, files, protocol.AppDescriptor{Traits: in.Traits, ReadsWords: in.ReadsWords, IsReusable: app.IsReusable}}
			if selected.app.Traits.HasReduce = stage.Inputs[0].HasReduce; in.Argument > 0 {
				selected.files = files[argumentStarts[in.Argument-1]:argumentStarts[in.Argument]]
			}
			inputs = append(inputs, selected)
		}
	}
	return inputs, nil
}

// newLimitCheck returns a function that reports whether a prefix of a stream has more records
// than any Map of app reads, or nil if the job has no limit.
func newLimitCheck(j *job, app protocol.AppDescriptor) func(prefix input.File) bool {
	if j.Limit == 0 {
		return nil
	}
	return func(prefix input.File) bool {
		for _, stage := range app.Stages {
			for _, in := range stage.Inputs {
				if in.Dataset != "" {
					continue
				}
				policy := chooseSourcePolicy(j, protocol.AppDescriptor{Traits: in.Traits, ReadsWords: in.ReadsWords})
				if !policy.ExceedsLimit(j.ctx, prefix, in.Decoder) {
					return false
				}
			}
		}
		return true
	}
}

// choosePolicies sets how the files of a new job are divided into tasks.
func choosePolicies(start *workdir.JobStart, j *job, app protocol.AppDescriptor, stageInputs []stageInput) {
	if app.Stages == nil {
		start.SplitPolicy, start.SourcePolicy = chooseSplitPolicy(j, app), chooseSourcePolicy(j, app)
		return
	}
	start.WorkerCount = max(j.Workers, 2)
	for _, in := range stageInputs {
		stageJob := *j
		stageJob.inputs = in.files
		policy := workdir.InputPolicy{Split: chooseSplitPolicy(&stageJob, in.app), Source: chooseSourcePolicy(&stageJob, in.app)}
		start.InputPolicies = append(start.InputPolicies, policy)
		start.SourcePolicy.UsesDecoder = start.SourcePolicy.UsesDecoder || policy.Source.UsesDecoder
	}
}
