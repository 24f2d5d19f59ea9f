// Package resultformat encodes results, given as Go variables, as lines of text, CSV,
// TSV or JSON Lines.
package resultformat

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unsafe"
)

// A Format is the value of -output-format.
type Format string

// The formats.
const (
	Text  Format = "text" // fields as they are, with a space between them
	CSV   Format = "csv"
	TSV   Format = "tsv" // CSV with tabs
	JSONL Format = "jsonl"
	Excel Format = "excel" // CSV in which no text cell can become a formula
)

var (
	// ErrUnknownFormat means that a name is not that of a [Format].
	ErrUnknownFormat = errors.New("unknown output format")
	// ErrUnsupportedType means that a type cannot be a result.
	ErrUnsupportedType = errors.New("unsupported type")
	// ErrUnrepresentable means that a format cannot hold a value without changing it.
	ErrUnrepresentable = errors.New("value cannot be represented")
)

// Parse returns the format with the given name, or [Text] for "".
func Parse(name string) (Format, error) {
	if name == "" {
		return Text, nil
	}
	if !slices.Contains([]Format{Text, CSV, TSV, JSONL, Excel}, Format(name)) {
		return "", fmt.Errorf("%w %q, expected text, csv, tsv, jsonl or excel", ErrUnknownFormat, name)
	}
	return Format(name), nil
}

// GetExtension returns the suffix of the names of result files, such as ".csv".
func (f Format) GetExtension() string {
	switch f {
	case Text:
		return ""
	case Excel:
		return ".csv"
	}
	return "." + string(f)
}

// A Part is one of the variables that make up a result: the result itself, or a key
// and a value. A struct gives a column for each field, and any other type one column
// with the part's name. There, a []byte is text.
type Part struct {
	Name string
	Type reflect.Type
}

// An Encoder encodes results of one shape, without reflection except for maps and for
// types with their own marshaling method. It is for one goroutine at a time.
type Encoder struct {
	format  Format
	header  []byte
	columns []column
	lineEnd string
	writer  writer
}

type column struct {
	field
	part   int
	prefix string // the delimiter and, in JSON, the key
}

// Compile returns an encoder for results that consist of parts.
func Compile(format Format, parts ...Part) (*Encoder, error) {
	e := &Encoder{format: format, writer: writer{format: format}}
	c := compiler{jsonAppenders: map[reflect.Type]*appender{}}
	usedNames := map[string]bool{}
	for index, part := range parts {
		fields, err := c.compileColumns(format, part)
		if err != nil {
			return nil, fmt.Errorf("%s type %v: %w", part.Name, part.Type, err)
		}
		for _, f := range fields {
			for name, number := f.name, 2; usedNames[f.name]; number++ {
				f.name = name + "_" + strconv.Itoa(number)
			}
			usedNames[f.name] = true
			e.columns = append(e.columns, column{field: f, part: index})
		}
	}
	headerPrefix, delimiter, lineEnd := format.GetSyntax()
	e.header, e.lineEnd = append(e.header, headerPrefix...), lineEnd
	for i := range e.columns {
		column := &e.columns[i]
		if i > 0 {
			column.prefix = delimiter
		}
		if format == JSONL {
			column.prefix = string(e.writer.appendJSONString(nil, column.name)) + ":"
		} else if format != Text {
			e.header = e.writer.appendCell(append(e.header, column.prefix...), column.name)
		}
	}
	if e.header != nil {
		e.header = append(e.header, e.lineEnd...)
	}
	return e, nil
}

// GetHeader returns what precedes the results in a file. It may be empty.
func (e *Encoder) GetHeader() []byte { return e.header }

// Append appends the line of the result whose parts are at the given pointers. After
// an error, which is [ErrUnrepresentable] or that of a marshaling method, it returns dst.
func (e *Encoder) Append(dst []byte, parts ...unsafe.Pointer) ([]byte, error) {
	w, line := &e.writer, dst
	if e.format == JSONL {
		line = append(line, '{')
	}
	start := len(line)
	for i := range e.columns {
		column := &e.columns[i]
		p := unsafe.Add(parts[column.part], column.offset)
		if e.format == JSONL {
			line = w.appendMember(line, &column.field, column.prefix, p, len(line) > start)
		} else {
			line = column.append(w, append(line, column.prefix...), p)
		}
		if err := w.err; err != nil {
			w.err = nil
			return dst, fmt.Errorf("writing column %s as %s: %w", column.name, e.format, err)
		}
	}
	if e.format == JSONL {
		line = append(line, '}')
	} else if len(line) == start && e.format != Text {
		line = append(line, `""`...) // readers skip a blank line
	}
	return append(line, e.lineEnd...), nil
}
