package program

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/shuffle"
)

// errPanicked is the outcome of a task during which the engine or a combiner panicked.
var errPanicked = errors.New("the task panicked")

// A recordProgram calls the Go function Map for each line, word or block.
type recordProgram struct {
	app    *app.App
	mapper *record.Mapper
}

func (p *recordProgram) GetTraits() Traits {
	a, options := p.app, p.GetShuffleOptions()
	return Traits{
		Splittable:        true,
		HasReduce:         a.Reduce != nil || options.HasCombiner() || a.Partition != nil || a.TotalOrder || a.SortValues,
		ReducesByKey:      a.Reduce != nil,
		HasCombineFunc:    options.HasCombiner(),
		TotalOrder:        a.TotalOrder,
		HasSetup:          a.Setup != nil || a.Match != nil,
		ReportsProgress:   true,
		AllowsEarlyBackup: true,
		CanSkipRecords:    true,
	}
}

func (p *recordProgram) GetShuffleOptions() shuffle.Options {
	a := p.app
	return shuffle.Options{
		Combine: a.Combine, CombineBytes: a.CombineBytes, Partition: a.Partition, TotalOrder: a.TotalOrder,
		SortValues: a.SortValues, IntValues: a.SortValues && a.IntValues,
	}
}

func (p *recordProgram) GetLineStyle() output.LineStyle { return output.RecordStyle }

func (p *recordProgram) SetUp(env *apptask.Env) (err error) {
	p.mapper, err = record.NewMapper(p.app, env)
	return err
}

func (p *recordProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	return runWithTask(attempt, source.Name, sink, func(task *app.Task) error { return p.mapBlocks(attempt, task, source, sink) })
}

func (p *recordProgram) mapBlocks(attempt *Attempt, task *app.Task, source Source, sink Sink) error {
	var getID func() int64
	if ids := source.IDs; ids != nil {
		getID = func() int64 { return ids.BlockID + int64(p.mapper.GetRecordOffset()) }
		if !p.mapper.MapsBlocks() { // the start of a block depends on the split
			apptask.SetRecordIDSource(task, getID, ids.MaxID)
		}
	}
	if source.IsSelected != nil {
		p.mapper.SetSelection(func() bool { return source.IsSelected(getID()) })
		defer p.mapper.SetSelection(nil)
	}
	return source.ReadBlocks(func(block []byte) error {
		switch err := p.mapper.MapBlock(task, block, attempt.Tracker); err.(type) {
		case nil:
			return attempt.CheckSink(sink)
		case *record.LineError:
			return err
		default:
			return fmt.Errorf("mapping %s: %w", source.Name, err)
		}
	})
}

// Reduce passes the app keys and values that it may retain. Cancellation ends the
// values early, and then fails the attempt.
func (p *recordProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error {
	pairs, tracker := groups.Stream, attempt.Tracker
	if p.GetShuffleOptions().IntValues {
		pairs = shuffle.FormatIntegers(pairs)
	}
	if p.app.Reduce == nil {
		return reduceByDefault(attempt, pairs, printer)
	}
	// Strings beyond these lengths are never reused, and so need no copy.
	maxCopiedKey, maxCopiedValue := math.MaxInt, math.MaxInt
	if groups.IsMerged {
		maxCopiedKey = kvfile.MaxBuffered
		if p.app.CombineBytes == nil {
			maxCopiedValue = kvfile.MaxBuffered
		}
	}
	var arena offheap.Arena
	isCancelled, stop := watchCancellation(attempt.Context)
	defer stop()

	values := func(yield func([]byte) bool) {
		for value, ok := pairs.NextValue(); ok && !isCancelled.Load(); value, ok = pairs.NextValue() {
			tracker.Mark()
			if len(value) <= maxCopiedValue {
				value = arena.Clone(value)
			}
			if !yield(slices.Clip(value)) {
				return
			}
		}
	}
	return runWithTask(attempt, "", printer, func(task *app.Task) error {
		return reduceEachKey(attempt, pairs, printer, func(key []byte) error {
			if len(key) <= maxCopiedKey {
				key = arena.Clone(key)
			}
			if err := p.app.Reduce(task, slices.Clip(key), values); err != nil {
				return err
			}
			return apptask.GetTaskError(task)
		})
	})
}

// runWithTask calls run with a task for the app's functions, and closes the task,
// so that no goroutine of the app can reach sink afterwards.
func runWithTask(attempt *Attempt, fileName string, sink Sink, run func(*app.Task) error) (err error) {
	task := apptask.NewTask(attempt.Env, fileName, sink, attempt.Counters)
	apptask.SetTracker(task, attempt.Tracker)
	if attempt.NamedOutputs != nil {
		apptask.SetNamedSink(task, attempt.NamedOutputs)
	}
	err = errPanicked // unless run returns
	defer func() {
		err = apptask.CloseTask(task, err)
		attempt.HasReadRecordIDs = attempt.HasReadRecordIDs || apptask.HasReadRecordID(task)
	}()
	return run(task)
}
