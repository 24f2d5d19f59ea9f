package simd

import (
	"bytes"
	"math"
	"unsafe"
)

// CellPadding is the number of bytes that must be readable before and after
// the text of a CSVFramer or CSVColumn.
const CellPadding = 32

// A CSVFramer groups the tokens of a CSVTokenizer into records.
type CSVFramer struct {
	Text      unsafe.Pointer // tokens are offsets from it
	Tokens    []uint32       // an LF must follow each offset below Limit
	Delimiter byte
	CellCount int
	Limit     int // the offset at or after which no record is framed

	// For each record, RowTokens gets the index of the token before it, and Spans
	// gets its start and end offset, plus Origin, without its LF or CRLF.
	RowTokens []uint32
	Spans     [][2]int // not longer than RowTokens
	Origin    int
}

// FrameRecords frames the records after the token at index, as the rows from
// row on. It stops when Spans is full, and at a record that is malformed, has
// another number of cells than CellCount, or starts with a delimiter, space or
// control character. It returns the next row and index.
func (f *CSVFramer) FrameRecords(row, index int) (nextRow, nextIndex int) {
	return frameRecords(f, row, index)
}

func frameRecordsGo(f *CSVFramer, row, index int) (nextRow, nextIndex int) {
	for ; row < len(f.Spans) && int(f.Tokens[index])+1 < f.Limit; row++ {
		last := index + 1
		for loadByte(f.Text, int(f.Tokens[last])) == f.Delimiter {
			last++
		}
		start, end := int(f.Tokens[index])+1, int(f.Tokens[last])
		if first := loadByte(f.Text, start); last-index != f.CellCount || loadByte(f.Text, end) != '\n' || first <= ' ' || first == f.Delimiter {
			break
		}
		if loadByte(f.Text, end-1) == '\r' {
			end--
		}
		f.RowTokens[row], f.Spans[row], index = uint32(index), [2]int{f.Origin + start, f.Origin + end}, last
	}
	return row, index
}

func loadByte(base unsafe.Pointer, offset int) byte { return *(*byte)(unsafe.Add(base, offset)) }

// A CSVColumn addresses the cells of one column of framed records, and one
// field in an array of structs, without bounds checks.
type CSVColumn struct {
	Text      unsafe.Pointer
	Tokens    unsafe.Pointer // the address of the []uint32 element whose index is that of the column
	RowTokens []uint32       // from CSVFramer, one for each row
	Fields    unsafe.Pointer // the field in row 0
	RowSize   uintptr
}

// LocateCell returns the range of the cell in row, without a trailing CR.
func (c *CSVColumn) LocateCell(row int) (start, end int) {
	bounds := (*[2]uint32)(unsafe.Add(c.Tokens, uintptr(c.RowTokens[row])*4))
	start, end = int(bounds[0])+1, int(bounds[1])
	if loadByte(c.Text, end-1) == '\r' {
		end--
	}
	return start, end
}

// LocateField returns the address of the field in row.
func (c *CSVColumn) LocateField(row int) unsafe.Pointer {
	return unsafe.Add(c.Fields, uintptr(row)*c.RowSize)
}

func (c *CSVColumn) getCell(row int) []byte {
	start, end := c.LocateCell(row)
	return unsafe.Slice((*byte)(unsafe.Add(c.Text, start)), end-start)
}

// CopyStrings copies the cells from row on to buffer, without enclosing
// quotes, and stores each copy in its string field. It stops at a cell that is
// empty, starts or ends with a space or control character, or is quoted and
// contains a quote, or after which buffer would have CellPadding bytes or fewer
// left. It returns the next row and the number of bytes used; it may
// overwrite the others.
//
// The assembly stores pointers without a write barrier. That is safe under two
// conditions: the fields are zero, so no pointer is deleted; and a reachable
// heap object points to buffer during the call. The collector then marks
// buffer when it scans that object, or when that pointer is overwritten.
func (c *CSVColumn) CopyStrings(row int, buffer []byte) (nextRow, usedSize int) {
	return copyStrings(c, row, buffer)
}

func copyStringsGo(c *CSVColumn, row int, buffer []byte) (nextRow, usedSize int) {
	for ; row < len(c.RowTokens); row++ {
		cell := c.getCell(row)
		if len(cell) == 0 || cell[0] <= ' ' || cell[len(cell)-1] <= ' ' || usedSize+len(cell)+CellPadding >= len(buffer) {
			break
		}
		if cell[0] == '"' {
			if len(cell) < 2 || bytes.IndexByte(cell[1:], '"') != len(cell)-2 {
				break
			}
			cell = cell[1 : len(cell)-1]
		}
		*(*string)(c.LocateField(row)) = unsafe.String(&buffer[usedSize], len(cell))
		usedSize += copy(buffer[usedSize:], cell)
	}
	return row, usedSize
}

// MaxShortFloatSize is the maximum size of a cell for ParseFloats, including a trailing CR.
const MaxShortFloatSize = 8

// ParseFloats stores the cells from row on in their float64 fields, correctly
// rounded. A cell is an optional minus sign, then digits with at most one
// decimal mark among them. It stops at any other cell, at a longer one than
// MaxShortFloatSize, and at one with excludedFractionDigits digits after the
// mark (-1 excludes none). It returns the next row, and may overwrite the fields of later rows.
func (c *CSVColumn) ParseFloats(row int, mark byte, excludedFractionDigits int) (nextRow int) {
	return parseFloats(c, row, mark, excludedFractionDigits)
}

var shortPowersOfTen = [MaxShortFloatSize]uint32{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

func parseFloatsGo(c *CSVColumn, row int, mark byte, excludedFractionDigits int) (nextRow int) {
	for ; row < len(c.RowTokens); row++ {
		cell := c.getCell(row)
		if _, end := c.LocateCell(row); len(cell) == 0 || len(cell)+int(convertToBit(loadByte(c.Text, end) == '\r')) > MaxShortFloatSize {
			break
		}
		sign := convertToBit(cell[0] == '-')
		cell = cell[sign:]
		mantissa, fractionDigits, markCount := 0, 0, 0
		for i, b := range cell {
			if b-'0' <= 9 {
				mantissa = 10*mantissa + int(b-'0')
			} else if b == mark && markCount == 0 {
				fractionDigits, markCount = len(cell)-1-i, 1
			} else {
				return row
			}
		}
		if len(cell) == markCount || fractionDigits == excludedFractionDigits {
			break
		}
		*(*uint64)(c.LocateField(row)) = math.Float64bits(float64(mantissa)/float64(shortPowersOfTen[fractionDigits])) | sign<<63
	}
	return row
}
