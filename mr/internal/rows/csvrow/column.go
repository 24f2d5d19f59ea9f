package csvrow

import (
	"bytes"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
	"mapreduce/mr/internal/simd"
)

// decodeColumn stores the cells of c in the first rowCount rows of the batch.
// A specialized loop stores runs of cells that have the common form of the
// field's type, and storeCell stores each cell at which that loop stops.
func (p *Parser) decodeColumn(c *column, rowCount int) {
	if rowCount == 0 {
		return
	}
	b, t := p.builder, c.field.Type
	cells := simd.CSVColumn{
		Text: p.GetTextBase(), Tokens: unsafe.Pointer(&p.Tokens[c.index]), RowTokens: p.rowTokens[:rowCount],
		RowSize: p.Header.rowSize,
	}
	isDirect := c.field.Embedded == nil
	if isDirect {
		cells.Fields = b.LocateField(b.GetRow(0), c.field)
	}
	mark := byte('.')
	if c.style == scalar.DecimalComma {
		mark = ','
	}
	for row := 0; row < rowCount; row++ {
		start, end := cells.LocateCell(row)
		nextRow := row
		switch {
		case !isDirect || start >= end:
		case t.Kind == schema.String:
			var usedSize int
			nextRow, usedSize = cells.CopyStrings(row, b.GetUnusedText())
			b.CommitText(usedSize)
		case t.Kind == schema.Float64 && end-start <= simd.MaxShortFloatSize && p.Text[start] != '"':
			nextRow = cells.ParseFloats(row, mark, getAmbiguousFractionDigits(c.style, mark))
		case t.Kind == schema.Float64:
			nextRow = p.parseLongFloats(&cells, row, c.style)
		case t.Kind == schema.Int && t.Size == 8:
			nextRow = parseIntegers(&cells, row)
		}
		if nextRow == rowCount {
			return
		} else if nextRow > row {
			row = nextRow
			start, end = cells.LocateCell(row)
		}
		cell, isQuoted := unquoteCell(p.Text[start:end])
		if err := p.storeCell(c, t, b.LocateField(b.GetRow(row), c.field), cell, isQuoted); err != nil {
			b.Failures = append(b.Failures, batch.Failure{RowIndex: row, Err: p.newRecordError(row, c.index, start, cell, err)})
		}
		// mark affects only speed, since a cell with the other mark goes to storeCell.
		if otherMark := '.' + ',' - mark; c.style.AcceptsBothMarks() && t.Kind == schema.Float64 && bytes.IndexByte(cell, otherMark) >= 0 {
			mark = otherMark
		}
	}
}

// getAmbiguousFractionDigits returns the number of digits after mark with which
// mark may be a thousands separator, or -1.
func getAmbiguousFractionDigits(style scalar.NumberStyle, mark byte) int {
	if style == scalar.EitherMark || style == scalar.PreferPoint && mark == ',' {
		return 3
	}
	return -1
}

// parseLongFloats stores the valid cells without padding from row on in their
// float64 fields, and returns the next row.
func (p *Parser) parseLongFloats(cells *simd.CSVColumn, row int, style scalar.NumberStyle) int {
	for ; uint(row) < uint(len(cells.RowTokens)); row++ {
		start, end := cells.LocateCell(row)
		if p.Text[start] == '"' { // a well-formed cell has a closing quote
			start, end = start+1, end-1
		}
		value, err := scalar.ParseFloatCell(p.Text[start:end], style, 64)
		if err != nil {
			break
		}
		*(*float64)(cells.LocateField(row)) = value
	}
	return row
}

// parseIntegers stores the cells from row on that have an optional minus sign
// and up to 16 digits in their int64 fields, and returns the next row.
func parseIntegers(cells *simd.CSVColumn, row int) int {
	for ; uint(row) < uint(len(cells.RowTokens)); row++ {
		start, end := cells.LocateCell(row)
		if batch.LoadByte(cells.Text, start) == '"' {
			start, end = start+1, end-1
		}
		sign := 0
		if batch.LoadByte(cells.Text, start) == '-' {
			sign = 1
		}
		start += sign
		length, high, isHighValid := end-start, uint64(0), true
		if length > 8 && length <= 16 {
			high, isHighValid = scalar.ParseShortDigits(batch.LoadWord(cells.Text, start), length-8)
			start, length = end-8, 8
		}
		low, isLowValid := scalar.ParseShortDigits(batch.LoadWord(cells.Text, start), length)
		if !isHighValid || !isLowValid || uint(length-1) >= 8 {
			break
		}
		*(*int64)(cells.LocateField(row)) = (int64(high*1e8+low) ^ -int64(sign)) + int64(sign)
	}
	return row
}
