// Package batch holds what the JSON and CSV parsers share: the input window,
// the batch of rows under construction, its allocator and the error types.
package batch

import (
	"reflect"
	"unsafe"

	"mapreduce/mr/internal/rows/schema"
)

const (
	// MaxRows is the maximum number of rows in a batch.
	MaxRows = 512
	// maxRowArraySize keeps a batch of large rows in the processor's cache.
	maxRowArraySize = 32<<10 - 8
)

// A Span is the range [Start, End) of a record in its block, without the line
// terminator or, in a JSON array, the surrounding whitespace and comma.
type Span struct{ Start, End int }

// A Failure is the error of the row at RowIndex, whose contents are unspecified.
type Failure struct {
	RowIndex int
	Err      error // a *RecordError or a *FormatError
}

// A Builder is a batch under construction. Every record, valid or not, occupies one row.
type Builder struct {
	Arena
	Rows     Region
	Spans    []Span    // one for each row in use
	Failures []Failure // in ascending order of RowIndex

	// ReusesRows makes each batch overwrite the rows of the previous one. What those
	// reference is still never reused.
	ReusesRows bool

	row        *schema.Type
	reusedRows reflect.Value // the slice at Rows, if ReusesRows
}

// NewBuilder returns a builder for rows of s.
func NewBuilder(s *schema.Schema) *Builder {
	return &Builder{Arena: Arena{regions: make([][]Region, s.TypeCount)}, Spans: make([]Span, 0, MaxRows), row: s.Row}
}

// StartBatch starts an empty batch with capacity for at least one row.
func (b *Builder) StartBatch() {
	if b.reusedRows.IsValid() {
		b.reusedRows.SetLen(len(b.Spans))
		b.reusedRows.Clear()
	} else if b.Rows = b.Rows.DropPrefix(b.row, len(b.Spans)); b.Rows.Capacity == 0 {
		b.Rows = AllocateRegion(b.row, min(max(maxRowArraySize/max(int(b.row.Size), 1), 16), MaxRows))
		if b.ReusesRows {
			b.reusedRows = reflect.New(reflect.SliceOf(b.row.Reflect)).Elem()
			b.reusedRows.Set(reflect.SliceAt(b.row.Reflect, b.Rows.Base, b.Rows.Capacity))
		}
	}
	b.Spans, b.Failures = b.Spans[:0], b.Failures[:0]
}

// GetRow returns the address of the row at index.
func (b *Builder) GetRow(index int) unsafe.Pointer {
	return unsafe.Add(b.Rows.Base, uintptr(index)*b.row.Size)
}
