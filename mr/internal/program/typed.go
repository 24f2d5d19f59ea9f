package program

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/typecodec"
)

// A typedProgram calls Go functions over the app's own types. Pairs pass through the
// shuffle in the encoding of package typecodec.
type typedProgram struct {
	app   *app.App
	funcs *app.TypedFuncs

	keyCodec, valueCodec *typecodec.Codec // nil if Map emits results
	rows                 *rowReader       // nil if Map takes lines
	// lines runs Setup and, unless rows is set, calls mapLine for each line.
	lines   recordProgram
	mapLine func(line []byte) error

	// These are set in a stage of an app.
	isStage   bool
	inputType *app.DatasetType // if Map reads a dataset
	records   *recordDecoder   // of that dataset
	joined    []*typedProgram  // of the other inputs, if Reduce is a join
}

func newTypedProgram(a *app.App) *typedProgram {
	funcs, _ := a.Typed.Inspect() // a is valid
	return &typedProgram{app: a, funcs: funcs}
}

// CheckTypes returns an error if a valid app has a row, key, value or result type that the
// engine does not support. It runs none of the app's code.
func CheckTypes(a *app.App) error {
	if a.Typed == nil {
		return checkStageTypes(a)
	}
	return newTypedProgram(a).compileTypes()
}

func (p *typedProgram) compileTypes() error {
	var rowErr, keyErr, valueErr error
	if p.inputType != nil {
		p.records, rowErr = newRecordDecoder(*p.inputType, p.funcs.Record)
		p.records.allowsReuse = p.funcs.AllowsRowReuse
	} else if p.funcs.Record.Kind() == reflect.Pointer {
		p.rows, rowErr = newRowReader(p.funcs.Record.Elem(), rows.ParseFormat(p.app.Format))
		if rowErr == nil && p.funcs.AllowsRowReuse {
			p.rows.decoder.EnableRowReuse()
		}
	}
	if p.funcs.Key != nil {
		p.keyCodec, keyErr = typecodec.CompileKey(p.funcs.Key)
		compileValue := typecodec.CompileValue
		if p.app.SortValues {
			compileValue = typecodec.CompileSortedValue
		}
		p.valueCodec, valueErr = compileValue(p.funcs.Value)
	}
	var resultErr error
	if !p.isStage { // which stage writes the results is not known yet
		_, resultErr = resultformat.Compile(resultformat.Text, p.GetResultParts(p.funcs.Key == nil)...)
	}
	return cmp.Or(rowErr, keyErr, valueErr, resultErr)
}

func (p *typedProgram) GetTraits() Traits {
	return Traits{
		Splittable:        true,
		HasReduce:         p.funcs.Key != nil,
		ReducesByKey:      p.funcs.Reduce.IsValid(),
		HasCombineFunc:    p.funcs.Combine.IsValid(),
		TotalOrder:        p.app.TotalOrder,
		HasSetup:          p.app.Setup != nil,
		ReportsProgress:   true,
		AllowsEarlyBackup: true,
		CanSkipRecords:    true,
	}
}

// GetShuffleOptions must be called after SetUp.
func (p *typedProgram) GetShuffleOptions() shuffle.Options {
	options := shuffle.Options{TotalOrder: p.app.TotalOrder, SortValues: p.app.SortValues, FormatKey: p.FormatKey}
	if f := p.funcs; f.Combine.IsValid() {
		options.CombineTyped = shuffle.NewTypedCombiner(castFunc[adapter.FuncValue](f.Combine), f.PairOperations, f.Value, p.valueCodec)
	}
	return options
}

func (p *typedProgram) GetLineStyle() output.LineStyle { return output.RecordStyle }

func (p *typedProgram) GetResultParts(isMapOnly bool) []resultformat.Part {
	if f := p.funcs; f.Result == nil || isMapOnly && f.Key != nil {
		return []resultformat.Part{{Name: "key", Type: f.Key}, {Name: "value", Type: f.Value}}
	}
	return []resultformat.Part{{Name: "result", Type: p.funcs.Result}}
}

func (p *typedProgram) SetUp(env *apptask.Env) (err error) {
	if err := p.compileTypes(); err != nil {
		return &apptask.Error{Err: err}
	}
	p.lines.mapper, err = record.NewMapper(&app.App{Setup: p.app.Setup, Map: func(_ *app.Task, line []byte) error { return p.mapLine(line) }}, env)
	return err
}

func (p *typedProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	return p.runMap(attempt, source.Name, sink, func(task *app.Task, emit adapter.FuncValue, stage *adapter.Stage) error {
		return p.mapRecords(attempt, task, source, sink, emit, stage)
	})
}

// runMap calls mapAll with a task, the emit function for sink, and its stage or nil.
func (p *typedProgram) runMap(attempt *Attempt, fileName string, sink Sink, mapAll func(*app.Task, adapter.FuncValue, *adapter.Stage) error) error {
	return runWithTypedTask(attempt, fileName, func(task *app.Task) error {
		if stage := p.newStage(sink); stage != nil {
			if err := mapAll(task, p.funcs.PairOperations.NewStagingEmit(stage), stage); err != nil {
				return err
			}
			stage.Flush()
			return sink.Err()
		}
		emit, err := p.newMapEmit(task, attempt.Tracker, sink)
		if err != nil {
			return err
		}
		return mapAll(task, emit, nil)
	})
}

// mapRecords calls Map with emit for each record. stage is that of emit, or nil.
func (p *typedProgram) mapRecords(attempt *Attempt, task *app.Task, source Source, sink Sink, emit adapter.FuncValue, stage *adapter.Stage) error {
	var arena offheap.Arena // the app may retain its lines
	switch p.funcs.Record.Kind() {
	case reflect.Pointer:
		mapper := rowMapper{p.newBatchMapper(task, attempt.Tracker, emit, stage), task, attempt, sink}
		return mapper.mapSource(p.rows, source)
	case reflect.String:
		mapString := bindMap[string](p.funcs.Map, task)
		p.mapLine = func(line []byte) error {
			return mapString(unsafe.String(unsafe.SliceData(arena.Clone(line)), len(line)), emit)
		}
	default:
		mapBytes := bindMap[[]byte](p.funcs.Map, task)
		p.mapLine = func(line []byte) error { return mapBytes(arena.Clone(line), emit) }
	}
	return p.lines.mapBlocks(attempt, task, source, sink)
}

func (p *typedProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error {
	pairs, tracker := groups.Stream, attempt.Tracker
	key, value := reflect.New(p.funcs.Key), reflect.New(p.funcs.Value).UnsafePointer()
	keyAddress := key.UnsafePointer()
	isCancelled, stop := watchCancellation(attempt.Context)
	defer stop()

	var decodeErr error
	newValueReader := func(source ValueSource, codec *typecodec.Codec, variable unsafe.Pointer) func() unsafe.Pointer {
		return func() unsafe.Pointer {
			encoded, ok := source.NextValue()
			if !ok || decodeErr != nil || isCancelled.Load() {
				return nil
			}
			tracker.Mark()
			if decodeErr = codec.Decode(encoded, variable); decodeErr != nil {
				return nil
			}
			return variable
		}
	}
	nextValue := newValueReader(pairs, p.valueCodec, value)
	sequences := []adapter.FuncValue{p.funcs.PairOperations.NewSequence(nextValue)}
	for index, other := range p.joined {
		nextJoined := newValueReader(groups.Joined[index], other.valueCodec, reflect.New(other.funcs.Value).UnsafePointer())
		sequences = append(sequences, other.funcs.PairOperations.NewSequence(nextJoined))
	}
	return runWithTypedTask(attempt, "", func(task *app.Task) error {
		parts := []unsafe.Pointer{keyAddress, value}
		reduce := func() error {
			for printer.Err() == nil && nextValue() != nil {
				printer.EmitParts(parts...)
			}
			return nil
		}
		if f := p.funcs; f.Reduce.IsValid() {
			emit := newPrintingEmit(f.NewResultEmit, task, tracker, printer, f.Result)
			reduce = f.PairOperations.BindReduce(castFunc[adapter.FuncValue](f.Reduce), getTaskWords(f.Reduce, 2+len(sequences), task), keyAddress, sequences, emit)
		} else {
			defer tracker.BeginActivity(progress.Sorting).EndActivity()
		}
		return reduceEachKeyFormatted(attempt, pairs, printer, p.FormatKey, func(encoded []byte) error {
			if err := p.keyCodec.Decode(encoded, keyAddress); err != nil {
				return err
			}
			err := reduce()
			return cmp.Or(decodeErr, err, apptask.GetTaskError(task))
		})
	})
}

// watchCancellation returns a flag that is set when ctx ends, and is cheaper to read than ctx.
func watchCancellation(ctx context.Context) (isCancelled *atomic.Bool, stop func() bool) {
	isCancelled = new(atomic.Bool)
	return isCancelled, context.AfterFunc(ctx, func() { isCancelled.Store(true) })
}

// ErrUntypedEmit means that a typed app called a method that only the record form has.
var ErrUntypedEmit = errors.New("a typed app called Emit or EmitInt of its Task, expected a call of its emit parameter")

// runWithTypedTask is runWithTask with a task whose Emit and EmitInt fail the attempt.
func runWithTypedTask(attempt *Attempt, fileName string, run func(*app.Task) error) error {
	sink := new(rejectingSink)
	return runWithTask(attempt, fileName, sink, func(task *app.Task) error {
		sink.task = task
		return run(task)
	})
}

type rejectingSink struct{ task *app.Task }

func (s *rejectingSink) Emit(_, _ []byte)      { apptask.FailTask(s.task, ErrUntypedEmit) }
func (s *rejectingSink) EmitInt([]byte, int64) { apptask.FailTask(s.task, ErrUntypedEmit) }
func (s *rejectingSink) Err() error            { return nil }
