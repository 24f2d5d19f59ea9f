package program

import (
	"bytes"
	"cmp"
	"io"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/hadoop"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/shuffle"
)

// hadoopBlockSize is the length up to which Hadoop keeps a file of the local file system whole.
const hadoopBlockSize = 32 << 20

// A hadoopProgram runs commands by the rules of Hadoop Streaming.
type hadoopProgram struct {
	app      *app.App
	settings *hadoop.Settings
	err      error // of parsing the settings; SetUp returns it
}

func newHadoopProgram(a *app.App) Program {
	p, options := hadoopProgram{app: a}, a.Hadoop
	p.settings, p.err = hadoop.ParseSettings(options.Properties, len(options.Mapper) > 0, len(options.Combiner) > 0)
	if len(options.Combiner) > 0 || options.Aggregates {
		return &combiningHadoopProgram{p}
	}
	return &p
}

func (p *hadoopProgram) GetTraits() Traits {
	traits := Traits{StartsProcessPerFile: true, HasReduce: true, UsesPartNames: true, ReportsProgress: true, RunsExternalCode: true}
	usesOffsets := p.settings.Input.HasOffsetKeys() && (len(p.app.Hadoop.Mapper) == 0 || !p.settings.MapInput.OmitsKey)
	if !usesOffsets && p.settings.Input.LinesPerMapper == 0 { // those count from the start of the file
		traits.SplittableAbove = max(hadoopBlockSize, p.settings.MinSplitSize)
	}
	return traits
}

func (p *hadoopProgram) GetShuffleOptions() shuffle.Options {
	return shuffle.Options{Partition: p.settings.Keys.GetPartition}
}

func (p *hadoopProgram) GetLineStyle() output.LineStyle { return output.StreamingStyle }
func (p *hadoopProgram) SetUp(*apptask.Env) error       { return p.err }

func (p *hadoopProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	if isEmpty, err := isEmptyRange(source); isEmpty || err != nil {
		return err
	}
	if printer, isMapOnly := sink.(*output.Printer); isMapOnly {
		results := p.newResultWriter(printer)
		if err := p.mapSource(attempt, source, results); err != nil {
			return err
		}
		return results.flush()
	}
	if !p.settings.Keys.IsIdentity() {
		sink = &keyEncoder{Sink: sink, appendKey: p.settings.Keys.AppendKey}
	}
	return p.mapSource(attempt, source, sink)
}

func (p *hadoopProgram) mapSource(attempt *Attempt, source Source, sink pairSink) error {
	settings := p.settings
	runMapper := func(writeInput func(stdin io.Writer) error) error {
		return p.runStep(attempt, command.Mapper, &source, writeInput, newPairEmitter(&settings.MapOutput, sink))
	}
	switch {
	case len(p.app.Hadoop.Mapper) == 0:
		return p.readPairs(source, sink)
	case settings.Input.LinesPerMapper > 0:
		batcher := &lineBatcher{joiner: &settings.MapInput, limit: settings.Input.LinesPerMapper, runMapper: runMapper}
		if err := p.readPairs(source, batcher); err != nil {
			return err
		}
		return batcher.flush()
	}
	return runMapper(func(stdin io.Writer) error {
		if settings.Input.HasOffsetKeys() && settings.MapInput.OmitsKey {
			return copyLines(stdin, source)
		}
		lines := &lineWriter{joiner: &settings.MapInput, destination: stdin}
		if err := p.readPairs(source, lines); err != nil {
			return err
		}
		return lines.flush()
	})
}

// copyLines writes the lines of source to stdin, each ending in LF.
func copyLines(stdin io.Writer, source Source) error {
	var converted []byte
	return source.ReadBlocks(func(block []byte) error {
		if bytes.IndexByte(block, '\r') >= 0 {
			converted = converted[:0]
			for _, line := range hadoop.IterateLines(block) {
				converted = append(append(converted, line...), '\n')
			}
			block = converted
		}
		_, err := stdin.Write(block)
		return err
	})
}

// readPairs emits the pair that the input format makes of each line of source.
func (p *hadoopProgram) readPairs(source Source, sink pairSink) error {
	var offset int64
	return source.ReadBlocks(func(block []byte) error {
		for key, value := range p.settings.Input.IteratePairs(block, offset) {
			sink.Emit(key, value)
		}
		offset += int64(len(block))
		return sink.Err()
	})
}

func (p *hadoopProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) (err error) {
	results, pairs := p.newResultWriter(printer), &decodedStream{groups.Stream, &p.settings.Keys}
	switch {
	case p.app.Hadoop.Aggregates:
		err = aggregatePairs(pairs, results, false)
	case len(p.app.Hadoop.Reducer) == 0:
		err = emitPairs(pairs, results)
	default:
		err = p.runStep(attempt, command.Reducer, nil, p.newInputWriter(pairs), newPairEmitter(&p.settings.ReduceOutput, results))
	}
	if err != nil {
		return err
	}
	return results.flush()
}

// newInputWriter returns a function that writes pairs to the stdin of a reducer or combiner.
func (p *hadoopProgram) newInputWriter(pairs shuffle.Stream) func(stdin io.Writer) error {
	return func(stdin io.Writer) error {
		lines := &lineWriter{joiner: &p.settings.ReduceInput, destination: stdin}
		if err := emitPairs(pairs, lines); err != nil {
			return err
		}
		return lines.flush()
	}
}

func (p *hadoopProgram) newResultWriter(printer *output.Printer) *lineWriter {
	return &lineWriter{joiner: &p.settings.Output, destination: output.WriterFunc(func(block []byte) (int, error) {
		return len(block), printer.WriteLines(block)
	})}
}

// A combiningHadoopProgram is a hadoopProgram that is also a [Combiner].
type combiningHadoopProgram struct{ hadoopProgram }

// Combine runs the combiner once for each partition of pairs.
func (p *combiningHadoopProgram) Combine(attempt *Attempt, pairs shuffle.Stream, sink Sink) (err error) {
	keys := &p.settings.Keys
	partition := &partitionStream{Stream: pairs, keys: keys}
	for err == nil && partition.startNextPartition() {
		decoded, encoder := &decodedStream{partition, keys}, &keyEncoder{Sink: sink, appendKey: func(encoded, key []byte) []byte {
			return keys.AppendKeyAfterPrefix(append(encoded, partition.prefix...), key)
		}}
		if p.app.Hadoop.Aggregates {
			err = aggregatePairs(decoded, encoder, true)
		} else {
			err = p.runStep(attempt, command.Combiner, nil, p.newInputWriter(decoded), newPairEmitter(&p.settings.CombineOutput, encoder))
		}
	}
	if err != nil {
		return err
	}
	return pairs.Err()
}

// aggregatePairs emits the result of Hadoop's aggregate reducer for each key of pairs or,
// if isPartial, pairs that have the same result.
func aggregatePairs(pairs shuffle.Stream, sink pairSink, isPartial bool) error {
	values := func(yield func([]byte) bool) {
		for value, ok := pairs.NextValue(); ok && yield(value); value, ok = pairs.NextValue() {
		}
	}
	for key, ok := pairs.NextKey(); ok && sink.Err() == nil; key, ok = pairs.NextKey() {
		if isPartial && !hadoop.CanCombine(key) {
			for value := range values {
				sink.Emit(key, value)
			}
			continue
		}
		id, report, err := hadoop.Aggregate(key, values)
		if pairs.Err() != nil {
			break
		} else if err != nil {
			return &apptask.Error{Err: err}
		}
		if isPartial {
			id = key
		}
		sink.Emit(id, report)
	}
	return cmp.Or(pairs.Err(), sink.Err())
}
