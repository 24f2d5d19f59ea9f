package program

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/shuffle"
)

// errHasLines ends a read that only tests whether a source is empty.
var errHasLines = errors.New("the source has lines")

// A commandProgram runs shell commands that use the Hadoop Streaming protocol.
type commandProgram struct{ app *app.App }

func (p *commandProgram) GetTraits() Traits {
	isRaw := p.app.Format == "raw"
	return Traits{SplittableOnRequest: !isRaw, StartsProcessPerFile: true, ReadsRawBytes: isRaw, HasReduce: true, ReportsProgress: true, RunsExternalCode: true}
}

func (p *commandProgram) GetShuffleOptions() shuffle.Options {
	return shuffle.Options{SortValues: p.app.SortValues}
}

func (p *commandProgram) GetLineStyle() output.LineStyle { return output.CommandStyle }
func (p *commandProgram) SetUp(*apptask.Env) error       { return nil }

// Map runs the mapper command once. Every file reaches a mapper, even an empty
// one; a later range of a file is skipped if no line starts in it.
func (p *commandProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	if isEmpty, err := isEmptyRange(source); isEmpty || err != nil {
		return err
	}
	writeInput := func(stdin io.Writer) error {
		if source.ReadFile != nil {
			return source.ReadFile(func(content *io.SectionReader) error {
				_, err := io.Copy(stdin, content)
				return err
			})
		}
		return source.ReadBlocks(func(block []byte) error {
			_, err := stdin.Write(format.ConvertCRLF(block))
			return err
		})
	}
	consumeOutput := newLineEmitter(sink)
	if printer, isMapOnly := sink.(*output.Printer); isMapOnly {
		consumeOutput = printer.WriteLines
	}
	mapper := command.Command{Line: p.app.Mapper, Role: command.Mapper, InputName: source.Name, Partition: source.Index}
	return runCommand(attempt, mapper, writeInput, consumeOutput)
}

// isEmptyRange reports whether source is a later range of a file in which no line starts.
func isEmptyRange(source Source) (bool, error) {
	if !source.StartsMidFile {
		return false, nil
	}
	if err := source.ReadBlocks(func([]byte) error { return errHasLines }); err != errHasLines {
		return true, err
	}
	return false, nil
}

func (p *commandProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error {
	if p.app.Reducer == "" {
		return reduceByDefault(attempt, groups.Stream, printer)
	}
	reducer := command.Command{Line: p.app.Reducer, Role: command.Reducer, Partition: attempt.TaskIndex}
	return runCommand(attempt, reducer, newPairWriter(groups.Stream), printer.WriteLines)
}

// A combiningCommandProgram is a commandProgram that is also a [Combiner].
type combiningCommandProgram struct{ commandProgram }

func (p *combiningCommandProgram) Combine(attempt *Attempt, pairs shuffle.Stream, sink Sink) error {
	combiner := command.Command{Line: p.app.Combiner, Role: command.Combiner, Partition: attempt.TaskIndex}
	return runCommand(attempt, combiner, newPairWriter(pairs), newLineEmitter(sink))
}

// runCommand runs c. A failure of c itself, rather than of writeInput or
// consumeOutput, is returned as an [*apptask.Error].
func runCommand(attempt *Attempt, c command.Command, writeInput func(io.Writer) error, consumeOutput func([]byte) error) error {
	c.Attempt, c.Params = fmt.Sprintf("%s-%v-%d", attempt.ID, c.Role, c.Partition), attempt.Env.Params
	c.RemoteFilesDirectory = attempt.Env.RemoteFilesDirectory
	c.AddCounter = func(name string, delta int64) error { return counter.Add(attempt.Counters, name, delta) }
	c.SetStatus, c.Stderr = attempt.SetStatus, attempt.Stderr
	c.Tracker = attempt.Tracker

	var inputErr, outputErr error
	err := c.Run(attempt.Context,
		func(stdin io.Writer) error { inputErr = writeInput(stdin); return inputErr },
		func(block []byte) error { outputErr = consumeOutput(block); return outputErr })
	if err != nil && inputErr == nil && outputErr == nil && attempt.Context.Err() == nil {
		return &apptask.Error{Err: err}
	}
	return err
}

// newPairWriter returns a function that writes pairs to a command's stdin.
func newPairWriter(pairs shuffle.Stream) func(stdin io.Writer) error {
	return func(stdin io.Writer) error {
		return printPairs(pairs, output.NewPrinter(stdin, nil, output.StreamingStyle))
	}
}

// newLineEmitter returns a function that emits each line of a command's stdout as a pair.
func newLineEmitter(sink Sink) func(block []byte) error {
	return func(block []byte) error {
		for len(block) > 0 {
			end := bytes.IndexByte(block, '\n')
			sink.Emit(command.SplitKeyValue(block[:end]))
			block = block[end+1:]
		}
		return sink.Err()
	}
}
