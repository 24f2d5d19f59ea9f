package rows

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"mapreduce/mr/internal/rows/csvrow"
	"mapreduce/mr/internal/rows/jsonrow"
	"mapreduce/mr/internal/rows/schema"
)

// A Schema is a compiled row type. It is immutable and safe for concurrent use.
type Schema struct {
	descriptor   *schema.Schema
	headerFinder *csvrow.HeaderFinder
}

// Compile returns the schema of the struct type rowType, or a *FieldError.
// Fields are selected and named as in encoding/json. A []byte field tagged
// mr:"record" receives the text of the whole record.
func Compile(rowType reflect.Type) (*Schema, error) {
	descriptor, err := schema.Compile(rowType)
	if err != nil {
		return nil, err
	}
	return &Schema{descriptor, csvrow.NewHeaderFinder(descriptor)}, nil
}

// ListFieldNames returns the names that keys and columns are matched with.
func (s *Schema) ListFieldNames() (names []string) {
	for _, field := range s.descriptor.Fields {
		names = append(names, field.Name)
	}
	return names
}

// A Format is the syntax of a file.
type Format uint8

// The formats.
const (
	AutoFormat Format = iota // as an argument of Detect: select by content
	JSONLines
	JSONArray
	CSV
)

// ParseFormat returns the format that a value of -format forces, or AutoFormat.
func ParseFormat(name string) Format { return map[string]Format{"csv": CSV, "jsonl": JSONLines}[name] }

// A Layout is the result of Detect for one file. It is safe for concurrent use.
type Layout struct {
	Format Format
	// DataOffset is the first record boundary of the file. It may be the file's size.
	DataOffset int

	header *csvrow.Header
}

// MaxHeadSize is the number of bytes from which Detect always decides. A CSV header must end within them.
const MaxHeadSize = 1 << 20

// Detect returns the layout of the file that starts with head. A few KiB are
// usually enough. If they are not, and isWholeFile is false, the error is
// ErrHeadTooShort, and the caller retries with at least twice as many bytes.
// The result does not depend on len(head), and does not refer to head.
//
// forcedFormat is AutoFormat, CSV or JSONLines; the last also accepts an array.
// A file without records, such as an empty one, has a valid layout. The other
// errors are *HeaderError, ErrCRLineEndings and ErrMultilineObject.
func Detect(head []byte, isWholeFile bool, forcedFormat Format, s *Schema) (Layout, error) {
	isFinal := isWholeFile || len(head) >= MaxHeadSize
	if len(head) >= MaxHeadSize {
		head, isWholeFile = head[:MaxHeadSize], false
	}
	if forcedFormat != CSV {
		layout, err := detectJSON(head, isFinal, forcedFormat != AutoFormat)
		if err != nil || layout.Format != AutoFormat {
			return layout, err
		}
	}
	if isFinal && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.Trim(head, jsonrow.Whitespace), '\r') >= 0 {
		return Layout{}, ErrCRLineEndings
	}
	searched := head
	if isFinal && !isWholeFile {
		searched = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	header, err := s.headerFinder.FindHeader(searched, isFinal)
	switch {
	case header != nil:
		return Layout{Format: CSV, DataOffset: header.DataOffset, header: header}, nil
	case err == nil && isWholeFile:
		return Layout{Format: JSONLines, DataOffset: len(head)}, nil
	case err == nil:
		return Layout{}, fmt.Errorf("no complete row in the first %d bytes: %w", MaxHeadSize, s.headerFinder.NewHeaderError(head))
	case forcedFormat == AutoFormat && errors.As(err, new(*HeaderError)) && bytes.Contains(head[:min(len(head), 1<<10)], []byte("\n{\"")):
		return Layout{}, fmt.Errorf("%w; if the file is JSON Lines, its first line is invalid: remove it or use -format jsonl", err)
	}
	return Layout{}, err
}

// detectJSON returns a layout with AutoFormat if head is not JSON and isForced is false.
func detectJSON(head []byte, isFinal, isForced bool) (Layout, error) {
	text := bytes.TrimLeft(head, jsonrow.Whitespace)
	afterFirst := text[min(1, len(text)):]
	next := bytes.TrimLeft(afterFirst, jsonrow.Whitespace)
	switch {
	case len(next) == 0 && !isFinal:
		return Layout{}, ErrHeadTooShort
	case len(text) == 0:
	case text[0] == '[' && (len(next) == 0 || next[0] == '{' || next[0] == ']'):
		return Layout{Format: JSONArray, DataOffset: len(head) - len(afterFirst)}, nil
	case text[0] == '{' && !isForced && len(next) > 0 && next[0] == '"' && bytes.IndexByte(afterFirst[:len(afterFirst)-len(next)], '\n') >= 0:
		return Layout{}, ErrMultilineObject
	}
	if isForced || len(text) == 0 || text[0] == '{' {
		return Layout{Format: JSONLines}, nil
	}
	return Layout{}, nil
}

// GuessRecordStart returns the probable index of the first record boundary in
// window[1:], or -1 if it finds none. window is any part of the file from
// DataOffset-1 on; for a split it starts one byte before the split. It should
// hold several records: 64 KiB is usually enough. For JSONLines the result is exact.
func GuessRecordStart(window []byte, layout Layout) int {
	switch layout.Format {
	case CSV:
		return layout.header.GuessRecordStart(window)
	case JSONArray:
		return jsonrow.GuessElementStart(window)
	}
	if index := bytes.IndexByte(window, '\n'); index >= 0 {
		return index + 1
	}
	return -1
}

// FindLastRecordEnd returns the last record boundary in data, which must start
// at one; it is 0 if data has no complete record. A Decoder consumes data up to
// that boundary without atEOF. The last element of an array does not count as complete.
func FindLastRecordEnd(data []byte, layout Layout) int {
	switch layout.Format {
	case CSV:
		return layout.header.FindLastRecordEnd(data)
	case JSONArray:
		return jsonrow.FindLastElementEnd(data)
	}
	return bytes.LastIndexByte(data, '\n') + 1
}
