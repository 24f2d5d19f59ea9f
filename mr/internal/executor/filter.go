package executor

// The steps of a program as filters, for an external shuffle. Pairs are written and
// read as lines: the key, a tab, the value.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/typecodec"
)

// FilterMap maps the text of stdin, for which the app sees fileName. It prints pairs,
// combined if the app has a combiner, or result lines if the app is map-only.
func (r *Runner) FilterMap(ctx context.Context, attempt Attempt, fileName string, stdin io.Reader, stdout io.Writer) (taskresult.Result, error) {
	return r.runAttempt(ctx, attempt, func(e *execution) error {
		mapInput := func(sink program.Sink) error { return e.mapStream(fileName, stdin, sink) }
		traits := e.program.GetTraits()
		if !traits.HasReduce {
			return e.printResults(stdout, true, func(printer *output.Printer) error { return mapInput(printer) })
		}
		pairs := &pairPrinter{printer: e.newPrinter(stdout, output.StreamingStyle), isEscaped: e.App.Typed != nil}
		var err error
		if traits.HasCombineFunc {
			err = e.mapAndCombine(mapInput, pairs)
		} else {
			err = mapInput(pairs)
		}
		if err != nil {
			return err
		}
		return pairs.printer.Flush()
	})
}

// printResults writes to stdout the result lines of printLines.
func (e *execution) printResults(stdout io.Writer, isMapOnly bool, printLines func(*output.Printer) error) error {
	_, err := e.Output.WriteTaskResults(e.programAttempt.Context, stdout, e.getPrintBuffer(), e.getResultShape(isMapOnly), printLines)
	return err
}

// mapAndCombine calls mapInput, and emits each key with its combined value to sink.
func (e *execution) mapAndCombine(mapInput func(program.Sink) error, sink program.Sink) error {
	e.collector.Start(e.newShuffleTask("spills", 1, nil))
	if err := mapInput(e.collector); err != nil {
		return err
	}
	return e.collector.Finish(func(_ int, pairs shuffle.Stream) error {
		for key, ok := pairs.NextKey(); ok; key, ok = pairs.NextKey() {
			combined, _ := pairs.NextValue()
			sink.Emit(key, combined)
			if err := e.programAttempt.CheckSink(sink); err != nil {
				return err
			}
		}
		return pairs.Err()
	})
}

// mapStream maps each member of stdin, and fails at the first bad line.
func (e *execution) mapStream(fileName string, stdin io.Reader, sink program.Sink) error {
	ctx := e.programAttempt.Context
	return e.reader.ForEachStreamMember(ctx, fileName, stdin, e.Dir, func(name string, text io.Reader) error {
		return e.program.Map(e.programAttempt, program.Source{Name: name, ReadBlocks: func(consume func([]byte) error) error {
			lineCount := 0
			return e.reader.ReadMemberStream(ctx, name, text, func(block []byte, _ int64) error {
				err := consume(block)
				if failure, ok := err.(*record.LineError); ok {
					lineNumber := lineCount + bytes.Count(block[:failure.Start], []byte{'\n'}) + 1
					return failure.Describe(block, fmt.Sprintf("mapping %s, at line %d of standard input", name, lineNumber))
				}
				lineCount += bytes.Count(block, []byte{'\n'})
				return err
			})
		}}, sink)
	})
}

// FilterReduce reduces the pairs of stdin, and prints result lines.
//
// It groups the pairs itself: verifying that they are grouped would require storing
// every key, and Hadoop, which does group them, does not sort values.
func (r *Runner) FilterReduce(ctx context.Context, attempt Attempt, stdin io.Reader, stdout io.Writer) (taskresult.Result, error) {
	return r.runAttempt(ctx, attempt, func(e *execution) error {
		e.collector.Start(e.newShuffleTask("spills", 1, nil))
		if err := e.collectPairs(stdin); err != nil {
			return err
		}
		err := e.printResults(stdout, false, func(printer *output.Printer) error {
			return e.collector.Finish(func(_ int, pairs shuffle.Stream) error {
				return e.program.Reduce(e.programAttempt, program.Groups{Stream: pairs}, printer)
			})
		})
		if errors.Is(err, typecodec.ErrCorrupt) {
			return fmt.Errorf("%w; standard input must be the output of the map step of the same app", err)
		}
		return err
	})
}

// collectPairs adds the pairs of stdin to the collector. It does no decoding, since
// the first key may start with the gzip magic number or a byte-order mark.
func (e *execution) collectPairs(stdin io.Reader) error {
	options := e.program.GetShuffleOptions()
	hasIntegerValues := options.Combine != nil || options.IntValues
	lineNumber := 0
	reader := format.BlockReader{Source: stdin, IsStreaming: true, AllowLongLines: true}
	return reader.ForEachBlock(format.NewBuffer(), func(block []byte, _ int64) error {
		for line := range bytes.Lines(format.ConvertCRLF(block)) {
			lineNumber, line = lineNumber+1, line[:len(line)-1]
			key, value := command.SplitKeyValue(line)
			if e.App.Typed != nil {
				e.collector.Emit(unescapeField(key), unescapeField(value))
			} else if !hasIntegerValues {
				e.collector.Emit(key, value)
			} else if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
				e.collector.EmitInt(key, n)
			} else {
				return fmt.Errorf("line %d of standard input is %s, but the app needs a key, a tab and an integer: feed it the output of its map step",
					lineNumber, record.QuoteText(line))
			}
		}
		return e.programAttempt.CheckSink(e.collector)
	})
}

// A pairPrinter prints pairs for a shuffle, and fails on one that would not be
// read back unchanged. Hadoop ends a line at CR as well as at LF.
type pairPrinter struct {
	printer *output.Printer
	err     error

	isEscaped bool // keys and values are printed with appendEscaped
	buffer    []byte
}

// Emit implements [apptask.Sink].
func (p *pairPrinter) Emit(key, value []byte) {
	const advice = "which the Streaming protocol cannot carry: have the app escape it, or run the job with mrrun"
	switch {
	case p.err != nil:
	case p.isEscaped:
		p.buffer = appendEscaped(p.buffer[:0], key)
		keySize := len(p.buffer)
		p.buffer = appendEscaped(p.buffer, value)
		p.printer.Emit(p.buffer[:keySize], p.buffer[keySize:])
	case bytes.IndexByte(key, '\t') >= 0 || hasLineEnd(key):
		p.err = fmt.Errorf("the key %s holds a tab, CR or LF, %s", record.QuoteText(key), advice)
	case hasLineEnd(value):
		p.err = fmt.Errorf("the value %s of key %s holds a CR or LF, %s", record.QuoteText(value), record.QuoteText(key), advice)
	default:
		p.printer.Emit(key, value)
	}
}

// EmitInt implements [apptask.Sink].
func (p *pairPrinter) EmitInt(key []byte, n int64) {
	var digits [20]byte
	p.Emit(key, strconv.AppendInt(digits[:0], n, 10))
}

func (p *pairPrinter) Err() error { return cmp.Or(p.err, p.printer.Err()) }

func hasLineEnd(b []byte) bool { return bytes.IndexByte(b, '\n') >= 0 || bytes.IndexByte(b, '\r') >= 0 }
