package executor

import (
	"context"
	"fmt"
	"path/filepath"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
)

// A Runner runs one attempt at a time, and keeps its buffers between them. An
// attempt detects cancellation between records, but cannot interrupt a call of the app.
type Runner struct {
	Config
	program     program.Program
	reader      input.Reader
	writer      kvfile.Writer
	printBuffer []byte

	collector *shuffle.Collector
	// combinedCollector receives the output of a [program.Combiner], whose input is
	// in collector. It is nil for other programs.
	combinedCollector *shuffle.Collector
	stages            *stageSet // nil unless the app has several stages

	lastLineCount   prefixLineCount
	lastRowPosition filePosition

	hasReadRecordIDs bool
}

// NewRunner sets up config.App, and returns a runner that must be closed.
func NewRunner(config Config) (*Runner, error) {
	if config.Memory > shuffle.MaxMemory {
		return nil, fmt.Errorf("-memory is %d bytes, expected at most %dG", config.Memory, shuffle.MaxMemory>>30)
	}
	if len(config.App.Stages) > 0 {
		return newStagedRunner(config)
	}
	r := newIdleRunner(config, program.New(config.App))
	if err := r.CheckOutput(); err != nil {
		return nil, err
	}
	if err := r.setUpProgram(); err != nil {
		return nil, err
	}
	r.openCollectors(config.Memory)
	return r, nil
}

// openCollectors allocates about memory bytes for the pairs of a map.
func (r *Runner) openCollectors(memory int64) {
	options := r.program.GetShuffleOptions()
	if _, ok := r.program.(program.Combiner); ok {
		memory /= 2
		r.combinedCollector = shuffle.NewCollector(options, memory)
	}
	r.collector = shuffle.NewCollector(options, memory)
}

// newIdleRunner returns a runner that has no memory yet, and whose program is not set up.
func newIdleRunner(config Config, p program.Program) *Runner {
	return &Runner{Config: config, program: p, reader: input.Reader{Disk: config.Disk, Decoder: config.App.Decoder}}
}

func (r *Runner) setUpProgram() error {
	if err := r.program.SetUp(r.Env); err != nil {
		return truncateError(err)
	}
	r.reader.RowDetector = program.GetRowDetector(r.program)
	return nil
}

// GetRowDetector returns the [input.Reader.RowDetector] with which the runner reads.
func (r *Runner) GetRowDetector() *rows.Detector { return r.reader.RowDetector }

// HasReadRecordIDs reports whether the output of the last successful attempt may depend on record IDs.
func (r *Runner) HasReadRecordIDs() bool { return r.hasReadRecordIDs }

// Close frees the runner's memory. No attempt may be running.
func (r *Runner) Close() {
	if r.stages != nil {
		r.stages.releaseCollector()
		r.stages.acquireMergeCollectors()
		return
	}
	r.closeCollectors()
}

func (r *Runner) closeCollectors() {
	r.collector.Close()
	if r.combinedCollector != nil {
		r.combinedCollector.Close()
	}
	r.collector, r.combinedCollector = nil, nil
}

// An execution is the state of the running attempt.
type execution struct {
	*Runner
	Attempt
	programAttempt *program.Attempt
	result         taskresult.Result
	isSelected     func(id int64) bool // see [program.Source.IsSelected]
}

// runAttempt calls run, converts its panic to an error, and removes its scratch files.
func (r *Runner) runAttempt(ctx context.Context, attempt Attempt, run func(*execution) error) (_ taskresult.Result, err error) {
	if attempt.Progress == nil {
		attempt.Progress = progress.NewTracker(ctx)
	}
	counters := make(map[string]int64)
	e := &execution{Runner: r, Attempt: attempt, result: taskresult.Result{Counters: counters}, programAttempt: &program.Attempt{
		Context: ctx, Tracker: attempt.Progress, ID: attempt.ID, TaskIndex: attempt.Task,
		Env: r.Env, Counters: counters, Stderr: r.Stderr, SetStatus: attempt.Status,
	}}
	r.reader.Tracker, r.reader.ScratchDirectory, r.reader.IsWordRune = attempt.Progress, attempt.Dir, r.App.Word
	defer func() {
		if p := recover(); p != nil { // in a combiner or Reduce
			err = apptask.ConvertPanic(p)
		}
		err = truncateError(err)
		for _, collector := range []*shuffle.Collector{r.collector, r.combinedCollector} {
			if collector != nil {
				collector.Clean() // on failure, the files remain until attempt.Dir is removed
			}
		}
	}()
	if err := e.runWithNamedOutputs(run); err != nil {
		return taskresult.Result{}, err
	}
	r.hasReadRecordIDs = e.programAttempt.HasReadRecordIDs
	return e.result, nil
}

// newShuffleTask returns a task whose scratch files are in the named subdirectory
// of the attempt's directory.
func (e *execution) newShuffleTask(subdirectory string, partitionCount int, bounds [][]byte) shuffle.Task {
	return shuffle.Task{Partitions: partitionCount, Bounds: bounds, Disk: e.Disk, Directory: filepath.Join(e.Dir, subdirectory), Tracker: e.Progress}
}
