package input

import (
	"bytes"
	"context"
	"io"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/storage"
)

// A rowStream divides text, which starts at a record boundary, into [RowBlock] values.
type rowStream struct {
	text      io.Reader
	consumed  io.Writer // receives the bytes that are consumed; must not fail
	end       int64     // reading stops at the first boundary from here on
	maxOffset int64     // reading past it is errGuessOverrun
	// If plannedSize is positive and the text is longer, an unterminated last record is
	// still being written, and is omitted.
	plannedSize int64
	wrapError   func(error) error
}

// forEachBlock returns the [RowBounds.End]. block has the layout, the offset of s.text, and a buffer as its Text.
func (s rowStream) forEachBlock(block RowBlock, consume RowConsumer) (end int64, _ error) {
	allocation := block.Text
	buffer, size := format.AlignRead(allocation, nil), 0
	for maxReadSize := 4 * format.ProbeSize; ; maxReadSize = min(2*maxReadSize, format.BlockSize) {
		readOffset := block.Offset + int64(size)
		if readOffset > s.maxOffset {
			return 0, s.wrapError(errGuessOverrun)
		}
		readSize := maxReadSize
		if remaining := s.end - readOffset; remaining < int64(readSize) {
			readSize = min(int(max(remaining, -remaining))+format.ProbeSize, readSize)
		}
		if size > format.BlockSize {
			readSize = min(size, rows.MaxRecordSize/8) // a long record is tokenized again for each read
		}
		if size+readSize > len(buffer) {
			if size+readSize > len(allocation) {
				allocation = make([]byte, 2*size+readSize)
			}
			copy(allocation, buffer[:size])
			buffer = allocation
		}
		added, err := readBlock(s.text, buffer[size:size+readSize], false)
		if err != nil && err != io.EOF {
			return 0, s.wrapError(err)
		}
		size += len(added)
		hasGrown := s.plannedSize > 0 && block.Offset+int64(size) > s.plannedSize
		block.Text, block.AtEOF, block.Limit = buffer[:size], err == io.EOF && !hasGrown, rows.NoLimit
		if s.end != NoRowStart {
			block.Limit = int(s.end - block.Offset)
		}
		consumedSize, isDone, consumeErr := consume(block)
		if consumeErr != nil {
			return 0, consumeErr
		}
		s.consumed.Write(buffer[:consumedSize])
		block.Offset += int64(consumedSize)
		buffer, size = format.AlignRead(allocation, buffer[consumedSize:size]), size-consumedSize
		switch {
		case isDone && s.end != NoRowStart && block.Layout.Format == rows.JSONArray && size > 0 && buffer[0] == ']':
			s.end = NoRowStart // the range with the last element checks the rest of the file
		case isDone && block.Offset >= s.end:
			return block.Offset, nil
		case isDone:
			s.consumed.Write(buffer[:size])
			return NoRowStart, nil
		case err == io.EOF:
			return NoRowStart, nil
		}
	}
}

// A TextPosition is an offset in a text, and the line that contains it.
type TextPosition struct {
	Offset      int64
	LinesBefore int64
	LineStart   int64 // valid if the position has only advanced
}

// Write advances p past text. It never fails.
func (p *TextPosition) Write(text []byte) (int, error) {
	if count := bytes.Count(text, []byte{'\n'}); count > 0 {
		p.LinesBefore += int64(count)
		p.LineStart = p.Offset + int64(bytes.LastIndexByte(text, '\n')) + 1
	}
	p.Offset += int64(len(text))
	return len(text), nil
}

// SeekPosition moves position to offset in the plain file f, in either direction.
func (r *Reader) SeekPosition(ctx context.Context, f File, position *TextPosition, offset int64) error {
	_, err := r.readSnapshot(&f, func(source *storage.SnapshotReader) error {
		if offset >= position.Offset {
			return r.advancePosition(ctx, f.Name, io.NewSectionReader(source, position.Offset, offset-position.Offset), position, offset)
		}
		var between TextPosition
		size := position.Offset - offset
		err := r.advancePosition(ctx, f.Name, io.NewSectionReader(source, offset, size), &between, size)
		position.Offset, position.LinesBefore = offset, position.LinesBefore-between.LinesBefore
		return err
	})
	return err
}

// LocateOffsets calls consume with the position of each of the ascending offsets in the
// text of m, whose range must be sequential.
func (m *Member) LocateOffsets(offsets []int64, consume func(TextPosition)) error {
	var position TextPosition
	text := m.reader.convertLineEnds(&m.fileRange.File, m.text)
	for _, offset := range offsets {
		if err := m.reader.advancePosition(m.ctx, m.Name, text, &position, offset); err != nil {
			return err
		}
		consume(position)
	}
	return nil
}

// advancePosition reads text, which continues at position, up to offset.
func (r *Reader) advancePosition(ctx context.Context, name string, text io.Reader, position *TextPosition, offset int64) error {
	for position.Offset < offset && ctx.Err() == nil {
		block, err := readBlock(text, r.buffer[:min(int64(len(r.buffer)), offset-position.Offset)], false)
		if position.Write(block); err != nil && position.Offset < offset {
			return wrapReadError(ctx, name, err)
		}
	}
	return context.Cause(ctx)
}
