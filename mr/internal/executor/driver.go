package executor

// The app's driver is ordinary code whose state cannot be stored. So each task that runs it
// starts it anew, and answers its calls from the journal until it needs a counter of a stage
// that has not run. The calls up to that point are the task's result.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/taskresult"
)

// MaxStageRuns bounds the calls of RunStage, so that a job ends. The other calls have maxDriverCalls.
const (
	MaxStageRuns   = 10_000
	maxDriverCalls = 10 * MaxStageRuns
)

// Mistakes of a driver.
var (
	ErrDriverCall             = errors.New("invalid call of the driver")
	ErrDriverNondeterministic = errors.New("the app's Drive must make the same calls for the same parameters and counters; take a seed or a time from a -param")
)

// A Drive is a task that runs the app's driver.
type Drive struct {
	Calls    []taskresult.DriverCall // the completed ones
	Counters []map[string]int64      // of each call that ran a stage
}

// Drive returns the driver's next [taskresult.Decision].
func (r *Runner) Drive(ctx context.Context, attempt Attempt, task Drive) (taskresult.Result, error) {
	return r.runAttempt(ctx, attempt, func(e *execution) error {
		d := &replayingDriver{
			stages: r.stages.traits, history: task, jobParams: r.Env.Params,
			params: map[string]string{}, latestCalls: map[int]int{}, isWritten: map[string]bool{}, lastStage: -1,
		}
		drive := r.App.Drive
		if drive == nil {
			drive = d.runEachStage
		}
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			d.err = errors.New("the app called runtime.Goexit") // unless drive returns or is stopped
			err := apptask.CallApp(func() error { return drive(d) })
			if !d.isStopped {
				d.err, e.result.Decision.IsFinal = err, true
			}
		}()
		<-ended
		switch {
		case d.err != nil:
		case len(d.calls) < len(task.Calls):
			d.err = fmt.Errorf("it made %d calls, and earlier %d: %w", len(d.calls), len(task.Calls), ErrDriverNondeterministic)
		case d.lastStage < 0:
			d.err = fmt.Errorf("%w: it ran no stage", ErrDriverCall)
		}
		// The driver is deterministic, so another attempt would fail too. A Python app's
		// errors say themselves whether they are transient.
		if d.err != nil && (r.App.GetPythonModule() == nil || errors.Is(d.err, ErrDriverCall) || errors.Is(d.err, ErrDriverNondeterministic)) {
			d.err = apptask.MarkPermanent(d.err)
		} else if d.err == nil && e.result.Decision.IsFinal {
			d.err = r.stages.runners[d.lastStage][0].CheckOutput()
		}
		if d.err != nil {
			return &apptask.Error{Err: fmt.Errorf("the app's driver: %w", d.err)}
		}
		e.result.Decision.Calls = d.calls[len(task.Calls):]
		return nil
	})
}

// A replayingDriver is the [app.Driver] of one task.
type replayingDriver struct {
	stages            []program.StageTraits
	history           Drive
	jobParams, params map[string]string

	calls               []taskresult.DriverCall
	latestCalls         map[int]int     // by stage: the index of its latest run in calls
	isWritten           map[string]bool // by dataset
	runCount, lastStage int

	isStopped bool
	err       error
}

// stop ends the driver's goroutine. Unlike a panic, that cannot be recovered.
func (d *replayingDriver) stop(err error) {
	if !d.isStopped { // a deferred call of the driver is part of no decision
		d.isStopped, d.err = true, err
	}
	runtime.Goexit()
}

func (d *replayingDriver) rejectCall(format string, args ...any) {
	d.stop(fmt.Errorf("%w: %s", ErrDriverCall, fmt.Sprintf(format, args...)))
}

func (d *replayingDriver) addCall(call taskresult.DriverCall) {
	index := len(d.calls)
	switch {
	case d.isStopped:
		runtime.Goexit()
	case index == maxDriverCalls:
		d.rejectCall("more than %d calls", maxDriverCalls)
	case index < len(d.history.Calls):
		earlier := d.history.Calls[index]
		if call.Stage != earlier.Stage || call.DeletedDataset != earlier.DeletedDataset || !maps.Equal(call.Params, earlier.Params) {
			d.stop(fmt.Errorf("its call %d is %.300s, and was %.300s earlier: %w", index+1, fmt.Sprintf("%+v", call), fmt.Sprintf("%+v", earlier), ErrDriverNondeterministic))
		}
	}
	d.calls = append(d.calls, call)
}

func (d *replayingDriver) findStage(name string) int {
	index := slices.IndexFunc(d.stages, func(stage program.StageTraits) bool { return stage.Name == name })
	if index < 0 {
		d.rejectCall("the app has no stage %q", name)
	}
	return index
}

func (d *replayingDriver) runEachStage(app.Driver) error {
	for _, stage := range d.stages {
		d.RunStage(stage.Name)
	}
	return nil
}

func (d *replayingDriver) RunStage(name string) {
	index := d.findStage(name)
	for _, dataset := range d.stages[index].ListDatasets() {
		if !d.isWritten[dataset] {
			d.rejectCall("stage %s reads the dataset %s, which is not written yet or is deleted", name, dataset)
		}
	}
	if d.runCount++; d.runCount > MaxStageRuns {
		d.rejectCall("more than %d runs of stages, the last of %s", MaxStageRuns, name)
	}
	d.addCall(taskresult.DriverCall{Stage: name, Params: maps.Clone(d.params)})
	d.latestCalls[index], d.lastStage, d.isWritten[d.stages[index].Output] = len(d.calls)-1, index, true
}

func (d *replayingDriver) GetCounter(stage, name string) int64 {
	callIndex, hasRun := d.latestCalls[d.findStage(stage)]
	switch {
	case !hasRun:
		d.rejectCall("it reads the counter %q of stage %s, which has not run", name, stage)
	case callIndex >= len(d.history.Calls):
		d.stop(nil)
	}
	return d.history.Counters[callIndex][name]
}

func (d *replayingDriver) Param(name string) string {
	if value, isSet := d.params[name]; isSet {
		return value
	}
	return d.jobParams[name]
}

func (d *replayingDriver) SetParam(name, value string) { d.params[name] = value }

func (d *replayingDriver) DeleteDataset(name string) {
	if !slices.ContainsFunc(d.stages, func(stage program.StageTraits) bool { return stage.Output == name }) {
		d.rejectCall("it deletes the dataset %q, which no stage writes", name)
	}
	d.addCall(taskresult.DriverCall{DeletedDataset: name})
	d.isWritten[name] = false
}

func (d *replayingDriver) Log(message string) { d.addCall(taskresult.DriverCall{Message: message}) }
