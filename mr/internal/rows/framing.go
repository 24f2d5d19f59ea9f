package rows

// This file is for a caller that has no row type, and decodes the text of each record itself.

import (
	"reflect"

	"mapreduce/mr/internal/rows/csvrow"
)

// NewFramingDecoder returns a decoder that finds and validates records, but whose rows are
// empty. It takes the result of [Layout.SplitHeader].
func NewFramingDecoder() *Decoder {
	schema, _ := Compile(reflect.TypeFor[struct{}]()) // the type is valid
	decoder := NewDecoder(schema)
	decoder.EnableRowReuse()
	return decoder
}

// SplitHeader returns l without declared columns, and its header if the format is CSV. l may
// come from [NewBoundaryDetector].
func (l Layout) SplitHeader() (framing Layout, header *csvrow.Header) {
	if header = l.header; header != nil {
		l.header = header.RemoveColumns()
	}
	return l, header
}
