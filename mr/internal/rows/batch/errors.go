package batch

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxRecordSize is the maximum size of a record in bytes, without its last LF or comma.
const MaxRecordSize = 64 << 20

// The causes of a FormatError.
var (
	ErrRecordTooLong = errors.New("record exceeds the limit of 64 MiB")
	ErrUnclosedQuote = errors.New("quoted cell has no valid closing quote")
	ErrInvalidArray  = errors.New("invalid JSON array")
)

// The causes of a RecordError, other than those of package scalar and of unmarshalers.
var (
	ErrInvalidJSON    = errors.New("invalid JSON")
	ErrTypeMismatch   = errors.New("JSON value does not match the field's type")
	ErrCellCount      = errors.New("wrong number of cells")
	ErrEmptyCell      = errors.New("cell is empty; declare the field as a pointer to accept empty cells")
	ErrTextAfterQuote = errors.New("text follows the closing quote; a quote inside a quoted cell must be doubled")
)

// A RecordError reports a bad record. Decoding can continue with the next record.
// Offsets are relative to the block. The message has no file name or line number.
type RecordError struct {
	Span
	Offset int // of the invalid value, in [Start, End]
	// Column is the header cell of a CSV column or the path of a JSON value, such
	// as "user.tags[2]". It is empty if the error concerns the whole record.
	Column string
	// ColumnNumber is the 1-based number of the cell in a CSV record, or of the
	// byte in a JSON record.
	ColumnNumber int
	Value        string // the invalid value or record, truncated by FormatExcerpt
	Err          error
}

func (e *RecordError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("column %d, value %q: %v", e.ColumnNumber, e.Value, e.Err)
	}
	return fmt.Sprintf("column %d (%q), value %q: %v", e.ColumnNumber, e.Column, e.Value, e.Err)
}

func (e *RecordError) Unwrap() error { return e.Err }

// A FormatError reports input in which the next record boundary is unknown. It
// must not be skipped, since any number of records would be lost.
type FormatError struct {
	Offset int    // in the block: of the opening quote, the record or the invalid byte
	Value  string // the text at Offset, truncated by FormatExcerpt
	Err    error
}

func (e *FormatError) Error() string {
	if e.Value == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("%v, at %q", e.Err, e.Value)
}

func (e *FormatError) Unwrap() error { return e.Err }

// FormatExcerpt returns a copy of text, truncated to 200 bytes and an ellipsis.
func FormatExcerpt(text []byte) string {
	const maxSize = 200
	if len(text) <= maxSize {
		return string(text)
	}
	end := maxSize
	for end > maxSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return string(text[:end]) + "..."
}
