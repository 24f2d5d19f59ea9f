package namedoutput

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"sync"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/resultformat"
)

// A Pack describes the file of an attempt. The zero Pack means that there is none.
type Pack struct {
	kvfile.Sum
	// ContentDigest depends on the rows of each name, but not on their division into segments.
	ContentDigest uint32
	// Names has the names that the pack has rows of, by their schema.
	Names map[Schema][]string
}

// A Writer writes the pack of one attempt. It is safe for concurrent use.
type Writer struct {
	create func() (io.WriteCloser, error)

	mu       sync.Mutex
	encoder  Encoder
	row      []byte
	buffers  bufferSet
	nameSums []kvfile.Sum // of the name and the written rows of each buffer
	file     io.WriteCloser
	buffered *bufio.Writer // writes to file and sum
	sum      kvfile.Sum
	writeErr error
}

// NewWriter returns a writer that buffers about budget bytes. It calls create for its file
// only if there are rows.
func NewWriter(format resultformat.Format, budget int, create func() (io.WriteCloser, error)) *Writer {
	w := &Writer{create: create, encoder: Encoder{Format: cmp.Or(format, resultformat.Text)}}
	w.buffers = bufferSet{budget: budget, write: w.writeBuffer}
	return w
}

// GetFormat returns the format of the rows that [Writer.WriteRows] takes.
func (w *Writer) GetFormat() resultformat.Format { return w.encoder.Format }

// EmitTo implements [apptask.NamedSink].
func (w *Writer) EmitTo(name string, result any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	row, schema, err := w.encoder.AppendRow(w.row[:0], result)
	if err != nil {
		return fmt.Errorf("emitting to the named output %q: %w", name, err)
	}
	w.row = row
	return w.addRows(name, schema, row)
}

// WriteRows adds whole rows, which are already in the output format, to the named output name.
func (w *Writer) WriteRows(name string, schema Schema, rows []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.addRows(name, schema, rows)
}

func (w *Writer) addRows(name string, schema Schema, rows []byte) error {
	b, err := w.buffers.getBuffer(name, schema)
	if err != nil {
		return err
	}
	return w.buffers.setRows(b, append(b.Rows, rows...))
}

func (w *Writer) writeBuffer(b *buffer) error {
	if w.file == nil && w.writeErr == nil {
		if w.file, w.writeErr = w.create(); w.writeErr != nil {
			w.file = nil
		}
		w.buffered = bufio.NewWriterSize(io.MultiWriter(w.file, &w.sum), 64<<10)
	}
	if w.writeErr != nil {
		return w.writeErr
	}
	for len(w.nameSums) <= b.index {
		var sum kvfile.Sum
		sum.Write([]byte(w.buffers.buffers[len(w.nameSums)].Name))
		w.nameSums = append(w.nameSums, sum)
	}
	w.nameSums[b.index].Write(b.Rows)
	w.writeErr = writeSegment(w.buffered, b.Segment)
	return w.writeErr
}

// GetWriteError returns the first error of creating or writing the file. Any other error of a
// method is a mistake of the app.
func (w *Writer) GetWriteError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writeErr
}

// Finish writes the remaining rows and closes the file.
func (w *Writer) Finish() (Pack, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.buffers.flushAll(); err != nil || w.file == nil {
		return Pack{}, err
	}
	if err := cmp.Or(w.buffered.Flush(), w.closeFile()); err != nil {
		return Pack{}, err
	}
	pack := Pack{Sum: w.sum, Names: map[Schema][]string{}}
	for _, b := range w.buffers.buffers {
		pack.Names[b.Schema] = append(pack.Names[b.Schema], b.Name)
	}
	for _, sum := range w.nameSums {
		pack.ContentDigest += sum.CRC
	}
	return pack, nil
}

// Reset closes any file and discards all rows. The next row creates the file again.
func (w *Writer) Reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFile() // its content is not used
	w.buffers = bufferSet{budget: w.buffers.budget, write: w.writeBuffer}
	w.nameSums, w.sum = nil, kvfile.Sum{}
}

func (w *Writer) closeFile() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
