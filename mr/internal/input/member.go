package input

import (
	"bytes"
	"context"
	"io"
	"unsafe"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/storage"
)

// A Member is what an app sees as one file, or as one range of a file: a [FileRange] or, if
// that is an archive, one file in it. It is valid during the callback of [Reader.ReadMembers].
// The member of a sequential range can be read only once.
type Member struct {
	Name  string
	Index int // among the members of the range

	ctx       context.Context
	reader    *Reader
	fileRange FileRange
	text      io.Reader // nil unless the range is sequential

	firstRecordID int64
}

// ReadMembers calls consume for each member of fileRange.
func (r *Reader) ReadMembers(ctx context.Context, fileRange FileRange, consume func(*Member) error) error {
	m := &Member{Name: fileRange.File.Name, ctx: ctx, reader: r, fileRange: fileRange, firstRecordID: fileRange.File.FirstRecordID}
	if !r.IsSequential(fileRange) {
		return consume(m)
	}
	return r.readTexts(ctx, fileRange, func(name string, text io.Reader) error {
		counter := &codec.CountingReader{Source: r.Tracker.MeasureReads(progress.Decoding, text)}
		m.Name, m.text = name, counter
		if err := consume(m); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, counter)
		m.Index, m.firstRecordID = m.Index+1, GetNextMemberID(m.firstRecordID, counter.ByteCount)
		return wrapReadError(ctx, name, err)
	})
}

// readText calls consume with the text of m and its offset.
func (m *Member) readText(consume func(text io.Reader, offset int64) error) error {
	if m.text != nil {
		return consume(m.text, 0)
	}
	return m.reader.readLines(m.fileRange, consume)
}

// ReadBlocks is [Reader.ReadBlocks] for m alone.
func (m *Member) ReadBlocks(consume func(block []byte, offset int64) error) error {
	f := &m.fileRange.File
	return m.readText(func(text io.Reader, offset int64) error {
		if m.text != nil {
			text = m.reader.convertLineEnds(f, text)
		}
		lines := newBlockReader(m.ctx, m.Name, text, offset)
		lines.RejectCRLineEnds = offset == f.getTextStart() && !f.IsResult && !m.fileRange.StartsMidFile()
		lines.IsWordRune = m.reader.IsWordRune
		return lines.ForEachBlock(m.reader.buffer, consume)
	})
}

// ReadAll returns the text of m, decoded and without a byte-order mark. Line ends are as
// in the file, and a line may have any length.
func (m *Member) ReadAll() (string, error) {
	content := new(bytes.Buffer)
	if m.text == nil {
		content.Grow(int(m.fileRange.End-m.fileRange.Start) + bytes.MinRead)
	}
	err := m.readText(func(text io.Reader, _ int64) error {
		_, err := content.ReadFrom(text)
		if err == format.ErrIncompleteLine {
			content.Truncate(bytes.LastIndexByte(content.Bytes(), '\n') + 1)
			return nil
		}
		return wrapReadError(m.ctx, m.Name, err)
	})
	if err != nil {
		return "", err
	}
	return unsafe.String(unsafe.SliceData(content.Bytes()), content.Len()), nil // nothing else refers to the bytes
}

// ReadHead returns the first size bytes of the text of the file of m, or all of it if it is
// shorter. If the range is sequential, it must precede ReadBlocks.
func (m *Member) ReadHead(size int) ([]byte, error) {
	if m.text == nil {
		return m.reader.ReadHead(m.fileRange, size)
	}
	text := m.reader.convertLineEnds(&m.fileRange.File, m.text)
	head, err := io.ReadAll(io.LimitReader(text, int64(size)))
	m.text = io.MultiReader(bytes.NewReader(bytes.Clone(head)), text)
	return head, wrapReadError(m.ctx, m.Name, err)
}

// ReadHead returns the first size bytes of the text of the plain file of fileRange, or all
// of it if it is shorter.
func (r *Reader) ReadHead(fileRange FileRange, size int) ([]byte, error) {
	if chunk := fileRange.Chunk; chunk != nil && chunk.StartsMidFile {
		return chunk.Head[:min(len(chunk.Head), size)], nil
	}
	f, start := &fileRange.File, fileRange.File.getTextStart()
	if fileRange.Chunk != nil {
		start, size = fileRange.Start, min(size, int(fileRange.End-fileRange.Start))
	}
	source, err := f.getSnapshot(storage.Local{Disk: r.Disk}).Open(r.Tracker)
	if err != nil {
		return nil, wrapError(f.Name, err)
	}
	defer source.Close()
	head := make([]byte, min(int64(size), f.Size-start))
	_, err = source.ReadAt(head, start)
	return head, wrapError(f.Name, err)
}
