package executor

import (
	"io"

	"mapreduce/mr/internal/namedoutput"
)

// An attempt buffers named outputs in a part of -memory, up to a limit.
const (
	namedOutputMemoryDivisor = 16
	maxNamedOutputMemory     = 32 << 20
)

// openNamedOutputs gives the program a writer whose file is created by create.
func (e *execution) openNamedOutputs(create func() (io.WriteCloser, error)) {
	budget := int(min(e.Memory/namedOutputMemoryDivisor, maxNamedOutputMemory))
	e.programAttempt.NamedOutputs = namedoutput.NewWriter(e.Output.Format, budget, create)
}

type discardingFile struct{ io.Writer }

func (discardingFile) Close() error { return nil }

// discardNamedOutputs makes the attempt's named outputs valid but unused.
func (e *execution) discardNamedOutputs() {
	e.openNamedOutputs(func() (io.WriteCloser, error) { return discardingFile{io.Discard}, nil })
	e.PackPath = ""
}

// resetNamedOutputs discards the named outputs of an earlier pass.
func (e *execution) resetNamedOutputs() {
	if writer := e.programAttempt.NamedOutputs; writer != nil {
		writer.Reset()
	}
}

// runWithNamedOutputs calls run, and completes the pack of what it has emitted to named outputs.
func (e *execution) runWithNamedOutputs(run func(*execution) error) (err error) {
	if e.PackPath == "" {
		return run(e)
	}
	e.openNamedOutputs(func() (io.WriteCloser, error) { return e.Disk.Create(e.PackPath) })
	defer e.resetNamedOutputs() // closes the file after a failure
	err = run(e)
	writer := e.programAttempt.NamedOutputs
	if writeErr := writer.GetWriteError(); writeErr != nil {
		return writeErr // err attributes it to the app
	}
	if err == nil && e.PackPath != "" {
		e.result.NamedOutputs, err = writer.Finish()
	}
	return err
}
