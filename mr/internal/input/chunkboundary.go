package input

import (
	"bytes"
	"io"
	"strings"

	"mapreduce/mr/internal/rows"
)

// A boundaryScanner finds the record boundaries of one file or archive member. It is given
// each byte of that text once and in order, so it may keep state such as an open quote.
type boundaryScanner interface {
	// scanRecords consumes block up to the first boundary that is at or after minSize bytes,
	// or that ends record number maxRecords of this call. Without one it consumes all of block.
	// It returns the bytes consumed, and the records that end within them.
	scanRecords(block []byte, minSize int64, maxRecords int) (size, recordCount int, isAtBoundary bool)
	// locateChunk describes a chunk that starts after the bytes consumed so far.
	locateChunk() Chunk
	// getPendingSize returns the number of bytes consumed after the last boundary.
	getPendingSize() int64
	// hasPendingRecord reports whether those bytes are a record if the text ends there.
	hasPendingRecord() bool
}

// lineScanner is the [boundaryScanner] for records that end in LF.
type lineScanner struct{ lineCount, pendingSize int64 }

func (s *lineScanner) locateChunk() Chunk {
	return Chunk{StartsMidFile: true, LinesBefore: s.lineCount}
}
func (s *lineScanner) getPendingSize() int64  { return s.pendingSize }
func (s *lineScanner) hasPendingRecord() bool { return s.pendingSize > 0 }

func (s *lineScanner) scanRecords(block []byte, minSize int64, maxRecords int) (size, recordCount int, isAtBoundary bool) {
	size = len(block)
	start := int(min(max(minSize-1, 0), int64(size)))
	if index := bytes.IndexByte(block[start:], '\n'); index >= 0 {
		size, isAtBoundary = start+index+1, true
	}
	if recordCount = bytes.Count(block[:size], []byte{'\n'}); recordCount >= maxRecords {
		size, recordCount, isAtBoundary = 0, maxRecords, true
		for range maxRecords {
			size += bytes.IndexByte(block[size:], '\n') + 1
		}
	}
	s.lineCount += int64(recordCount)
	if s.pendingSize += int64(size); recordCount > 0 {
		s.pendingSize = int64(size - bytes.LastIndexByte(block[:size], '\n') - 1)
	}
	return size, recordCount, isAtBoundary
}

// newScanner returns the scanner for a file or member, and the reader that replaces its text.
func (s *SequentialSource) newScanner(text io.Reader) (boundaryScanner, io.Reader, error) {
	if s.reader.RowDetector == nil {
		return new(lineScanner), text, nil
	}
	layout, head, rest, err := detectStreamLayout(s.reader.RowDetector, text)
	if err != nil {
		return nil, nil, err
	}
	readers := []io.Reader{bytes.NewReader(head), rest}
	if layout.Format == rows.JSONArray {
		// An array that is truncated after a comma must have a last chunk, whose task reports that.
		readers = append(readers, strings.NewReader(" "))
	}
	scanner := &rowScanner{
		records: rows.NewScanner(layout), text: io.MultiReader(readers...),
		header: head[:layout.DataOffset:layout.DataOffset], countsRecords: s.policy.RecordLimit > 0,
	}
	return scanner, scanner, nil
}

// rowScanner is the [boundaryScanner] for rows.
type rowScanner struct {
	records       *rows.Scanner
	text          io.Reader
	header        []byte // all that precedes the first record
	countsRecords bool
	position      TextPosition
}

// Read ends the text within a record that exceeds the size limit, as after an unclosed
// quote. The task that reads the record then fails the job, and names its line.
func (s *rowScanner) Read(buffer []byte) (int, error) {
	if s.getPendingSize() > rows.MaxRecordSize+1 {
		return 0, io.EOF
	}
	return s.text.Read(buffer)
}

func (s *rowScanner) getPendingSize() int64  { return s.records.GetPendingSize() }
func (s *rowScanner) hasPendingRecord() bool { return s.records.HasPendingRecord() }

func (s *rowScanner) locateChunk() Chunk {
	return Chunk{StartsMidFile: true, LinesBefore: s.position.LinesBefore, ColumnsBefore: s.position.Offset - s.position.LineStart, Head: s.header}
}

func (s *rowScanner) scanRecords(block []byte, minSize int64, maxRecords int) (size, recordCount int, isAtBoundary bool) {
	if !s.countsRecords {
		maxRecords = rows.NoLimit
	}
	headerSize := int(min(max(int64(len(s.header))-s.position.Offset, 0), int64(len(block))))
	size, recordCount, isAtBoundary = s.records.ScanRecords(block[headerSize:], minSize-int64(headerSize), maxRecords)
	s.position.Write(block[:headerSize+size])
	return headerSize + size, recordCount, isAtBoundary
}
