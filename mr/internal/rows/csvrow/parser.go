// Package csvrow decodes CSV into rows.
//
// A batch is decoded in two passes over the tokens of simd.CSVTokenizer: the
// first finds the records and checks their cell counts, and the second decodes
// one declared column at a time, in a loop specialized for its type.
package csvrow

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/simd"
)

// A Parser decodes the records of a window into a batch.
//
// Its TokenIndex is that of the LF before the next record, so that cell i lies
// between the tokens TokenIndex+i and TokenIndex+i+1.
type Parser struct {
	*batch.Window
	Header  *Header
	builder *batch.Builder

	rowTokens    [batch.MaxRows]uint32 // the TokenIndex of each row of the batch
	endsInQuotes bool                  // the window ends inside a quoted cell
	times        scalar.TimeParser
}

// NewParser returns a parser that reads window and writes to builder. The caller sets Header.
func NewParser(window *batch.Window, builder *batch.Builder) *Parser {
	return &Parser{Window: window, builder: builder}
}

// LoadWindow tokenizes input, which starts at a record boundary at offset in its block.
func (p *Parser) LoadWindow(input []byte, offset int, atEOF bool) {
	text := p.Fill(input, offset, atEOF)
	tokenizer := simd.CSVTokenizer{Delimiter: p.Header.Delimiter}
	p.Tokens = tokenizer.AppendTokens(append(p.Tokens, batch.Padding-1), text, batch.Padding)
	p.endsInQuotes = tokenizer.IsInQuotedCell()
	p.EndAtLastLineFeed()
}

// CheckRemainder returns the error for a window without a complete record that
// cannot grow: it ends at EOF, or else exceeds the size limit.
func (p *Parser) CheckRemainder(atEOF bool) error {
	if !p.endsInQuotes {
		return p.newFormatError(p.Position, batch.ErrRecordTooLong)
	}
	cellStart := int(p.Tokens[len(p.Tokens)-1]) + 1
	if atEOF {
		return p.newFormatError(cellStart, batch.ErrUnclosedQuote)
	}
	return p.newFormatError(cellStart, fmt.Errorf("%w: %w", batch.ErrUnclosedQuote, batch.ErrRecordTooLong))
}

func (p *Parser) newFormatError(position int, cause error) error {
	line, _, _ := bytes.Cut(p.Text[position:len(p.Text)-batch.Padding], []byte("\n"))
	return &batch.FormatError{Offset: p.Origin + position, Value: batch.FormatExcerpt(trimPadding(line)), Err: cause}
}

// DecodeBatch decodes the records that start before the position limit, until
// the batch is full or a record is malformed.
func (p *Parser) DecodeBatch(limit int) {
	b := p.builder
	limit = min(limit, p.End)
	var malformed error
	for malformed == nil {
		if p.frameRegularRecords(limit); p.Position >= limit || len(b.Spans) == b.Rows.Capacity {
			break
		}
		malformed = p.frameRecord()
	}
	rowCount := len(b.Spans)
	if malformed != nil {
		rowCount--
		b.Failures = append(b.Failures, batch.Failure{RowIndex: rowCount, Err: malformed})
	}
	for i := range p.Header.columns {
		p.decodeColumn(&p.Header.columns[i], rowCount)
	}
	// Of the failures of one row, that of the leftmost column remains.
	slices.SortStableFunc(b.Failures, func(x, y batch.Failure) int { return cmp.Compare(x.RowIndex, y.RowIndex) })
	b.Failures = slices.CompactFunc(b.Failures, func(x, y batch.Failure) bool { return x.RowIndex == y.RowIndex })
}

// frameRegularRecords is frameRecord for a run of records that have exactly
// the header's cells and cannot be blank.
func (p *Parser) frameRegularRecords(limit int) {
	b := p.builder
	framer := simd.CSVFramer{
		Text: p.GetTextBase(), Tokens: p.Tokens, Delimiter: p.Header.Delimiter, CellCount: p.Header.cellCount, Limit: limit,
		RowTokens: p.rowTokens[:], Origin: p.Origin,
		Spans: unsafe.Slice((*[2]int)(unsafe.Pointer(unsafe.SliceData(b.Spans))), b.Rows.Capacity),
	}
	rowCount, index := framer.FrameRecords(len(b.Spans), p.TokenIndex)
	b.Spans, p.TokenIndex, p.Position = b.Spans[:rowCount], index, int(p.Tokens[index])+1
}

// frameRecord advances past the next record and, unless it is blank, adds its
// row to the batch. It returns an error if the record is malformed.
func (p *Parser) frameRecord() error {
	first, start := p.TokenIndex, p.Position
	last, invalid := first+1, 0
	for ; p.Text[p.Tokens[last]] != '\n'; last++ {
		if invalid == 0 && p.Text[p.Tokens[last]] != p.Header.Delimiter {
			invalid = last
		}
	}
	p.TokenIndex, p.Position = last, int(p.Tokens[last])+1
	record := bytes.TrimSuffix(p.Text[start:p.Tokens[last]], []byte("\r"))
	if isBlankRecord(record, p.Header.Delimiter) {
		return nil
	}
	row := len(p.builder.Spans)
	p.rowTokens[row] = uint32(first)
	p.builder.Spans = append(p.builder.Spans, batch.Span{Start: p.Origin + start, End: p.Origin + start + len(record)})

	if invalid != 0 {
		cellStart := int(p.Tokens[invalid-1]) + 1
		if bytes.IndexByte(p.Text[cellStart:p.Tokens[invalid]], '\n') >= 0 {
			// The quote that closed this cell probably opens a cell of a later record.
			return p.newFormatError(cellStart, batch.ErrUnclosedQuote)
		}
		cellEnd := min(int(p.Tokens[invalid+1]), start+len(record))
		return p.newRecordError(row, invalid-first-1, cellStart, p.Text[cellStart:cellEnd], batch.ErrTextAfterQuote)
	}
	cellCount, expected := last-first, p.Header.cellCount
	for cellCount > expected && p.isEmptyCell(first+cellCount-1) {
		cellCount--
	}
	if cellCount < len(p.Header.Names) || cellCount > expected {
		cause := fmt.Errorf("%w: %d, expected %d", batch.ErrCellCount, cellCount, len(p.Header.Names))
		return p.newRecordError(row, min(cellCount, expected), start, record, cause)
	}
	return nil
}

// isEmptyCell reports whether the cell after the token at index is empty.
func (p *Parser) isEmptyCell(index int) bool {
	content, _ := unquoteCell(p.Text[p.Tokens[index]+1 : p.Tokens[index+1]])
	return len(content) == 0
}

// isBlankRecord reports whether record has only delimiters and whitespace.
func isBlankRecord(record []byte, delimiter byte) bool {
	for _, b := range record {
		if b != delimiter && b != ' ' && b != '\t' && b != '\r' {
			return false
		}
	}
	return true
}

// newRecordError returns the error for value, at position in the cell at cellIndex of row.
func (p *Parser) newRecordError(row, cellIndex, position int, value []byte, cause error) error {
	err := &batch.RecordError{
		Span: p.builder.Spans[row], Offset: p.Origin + position,
		ColumnNumber: cellIndex + 1, Value: batch.FormatExcerpt(value), Err: cause,
	}
	if cellIndex < len(p.Header.Names) {
		err.Column = p.Header.Names[cellIndex]
	}
	return err
}
