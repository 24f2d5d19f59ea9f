package rows

import (
	"errors"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/csvrow"
	"mapreduce/mr/internal/rows/schema"
)

// MaxRecordSize is the maximum size of a record in bytes, without its last LF or comma.
const MaxRecordSize = batch.MaxRecordSize

// The error types. Only a *RecordError may be skipped.
type (
	// A FieldError reports an unsupported field of the row type.
	FieldError = schema.FieldError
	// A HeaderError reports a missing or duplicate CSV column.
	HeaderError = csvrow.HeaderError
	// A RecordError reports a bad record, with its offsets in the block, its column and its value.
	RecordError = batch.RecordError
	// A FormatError reports input after which no record boundary is known, with its offset in the block.
	FormatError = batch.FormatError
)

// The errors of Detect.
var (
	ErrHeadTooShort    = csvrow.ErrHeadTooShort
	ErrCRLineEndings   = csvrow.ErrCRLineEndings
	ErrMultilineObject = errors.New("the first JSON object spans several lines, expected one object per line or one array of objects; convert the file with jq -c")
)

// The causes of a FormatError.
var (
	ErrRecordTooLong = batch.ErrRecordTooLong
	ErrUnclosedQuote = batch.ErrUnclosedQuote
	ErrInvalidArray  = batch.ErrInvalidArray
)
