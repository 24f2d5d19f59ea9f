package rows

import (
	"bytes"

	"mapreduce/mr/internal/simd"
)

// scanSegmentSize is the number of bytes that a Scanner tokenizes at a time.
const scanSegmentSize = 4 << 10

// A Scanner finds record boundaries without decoding. Unlike [FindLastRecordEnd] it keeps
// its state between blocks, so it reads each byte once however long a record is.
type Scanner struct {
	layout     Layout
	blankBytes string // a record of only these bytes is not counted
	csv        simd.CSVTokenizer
	json       simd.JSONTokenizer
	depth      int
	isClosed   bool // the closing bracket of the array has been consumed
	tokens     []uint32

	pendingSize int64
	hasContent  bool // the bytes after the last boundary are not blank
}

// NewScanner returns a scanner for text that starts at a record boundary.
func NewScanner(layout Layout) *Scanner {
	s := &Scanner{layout: layout, blankBytes: " \t\r\n", tokens: make([]uint32, 0, scanSegmentSize+simd.TokenSlack)}
	switch layout.Format {
	case CSV:
		s.blankBytes += string(layout.header.Delimiter)
	case JSONArray:
		s.blankBytes += ",]"
	}
	s.resetTokenizers()
	return s
}

// GetPendingSize returns the number of bytes consumed after the last boundary.
func (s *Scanner) GetPendingSize() int64 { return s.pendingSize }

// HasPendingRecord reports whether those bytes are a record if the text ends there.
func (s *Scanner) HasPendingRecord() bool { return s.hasContent }

// ScanRecords consumes block up to the first boundary that is at or after minSize bytes, or
// that ends record number maxRecords of this call. Without one it consumes all of block.
// With [NoLimit] as maxRecords it counts no records, which is faster. In an array, only a
// comma gives a boundary.
func (s *Scanner) ScanRecords(block []byte, minSize int64, maxRecords int) (size, recordCount int, isAtBoundary bool) {
	recordStart := 0
	if maxRecords == NoLimit {
		recordStart = s.skipUnquotedLines(block[:min(max(minSize-1, 0), int64(len(block)))])
	}
	for start := recordStart; start < len(block); start += scanSegmentSize {
		for _, index := range s.findTerminators(block[start:min(start+scanSegmentSize, len(block))]) {
			end := start + int(index) + 1
			if maxRecords != NoLimit && (s.hasContent || !s.isBlank(block[recordStart:end])) {
				recordCount++
			}
			recordStart, s.pendingSize, s.hasContent = end, 0, false
			if int64(end) >= minSize || recordCount == maxRecords {
				s.resetTokenizers()
				return end, recordCount, true
			}
		}
	}
	s.pendingSize += int64(len(block) - recordStart)
	s.hasContent = s.hasContent || !s.isBlank(block[recordStart:])
	return len(block), recordCount, false
}

func (s *Scanner) isBlank(text []byte) bool { return len(bytes.TrimLeft(text, s.blankBytes)) == 0 }

func (s *Scanner) resetTokenizers() {
	s.json, s.depth, s.isClosed = simd.JSONTokenizer{Separator: ','}, 0, false
	if s.layout.Format == CSV {
		s.csv = simd.CSVTokenizer{Delimiter: s.layout.header.Delimiter}
	}
}

// skipUnquotedLines consumes the lines of text that need no tokenizer, and returns their size.
func (s *Scanner) skipUnquotedLines(text []byte) (size int) {
	if s.layout.Format == JSONArray || s.csv.IsInQuotedCell() {
		return 0
	}
	if s.layout.Format == CSV {
		text, _, _ = bytes.Cut(text, []byte(`"`))
	}
	if size = bytes.LastIndexByte(text, '\n') + 1; size > 0 {
		s.pendingSize, s.hasContent = 0, false
		s.resetTokenizers()
	}
	return size
}

// findTerminators returns the indexes of the bytes of segment that end a record.
func (s *Scanner) findTerminators(segment []byte) []uint32 {
	terminators := s.tokens[:0]
	switch s.layout.Format {
	case CSV:
		for _, token := range s.csv.AppendTokens(s.tokens, segment, 0) {
			if segment[token] == '\n' {
				terminators = append(terminators, token)
			}
		}
	case JSONArray:
		for _, token := range s.json.AppendTokens(s.tokens, segment, 0) {
			switch b := segment[token]; {
			case b == '{' || b == '[':
				s.depth++
			case b == '}' || b == ']':
				s.depth--
				s.isClosed = s.isClosed || s.depth < 0
			case b == ',' && s.depth == 0 && !s.isClosed:
				terminators = append(terminators, token)
			}
		}
	default:
		end := 0
		for line := range bytes.Lines(segment) {
			if end += len(line); segment[end-1] == '\n' {
				terminators = append(terminators, uint32(end-1))
			}
		}
	}
	return terminators
}
