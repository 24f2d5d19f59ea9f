package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/pyformat"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/shuffle"
)

// A pythonProgram calls the functions of a Python module in a child interpreter. Its pairs, and
// the results that it prints, are in the encoding of package pyvalue.
type pythonProgram struct {
	step   *python.Step
	format string
	jobEnv *apptask.Env // of SetUp

	mapper *pythonMapper // of the pass in progress, or nil
	// What persists from one pass to the next.
	batching                      batchingState
	idleBatches                   []*pyformat.Batch
	rowReader                     *rowReader
	jsonEncoder, wholeJSONEncoder pyformat.RowEncoder
}

// A combiningPythonProgram is a pythonProgram whose combiner only Python can run.
type combiningPythonProgram struct{ *pythonProgram }

func newPythonProgram(a *app.App) Program {
	p := &pythonProgram{step: a.Python, format: a.GetFormat()}
	if p.step.Combiner == python.CustomCombiner {
		return combiningPythonProgram{p}
	}
	return p
}

func (p *pythonProgram) GetTraits() Traits {
	isRaw, rowFormat := p.format == "raw", rows.ParseFormat(p.format)
	return Traits{
		Splittable: !isRaw, ReadsRawBytes: isRaw, CanSkipRecords: !isRaw,
		ReadsRows: rowFormat != rows.AutoFormat, RowFormat: rowFormat, ColumnNames: p.step.Columns,
		HasReduce: p.step.HasReduce, ReducesByKey: p.step.HasReducer, HasCombineFunc: p.step.Combiner != "", TotalOrder: p.step.TotalOrder,
		HasDynamicColumns: true,
		HasSetup:          true, ReportsProgress: true, AllowsEarlyBackup: true,
	}
}

func (p *pythonProgram) GetShuffleOptions() shuffle.Options {
	options := shuffle.Options{TotalOrder: p.step.TotalOrder, SortValues: p.step.SortValues, FormatKey: p.FormatKey}
	if combine := pyvalue.NewCombineFunc(p.step.Combiner); combine != nil {
		options.CombineBytes = func(accumulator, value []byte) (result []byte, err error) {
			if result, err = combine(accumulator, value); err != nil {
				err = apptask.MarkPermanent(err)
			}
			return result, err
		}
	}
	return options
}

func (p *pythonProgram) GetLineStyle() output.LineStyle { return output.RecordStyle }

// FormatKey implements [KeyFormatter].
func (p *pythonProgram) FormatKey(encoded []byte) string { return pyvalue.FormatRepr(encoded) }

// NewResultEncoder implements [ResultEncoder].
func (p *pythonProgram) NewResultEncoder(format resultformat.Format) output.ResultEncoder {
	return pyformat.NewResultEncoder(format)
}

func (p *pythonProgram) SetUp(env *apptask.Env) error {
	p.jobEnv = env
	p.step.GetModule().SetEnvironment(env)
	call, err := p.startCall(&Attempt{Context: context.Background(), Env: env, Counters: map[string]int64{}}, nil)
	if err == nil {
		err = call.finishCall(nil)
	}
	return err
}

// A pythonCall is the use of an interpreter for one pass of an attempt.
type pythonCall struct {
	*python.Session
	attempt *Attempt
	sink    Sink
	// isShuffled means that sink takes the pairs of pairCodec, and not results.
	isShuffled bool
	pairCodec  pyvalue.PairCodec

	frameDecoder, itemDecoder pyvalue.Decoder
	namedOutputs              pythonNamedOutputs
}

// startCall acquires an interpreter, which runs the app's setup if it is new. finishCall must follow.
func (p *pythonProgram) startCall(attempt *Attempt, sink Sink) (*pythonCall, error) {
	session, err := p.step.GetModule().OpenSession(attempt.Context)
	if err != nil {
		return nil, err
	}
	if attempt.Tracker != nil {
		session.OnProgress = attempt.Tracker.Mark
	}
	request := python.NewRequest("start_attempt", 5)
	request.AddInt(int64(p.step.GetIndex()))
	python.AddEnvironment(request, p.jobEnv.Params, p.jobEnv.Files)
	python.AddParams(request, attempt.Env.Params)
	if err := session.Call(request, offerSideInputs(session, request, attempt.Env)); err != nil {
		session.Close()
		return nil, fmt.Errorf("setting up the app: %w", err)
	}
	_, isResultSink := sink.(*output.Printer)
	return &pythonCall{
		Session: session, attempt: attempt, sink: sink, namedOutputs: pythonNamedOutputs{writer: attempt.NamedOutputs},
		isShuffled: !isResultSink, pairCodec: pyvalue.PairCodec{SortsValues: p.step.SortValues},
	}, nil
}

// sendRequest is [python.Session.Send] for a request that may write named outputs.
func (c *pythonCall) sendRequest(request []byte, handle python.FrameHandler) error {
	return c.Send(request, func(kind python.FrameKind, payload []byte) error {
		if kind == python.NamedItems {
			return c.namedOutputs.writeItems(payload)
		}
		return handle(kind, payload)
	})
}

// finishCall waits for all requests, adds the app's counts, and releases the interpreter. It
// returns the first error of the call, or else err.
func (c *pythonCall) finishCall(err error) error {
	defer c.Close()
	var counts map[string]int64
	c.sendRequest(python.NewRequest("finish_attempt", 0).Data, python.NewResultHandler(&counts))
	err = cmp.Or(c.Wait(), err)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if limitErr := counter.Add(c.attempt.Counters, name, counts[name]); limitErr != nil && err == nil {
			err = &apptask.Error{Err: limitErr}
		}
	}
	return err
}

// errNoKey is the error for a result where the shuffle needs a pair.
var errNoKey = errors.New("expected a (key, value) tuple, since the job has a reduce step")

// emitItems passes the items of an [python.Items] frame to the sink. It advances recordIndex at
// the end of each record, and calls reject for an invalid item. It returns the largest size of an item.
func (c *pythonCall) emitItems(payload []byte, recordIndex *int, reject func(cause error) error) (maxSize int, _ error) {
	c.frameDecoder.Reset(payload)
	for count := c.frameDecoder.ReadListLength(); count > 0 && c.frameDecoder.Err() == nil; count-- {
		item := c.frameDecoder.ReadOptionalBytes()
		if item == nil {
			*recordIndex++
			continue
		}
		c.itemDecoder.Reset(item)
		maxSize = max(maxSize, len(item))
		if err := c.emitItem(); err != nil {
			if err := reject(&apptask.Error{Err: apptask.MarkPermanent(err)}); err != nil {
				return maxSize, err
			}
		}
	}
	return maxSize, cmp.Or(c.frameDecoder.Err(), c.attempt.CheckSink(c.sink))
}

// emitItem passes the next item of c.itemDecoder to the sink.
func (c *pythonCall) emitItem() error {
	key, value, err := c.itemDecoder.ReadItem()
	if err != nil {
		return err
	}
	if c.isShuffled {
		if len(key) == 0 {
			return fmt.Errorf("%w: %s, %w", pyvalue.ErrInvalidItem, pyvalue.FormatRepr(value), errNoKey)
		}
		key, value = c.pairCodec.EncodePair(&c.itemDecoder, key, value)
	}
	c.sink.Emit(key, value)
	return nil
}
