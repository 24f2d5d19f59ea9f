package pyformat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/csvrow"
)

// ErrDuplicateColumn means that a dict cannot hold all cells of a CSV record.
var ErrDuplicateColumn = errors.New("the CSV header has two columns of one name")

// A csvEncoder encodes a record as a dict of str.
type csvEncoder struct {
	header *csvrow.Header
	// keys has an entry for each cell up to the last that is read, which is nil for an omitted cell.
	keys               []*sharedKey
	checksUnnamedCells bool
	checksDelimiters   bool // the header is one cell, so it may be a title
	buffer             []byte
}

// NewCSVEncoder returns the encoder for a file. The dicts have the declared columns of header
// or, if there are none, all columns. Unless accessedKeys is nil, they have only those keys.
func NewCSVEncoder(header *csvrow.Header, accessedKeys []string) (RowEncoder, error) {
	e := &csvEncoder{header: header, keys: make([]*sharedKey, len(header.Names)), buffer: make([]byte, 0, 4<<10)}
	indexes := header.GetColumnIndexes()
	if len(indexes) == 0 {
		e.checksUnnamedCells, e.checksDelimiters = header.HasUnnamedCells(), len(header.Names) == 1
		for index, name := range header.Names {
			if _, exists := indexes[name]; exists {
				return nil, fmt.Errorf("%w, %q: rename one, or list the others in CSV_COLUMNS", ErrDuplicateColumn, name)
			}
			indexes[name] = index
		}
	}
	for name, index := range indexes {
		if accessedKeys == nil || slices.Contains(accessedKeys, name) {
			e.keys[index] = &sharedKey{text: pyvalue.AppendEscapedText(nil, []byte(name))}
		}
	}
	for !e.checksUnnamedCells && len(e.keys) > 0 && e.keys[len(e.keys)-1] == nil {
		e.keys = e.keys[:len(e.keys)-1]
	}
	return e, nil
}

// findDelimiter is bytes.IndexByte for the whole 8-byte words of record. It can be inlined.
func findDelimiter(record []byte, delimiter byte) int {
	for start := 0; start+8 <= len(record); start += 8 {
		word := binary.LittleEndian.Uint64(record[start:]) ^ uint64(delimiter)*lowBits
		if matches := (word - lowBits) &^ word & highBits; matches != 0 {
			return start + bits.TrailingZeros64(matches)/8
		}
	}
	return -1
}

func (e *csvEncoder) encodeRow(b *Batch, record []byte, markerIndex int) error {
	if e.checksDelimiters && bytes.ContainsAny(record, ";\t|") && !bytes.HasPrefix(bytes.TrimLeft(record, " "), []byte(`"`)) {
		return fmt.Errorf("%w: the header has one, but this row has a semicolon, tab or bar", batch.ErrCellCount)
	}
	var cell []byte
	if b.encoder.StartDict(); markerIndex >= 0 {
		b.encoder.AddRecordMarker(markerIndex)
	}
	for _, key := range e.keys {
		// Most cells are short, and neither quoted nor padded.
		if size := findDelimiter(record, e.header.Delimiter); size > 0 && record[0] > '"' && record[size-1] > ' ' {
			cell, record = record[:size], record[size+1:]
		} else {
			cell, record = e.header.CutCell(record, e.buffer)
		}
		if key != nil {
			b.addKey(key)
			b.encoder.AddText(cell)
		}
	}
	b.encoder.EndDict()
	for e.checksUnnamedCells && len(record) > 0 {
		if cell, record = e.header.CutCell(record, e.buffer); len(cell) > 0 {
			return fmt.Errorf("%w: the cell %.200q is in a column that has no name", batch.ErrCellCount, cell)
		}
	}
	return nil
}
