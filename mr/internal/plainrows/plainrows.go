// Package plainrows is the reference implementation of the formats that package rows
// documents, built on encoding/csv and encoding/json. From that package it takes only
// error values, the validation of the row type and the parsers of a single cell.
package plainrows

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"mapreduce/mr/internal/rows"
)

// A Record is the text of one row.
type Record struct {
	Line   int    // the 1-based number of its first line
	Offset int    // of Text in its file
	Text   string // without its terminator

	cells []cell // of a CSV record
	err   error  // why a CSV record has no cells
}

// A File is the records of one input.
type File struct {
	// Header is all text before the records of a CSV file, and empty for JSON.
	Header  string
	Records []Record

	rowType reflect.Type
	fields  []field // that a CSV header must have
	header  *header // nil for JSON
}

// A SyntaxError reports text after which no record boundary is known.
type SyntaxError struct {
	Line int
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

var (
	arrayStart           = regexp.MustCompile(`^[ \t\r\n]*\[[ \t\r\n]*([{\]]|$)`)
	objectStart          = regexp.MustCompile(`^[ \t\r\n]*(\{|$)`)
	multilineObjectStart = regexp.MustCompile(`^[ \t\r\n]*\{[ \t\r]*\n[ \t\r\n]*"`)
)

// SplitFile finds the records of text, for rows of the struct type rowType. format is
// "csv", "jsonl", or "" to select by content. With an error, the File has the records
// that precede it.
func SplitFile(text, format string, rowType reflect.Type) (*File, error) {
	f := &File{rowType: rowType, fields: listFields(rowType)}
	return f, f.splitText(text, format)
}

func (f *File) splitText(text, format string) error {
	switch {
	case format != "csv" && arrayStart.MatchString(text):
		return f.splitJSONArray(text)
	case format == "" && multilineObjectStart.MatchString(text):
		return rows.ErrMultilineObject
	case format == "jsonl" || format == "" && objectStart.MatchString(text):
		f.splitJSONLines(text)
		return nil
	}
	return f.splitCSV(text)
}

// DecodeRecord returns a pointer to a new row with the values of record.
func (f *File) DecodeRecord(record Record) (row reflect.Value, err error) {
	row = reflect.New(f.rowType)
	if f.header != nil {
		err = f.header.decodeRecord(record, row.Elem())
	} else if err = decodeJSON(record.Text, row); err == nil {
		restoreLosslessFields(record.Text, row.Elem())
	}
	for _, field := range listFields(f.rowType) {
		if field.isRecord {
			field.locateIn(row.Elem()).SetBytes([]byte(record.Text))
		}
	}
	return row, err
}

// FormatRecord returns text that gives the row of record if it follows f.Header or the
// text of another record.
func (f *File) FormatRecord(record Record) string {
	if f.header == nil {
		return strings.ReplaceAll(record.Text, "\n", " ") + "\n" // an array element may span lines
	}
	return record.Text + "\n"
}

// trimLineEnd removes a final LF or CRLF, or the CR of a truncated CRLF.
func trimLineEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// takeLines returns the first lineCount lines of text.
func takeLines(text string, lineCount int) string {
	size := 0
	for line := range strings.Lines(text) {
		if size, lineCount = size+len(line), lineCount-1; lineCount == 0 {
			break
		}
	}
	return text[:size]
}
