package program

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/rows"
)

// initialHeadSize is the size of the first read for a file's header.
const initialHeadSize = 4 << 10

// noRow is the row index of a failure that no row caused.
const noRow = -1

// A batchConsumer processes rows. With an error it returns the index of the row that caused it, or noRow.
type batchConsumer func(rows.Batch) (failedIndex int, err error)

// A rowReader decodes the blocks of lines of a [Source] into batches of rows.
type rowReader struct {
	schema  *rows.Schema
	format  rows.Format
	decoder *rows.Decoder
	rowSize uintptr

	blockOffset int64 // of the current block of a [RowSource]
	batchCount  int
	tracker     *progress.Tracker // of the current attempt; may be nil

	// The state of the current source.
	name      string
	consume   batchConsumer
	hasLayout bool
	tail      []byte // text that the decoder has not consumed; it precedes the next block
}

func newRowReader(rowType reflect.Type, format rows.Format) (*rowReader, error) {
	schema, err := rows.Compile(rowType)
	if err != nil {
		return nil, err
	}
	return &rowReader{schema: schema, format: format, rowSize: rowType.Size(), decoder: rows.NewDecoder(schema)}, nil
}

// readRows calls consume for all rows of source. It reports a bad record, and a failure
// of consume for one row, to source as a [*record.LineError].
func (r *rowReader) readRows(source Source, consume batchConsumer) error {
	if source.Rows != nil {
		return r.readRowSource(source.Rows, consume)
	}
	r.name, r.consume, r.hasLayout = source.Name, consume, false
	defer func() { r.consume, r.tail = nil, nil }()
	if source.StartsMidFile {
		if err := r.readLayout(source); err != nil {
			return err
		}
	}
	if err := source.ReadBlocks(r.decodeBlock); err != nil {
		return err
	}
	rest := r.tail
	err := r.decodeText(rest, true)
	if failure, ok := err.(*record.LineError); ok { // source can no longer locate or skip it
		return failure.Describe(rest, r.name)
	}
	return err
}

// readLayout detects the layout from the start of the file.
func (r *rowReader) readLayout(source Source) error {
	for size := initialHeadSize; !r.hasLayout; size *= 4 {
		head, err := source.ReadHead(size)
		if err != nil {
			return err
		}
		if _, err := r.detectLayout(head, len(head) < size); err != nil {
			return err
		}
	}
	return nil
}

// detectLayout sets the decoder's layout unless head is too short, and returns the offset
// of the first record.
func (r *rowReader) detectLayout(head []byte, isWholeFile bool) (dataOffset int, err error) {
	layout, err := rows.Detect(head, isWholeFile, r.format, r.schema)
	if errors.Is(err, rows.ErrHeadTooShort) {
		return 0, nil
	}
	if err != nil {
		return 0, r.newFileError(err)
	}
	r.decoder.SetLayout(layout)
	r.hasLayout = true
	return layout.DataOffset, nil
}

// decodeBlock decodes the tail followed by block.
func (r *rowReader) decodeBlock(block []byte) error {
	text, tailSize := block, len(r.tail)
	if tailSize > 0 {
		r.tail = append(r.tail, block...)
		text = r.tail
	}
	err := r.decodeText(text, false)
	if failure, ok := err.(*record.LineError); ok {
		// A record that starts in the tail is reported at the first line of block.
		failure.Start = max(failure.Start-tailSize, 0)
		failure.End = max(failure.End-tailSize, bytes.IndexByte(block, '\n')+1)
	}
	return err
}

// decodeText decodes the complete records of text, which either starts at r.tail or does
// not overlap it, and stores the remainder in r.tail.
func (r *rowReader) decodeText(text []byte, atEOF bool) (err error) {
	offset := 0
	if !r.hasLayout {
		offset, err = r.detectLayout(text, atEOF)
	}
	if r.hasLayout {
		err = r.decodeRecords(text, offset, atEOF)
		offset += r.decoder.GetConsumedSize()
	}
	if err != nil {
		r.tail = r.tail[:0]
	} else if offset > 0 || len(r.tail) == 0 { // a long record is not copied for each block
		r.tail = append(r.tail[:0], text[offset:]...)
	}
	return err
}

// decodeRecords passes the rows of text[offset:] to r.consume.
func (r *rowReader) decodeRecords(text []byte, offset int, atEOF bool) error {
	r.decoder.SetBlock(text[offset:], rows.NoLimit, atEOF)
	for {
		batch, err := r.decoder.DecodeBatch()
		if badRecord, ok := err.(*rows.RecordError); ok {
			return newLineError(text, offset, badRecord.Span, &apptask.Error{Err: err})
		}
		if err != nil {
			return r.newFileError(err)
		}
		if len(batch.Spans) == 0 {
			return nil
		}
		if index, err := r.consume(batch); index != noRow {
			return newLineError(text, offset, batch.Spans[index], err)
		} else if err != nil {
			return err
		}
	}
}

// newFileError returns the error for a file that cannot be decoded any further.
func (r *rowReader) newFileError(err error) error {
	return &apptask.Error{Err: fmt.Errorf("reading %s: %w", r.name, err)}
}

// newLineError returns cause for the lines of text that hold the record at span, which is
// relative to offset.
func newLineError(text []byte, offset int, span rows.Span, cause error) *record.LineError {
	start, end := offset+span.Start, offset+span.End
	return &record.LineError{Start: bytes.LastIndexByte(text[:start], '\n') + 1, End: end + bytes.IndexByte(text[end:], '\n') + 1, Err: cause}
}
