package program

import (
	"fmt"
	"io"
	"sync"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
)

// A wholeFileProgram calls the Go function MapFile once for each file.
type wholeFileProgram struct{ recordProgram }

func (p *wholeFileProgram) GetTraits() Traits {
	traits := p.recordProgram.GetTraits()
	traits.Splittable, traits.CanSkipRecords, traits.ReadsRawBytes = false, false, true
	return traits
}

func (p *wholeFileProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	if source.ReadFile == nil {
		return fmt.Errorf("mapping %s: the app's Map takes whole files, but this input is a stream of lines", source.Name)
	}
	return runWithTask(attempt, source.Name, sink, func(task *app.Task) error {
		if ids := source.IDs; ids != nil {
			apptask.SetRecordIDSource(task, func() int64 { return ids.BaseID }, ids.MaxID)
		}
		return source.ReadFile(func(content *io.SectionReader) error {
			if source.IsSelected != nil && !source.IsSelected(source.IDs.BaseID) {
				return nil
			}
			file := appFile{io.NewSectionReader(cancellableReader{attempt, content}, 0, content.Size())}
			err := apptask.CallApp(func() error { return p.app.MapFile(task, file) })
			if taskErr := apptask.GetTaskError(task); taskErr != nil {
				err = taskErr
			}
			if sinkErr := attempt.CheckSink(sink); sinkErr != nil || err == nil {
				return sinkErr
			}
			return fmt.Errorf("mapping %s: %w", source.Name, err)
		})
	})
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// An appFile is the argument of MapFile.
type appFile struct{ *io.SectionReader }

// WriteTo saves io.Copy the allocation of a buffer, which costs more than reading a small file.
func (f appFile) WriteTo(destination io.Writer) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(destination, f.SectionReader, buffer[:])
}

// A cancellableReader records each read as progress, and fails once attempt is cancelled.
type cancellableReader struct {
	attempt *Attempt
	content io.ReaderAt
}

func (c cancellableReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := c.attempt.Context.Err(); err != nil {
		return 0, err
	}
	c.attempt.Tracker.Mark()
	return c.content.ReadAt(buffer, offset)
}
