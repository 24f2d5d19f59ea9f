package executor

import (
	"cmp"
	"errors"
	"io"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/taskresult"
)

// CheckOutput returns an error if r cannot write the job's results.
func (r *Runner) CheckOutput() error {
	isMapOnly := r.Output.IsMapOnly || !r.program.GetTraits().HasReduce
	return cmp.Or(r.Output.CheckPrograms(), r.Output.CheckShape(r.getResultShape(isMapOnly)))
}

func (r *Runner) getResultShape(isMapOnly bool) output.Shape {
	shape := output.Shape{Style: r.program.GetLineStyle(), HasIntegerValues: !isMapOnly && r.App.Combine != nil && r.App.Reduce == nil}
	if shaper, isTyped := r.program.(program.ResultShaper); isTyped {
		shape.Parts = shaper.GetResultParts(isMapOnly)
	}
	if encoder, ok := r.program.(program.ResultEncoder); ok {
		shape.NewEncoder = encoder.NewResultEncoder
	}
	return shape
}

// writeResultFile creates the task's result file from the results of printResults.
func (e *execution) writeResultFile(isMapOnly bool, printResults func(*output.Printer) error) error {
	span := e.Progress.BeginActivity(progress.Writing)
	file, err := e.Disk.Create(e.Path(e.Task))
	span.EndActivity()
	if err != nil {
		return err
	}
	defer file.Close() // after a failure

	var sum kvfile.Sum
	file.WritesBackEarly = !e.Output.IsTemporary
	writer := output.WriterFunc(func(stored []byte) (int, error) {
		if err := e.Progress.Tick(); err != nil {
			return 0, err
		}
		defer e.Progress.BeginActivity(progress.Writing).EndActivity()
		sum.Write(stored)
		return file.Write(stored)
	})
	headerSize, err := e.Output.WriteTaskResults(e.programAttempt.Context, writer, e.getPrintBuffer(), e.getResultShape(isMapOnly), printResults)
	if errors.Is(err, resultformat.ErrUnrepresentable) {
		return &apptask.Error{Err: err} // the worker's host is not at fault
	} else if err != nil {
		return err
	}
	e.result.Files = []taskresult.File{taskresult.NewResultFile(e.Task, sum, headerSize)}
	defer e.Progress.BeginActivity(progress.Writing).EndActivity()
	return file.Close()
}

// newPrinter returns a printer of text that uses the runner's one print buffer.
func (e *execution) newPrinter(w io.Writer, style output.LineStyle) *output.Printer {
	return output.NewPrinter(w, e.getPrintBuffer(), style)
}

func (r *Runner) getPrintBuffer() []byte {
	if r.printBuffer == nil {
		r.printBuffer = make([]byte, 0, output.BlockSize+output.BlockSize/8)
	}
	return r.printBuffer
}
