package mrtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"mapreduce/mr/app"
)

// ErrDriverCall means that the app's Drive made a call that the engine rejects, or ran no stage.
var ErrDriverCall = errors.New("invalid call of the driver")

const maxStageRuns = 10_000

// A stageCall is a call of RunStage, with the parameters at that time.
type stageCall struct {
	stage  *app.Stage
	params map[string]string
}

// A driver implements [app.Driver]. It runs stages when one of their counters is read, or
// when Drive has returned, since only then is it known which of them writes the results.
type driver struct {
	ctx    context.Context
	job    *stagedRun
	params map[string]string

	pending   []stageCall
	runCount  int
	isWritten map[string]bool // by dataset, counting pending calls
	err       error
}

// runDriver calls the app's Drive, and returns the calls whose stages have not run yet.
func (r *stagedRun) runDriver(ctx context.Context) ([]stageCall, error) {
	d := &driver{ctx: ctx, job: r, params: map[string]string{}, isWritten: map[string]bool{}}
	maps.Copy(d.params, r.job.Params)
	drive := r.app.Drive
	if drive == nil {
		drive = d.runEachStage
	}
	driveErr, ended := errors.New("it called runtime.Goexit"), make(chan struct{})
	go func() {
		defer close(ended)
		driveErr = callApp(ctx, func() error { return drive(d) })
	}()
	switch <-ended; {
	case d.err != nil:
		return nil, d.err
	case driveErr != nil:
		return nil, fmt.Errorf("the app's driver: %w", driveErr)
	case d.runCount == 0:
		return nil, fmt.Errorf("%w: it ran no stage", ErrDriverCall)
	}
	return d.pending, nil
}

// stopOnError ends the goroutine of Drive after a failure. Drive cannot recover from that.
func (d *driver) stopOnError(err error) {
	if d.err == nil {
		d.err = err
	}
	if d.err != nil {
		runtime.Goexit()
	}
}

func (d *driver) rejectCall(format string, args ...any) {
	d.stopOnError(fmt.Errorf("%w: %s", ErrDriverCall, fmt.Sprintf(format, args...)))
}

func (d *driver) findStage(name string) *app.Stage {
	index := slices.IndexFunc(d.job.app.Stages, func(s app.Stage) bool { return s.Name == name })
	if index < 0 {
		d.rejectCall("the app has no stage %q", name)
	}
	return &d.job.app.Stages[index]
}

func (d *driver) runEachStage(app.Driver) error {
	for _, stage := range d.job.app.Stages {
		d.RunStage(stage.Name)
	}
	return nil
}

func (d *driver) RunStage(name string) {
	stage := d.findStage(name)
	sources := []string{stage.Only + stage.Except}
	for _, input := range stage.Inputs {
		sources = append(sources, input.From)
	}
	for _, sideInput := range stage.SideInputs {
		sources = append(sources, sideInput.From)
	}
	for _, source := range sources {
		if _, isJobInput := app.ParseInputArgument(source); !isJobInput && !d.isWritten[source] {
			d.rejectCall("stage %s reads the dataset %s, which is not written yet or is deleted", name, source)
		}
	}
	if d.runCount++; d.runCount > maxStageRuns {
		d.rejectCall("more than %d runs of stages, the last of %s", maxStageRuns, name)
	}
	d.pending, d.isWritten[stage.GetOutput()] = append(d.pending, stageCall{stage, maps.Clone(d.params)}), true
}

func (d *driver) GetCounter(stageName, name string) int64 {
	stage := d.findStage(stageName)
	if slices.ContainsFunc(d.pending, func(call stageCall) bool { return call.stage == stage }) {
		d.stopOnError(d.job.writeDatasets(d.ctx, d.pending))
		d.pending = nil
	}
	counters, hasRun := d.job.latestCounters[stageName]
	if !hasRun {
		d.rejectCall("it reads the counter %q of stage %s, which has not run", name, stageName)
	}
	return counters[name]
}

func (d *driver) Param(name string) string { return d.params[name] }

func (d *driver) SetParam(name, value string) { d.params[name] = value }

func (d *driver) DeleteDataset(name string) {
	if _, exists := d.job.app.FindDatasetType(name); !exists {
		d.rejectCall("it deletes the dataset %q, which no stage writes", name)
	}
	d.isWritten[name] = false
}

func (d *driver) Log(message string) { fmt.Fprintln(d.job.job.getStderr(), message) }
