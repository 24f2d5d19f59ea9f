package input

// Rows are read from record boundary to record boundary; see "Splitting a file" in package rows.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/storage"
)

// NoRowStart is the start of a range in which no record starts, and the end of a range
// after which none does.
const NoRowStart = math.MaxInt64

const (
	initialHeadSize = 4 << 10
	guessWindowSize = 64 << 10
)

// errGuessOverrun bounds the cost of a wrong guess, after which a quote may never close.
var errGuessOverrun = errors.New("the last record extends too far for a range whose start is unverified")

// A RowBlock is the argument of [rows.Decoder.SetBlock], and where it is in its file.
type RowBlock struct {
	Layout rows.Layout
	Text   []byte
	Offset int64 // as in [Reader.ReadBlocks]
	Limit  int
	AtEOF  bool
}

// A RowConsumer returns what a [rows.Decoder] does for block. The text that it does not
// consume starts the next block.
type RowConsumer func(block RowBlock) (consumedSize int, isDone bool, err error)

// RowBounds are the record boundaries at which the reading of a range started and ended.
type RowBounds struct{ Start, End int64 }

// NormalizeRowStart returns the [RowBounds.Start] of p if offset is the first record boundary
// from p.Start on. The end of the file is in the last range, which checks how an array ends.
func (p FileRange) NormalizeRowStart(offset int64) int64 {
	if offset > p.End || offset == p.End && p.End < p.File.Size {
		return NoRowStart
	}
	return offset
}

// IsRowStartGuessed reports whether the rows of p are read from an unverified boundary.
func (p FileRange) IsRowStartGuessed() bool { return p.Start > 0 && p.RowStart == 0 }

// ReadRows calls consume with the records that start in the range of m. r.RowDetector must be set.
func (m *Member) ReadRows(consume RowConsumer) (bounds RowBounds, err error) {
	r := m.reader
	if m.text == nil {
		return r.readRowRange(m.fileRange, io.Discard, consume)
	}
	layout, head, text, err := detectStreamLayout(r.RowDetector, r.convertLineEnds(&m.fileRange.File, m.text))
	if err != nil {
		return bounds, wrapReadError(m.ctx, m.Name, err)
	}
	stream := rowStream{
		text: io.MultiReader(bytes.NewReader(head[layout.DataOffset:]), text), consumed: io.Discard, end: NoRowStart, maxOffset: NoRowStart,
		wrapError: func(err error) error { return wrapReadError(m.ctx, m.Name, err) },
	}
	bounds.End, err = stream.forEachBlock(RowBlock{Layout: layout, Text: r.buffer, Offset: int64(layout.DataOffset)}, consume)
	return bounds, err
}

// detectStreamLayout reads head from text, and returns the reader of what follows it.
func detectStreamLayout(detector *rows.Detector, text io.Reader) (layout rows.Layout, head []byte, rest io.Reader, err error) {
	for examinedSize := 0; ; {
		head = slices.Grow(head, initialHeadSize)
		byteCount, readErr := text.Read(head[len(head):cap(head)])
		if head = head[:len(head)+byteCount]; readErr != nil && !isEndOfText(readErr) {
			return layout, nil, nil, readErr
		}
		if readErr != nil {
			text = failingReader{readErr}
		} else if len(head) > initialHeadSize && len(head) < 2*examinedSize {
			continue
		}
		examinedSize = len(head)
		if layout, err = detector.DetectLayout(head, readErr != nil); !errors.Is(err, rows.ErrHeadTooShort) {
			return layout, head, text, err
		}
	}
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// readRowRange is [Member.ReadRows] for plain text. It writes to hash what determines the
// records, other than the bytes that consume is given.
func (r *Reader) readRowRange(fileRange FileRange, hash io.Writer, consume RowConsumer) (bounds RowBounds, _ error) {
	f, chunk := &fileRange.File, fileRange.Chunk
	if chunk != nil {
		f.HasBOM = false // these bytes are already decoded
	}
	err := r.readAndRecord(f, func(source *storage.SnapshotReader) error {
		layout, header, dataStart, err := r.detectRangeLayout(source, fileRange)
		if err == nil {
			bounds.Start, err = findRowStart(source, fileRange, layout, dataStart)
		}
		if err != nil {
			return wrapError(f.Name, err)
		}
		// The checksum also covers the bytes before the first record: in the first range the
		// header, which counts as its lines, and otherwise the end of the previous record.
		rangeStart, skippedEnd := max(fileRange.Start, f.getTextStart()), min(bounds.Start, fileRange.End)
		if fileRange.Start == 0 {
			skippedEnd = dataStart
		}
		r.hasher.Reset(storage.SelectAlgorithm(f.IsResult), rangeStart)
		skipped := io.NewSectionReader(source, rangeStart, max(skippedEnd-rangeStart, 0))
		if _, err := io.CopyBuffer(io.MultiWriter(&r.hasher, hash), skipped, r.buffer); err != nil {
			return wrapError(f.Name, err)
		}
		if fileRange.Start > 0 {
			r.hasher.MarkLinesStart()
		}
		stream := rowStream{consumed: &r.hasher, end: fileRange.End, maxOffset: NoRowStart, wrapError: func(err error) error { return wrapError(f.Name, err) }}
		if layout.Format != rows.JSONArray {
			stream.plannedSize = f.Size
		} else if fileRange.End == f.Size && (chunk == nil || !chunk.EndsMidFile) {
			stream.end = NoRowStart
		}
		fmt.Fprintf(hash, "\n%d %q %d %d %d\n", layout.Format, header, rangeStart, bounds.Start, stream.end)
		if bounds.End = bounds.Start; bounds.Start >= stream.end {
			return nil
		}
		if fileRange.IsRowStartGuessed() && layout.Format != rows.JSONLines {
			stream.maxOffset = fileRange.End + max(fileRange.End-fileRange.Start, format.BlockSize)
		}
		stream.text = io.NewSectionReader(source, bounds.Start, math.MaxInt64-bounds.Start)
		bounds.End, err = stream.forEachBlock(RowBlock{Layout: layout, Text: r.buffer, Offset: bounds.Start}, consume)
		return err
	})
	return bounds, err
}

// detectRangeLayout returns the layout of the text that fileRange is part of, the bytes of that
// text before its first record, and the offset of the first record boundary in source.
func (r *Reader) detectRangeLayout(source io.ReaderAt, fileRange FileRange) (layout rows.Layout, header []byte, dataStart int64, err error) {
	if chunk := fileRange.Chunk; chunk != nil && chunk.StartsMidFile {
		layout, err = r.RowDetector.DetectLayout(chunk.Head, true)
		return layout, chunk.Head, 0, err
	}
	textStart := fileRange.File.getTextStart()
	layout, head, _, err := detectStreamLayout(r.RowDetector, io.NewSectionReader(source, textStart, math.MaxInt64-textStart))
	return layout, head[:layout.DataOffset], textStart + int64(layout.DataOffset), err
}

// findRowStart returns the [RowBounds.Start] of fileRange, which it guesses unless it is known.
func findRowStart(source io.ReaderAt, fileRange FileRange, layout rows.Layout, dataStart int64) (int64, error) {
	switch {
	case fileRange.Start == 0:
		return dataStart, nil
	case fileRange.RowStart > 0:
		return fileRange.NormalizeRowStart(fileRange.RowStart), nil
	case fileRange.Start <= dataStart:
		return fileRange.NormalizeRowStart(dataStart), nil
	}
	offset := fileRange.Start - 1
	for size := int64(guessWindowSize); ; size *= 2 {
		window := make([]byte, min(size, fileRange.File.Size-offset))
		if _, err := source.ReadAt(window, offset); err != nil {
			return 0, err
		}
		if index := rows.GuessRecordStart(window, layout); index >= 0 {
			return fileRange.NormalizeRowStart(offset + int64(index)), nil
		}
		if offset+size >= fileRange.End || size > rows.MaxRecordSize {
			return NoRowStart, nil
		}
	}
}

// hashRowRange is [Reader.HashRange] for the rows of plain text.
func (r *Reader) hashRowRange(fileRange FileRange, hash io.Writer) error {
	var scanner *rows.Scanner
	var totalSize int
	var hasReachedEOF bool
	_, err := r.readRowRange(fileRange, hash, func(block RowBlock) (int, bool, error) {
		if scanner == nil {
			scanner = rows.NewScanner(block.Layout)
		}
		size, _, isAtBoundary := scanner.ScanRecords(block.Text, int64(block.Limit), rows.NoLimit)
		totalSize, hasReachedEOF = totalSize+size, block.AtEOF && !isAtBoundary
		_, err := hash.Write(block.Text[:size])
		return size, isAtBoundary || block.AtEOF, err
	})
	if err == nil {
		_, err = fmt.Fprintf(hash, "\n%t %d", hasReachedEOF, totalSize)
	}
	return err
}
