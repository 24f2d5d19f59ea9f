package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/live/internal/message"
)

const (
	rowReadSize = 256 << 10
	// maxRescannedSize is the size up to which an incomplete record is scanned after each
	// read. A longer one is scanned when it has doubled, which keeps the time linear.
	maxRescannedSize = 1 << 20
	jsonWhitespace   = " \t\r\n"
)

// describeRows returns the RowType of a valid app, or nil if its Map takes lines.
func describeRows(a *app.App) (*message.RowType, error) {
	if a.Typed == nil {
		return nil, nil
	}
	funcs, err := a.Typed.Inspect()
	if err != nil || funcs.Record.Kind() != reflect.Pointer {
		return nil, err
	}
	schema, err := rows.Compile(funcs.Record.Elem())
	if err != nil {
		return nil, err
	}
	return &message.RowType{Format: a.Format, FieldNames: schema.ListFieldNames()}, nil
}

// compileRowType returns a schema that finds the same headers as that of the server's app.
func compileRowType(rowType *message.RowType) (*rows.Schema, error) {
	var fields []reflect.StructField
	for i, name := range rowType.FieldNames {
		tag := reflect.StructTag("json:" + strconv.Quote(name+","))
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("Field", i), Type: reflect.TypeFor[string](), Tag: tag})
	}
	return rows.Compile(reflect.StructOf(fields))
}

// A rowSplitter divides one CSV or JSON file into parts that end at record boundaries. Each
// part is a valid file: it has the CSV header, or the brackets of the JSON array.
type rowSplitter struct {
	schema  *rows.Schema
	format  rows.Format
	addPart func(part message.Part, texts ...[]byte) error

	layout      rows.Layout // its Format is rows.AutoFormat until it is detected
	header      []byte
	pending     []byte           // text that is in no part yet
	position    message.Position // of pending
	scannedSize int              // of pending, when it last had no complete record
}

// splitFile calls s.addPart with the complete records after each read of text.
func (s *rowSplitter) splitFile(text io.Reader) error {
	for {
		s.pending = slices.Grow(s.pending, rowReadSize)
		byteCount, readErr := text.Read(s.pending[len(s.pending):][:rowReadSize])
		s.pending = s.pending[:len(s.pending)+byteCount]
		if err := s.flushRecords(readErr == io.EOF); err != nil {
			return err
		}
		switch readErr {
		case nil:
		case io.EOF, format.ErrIncompleteLine: // the latter ends a file that is still being written
			return nil
		default:
			return readErr
		}
	}
}

func (s *rowSplitter) flushRecords(atEOF bool) error {
	if s.layout.Format == rows.AutoFormat {
		layout, err := rows.Detect(s.pending, atEOF, s.format, s.schema)
		if errors.Is(err, rows.ErrHeadTooShort) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", s.position.File, err)
		}
		s.layout, s.header = layout, bytes.Clone(s.pending[:layout.DataOffset])
		s.discardText(layout.DataOffset)
	}
	end := len(s.pending)
	if !atEOF {
		if s.scannedSize > maxRescannedSize && end < min(2*s.scannedSize, rows.MaxRecordSize+1) {
			return nil
		}
		end = rows.FindLastRecordEnd(s.pending, s.layout)
	}
	s.scannedSize = len(s.pending) - end
	records, trailer := s.pending[:end], "\n"
	switch content := bytes.TrimLeft(records, jsonWhitespace); {
	case end == 0 && len(s.pending) > rows.MaxRecordSize:
		return fmt.Errorf("%v: %w; it may have a quote that is never closed", s.position, rows.ErrRecordTooLong)
	case s.layout.Format == rows.JSONArray && atEOF: // the server checks the closing bracket
	case len(content) == 0:
		s.discardText(end)
		return nil
	case s.layout.Format == rows.JSONArray:
		records, trailer = records[:end-len(",")], "]\n"
	case s.layout.Format == rows.JSONLines && content[0] != '{': // the server would detect another format
		return fmt.Errorf("%v: the line is not a JSON object", s.position.SkipLines(records[:end-len(content)]))
	case records[end-1] == '\n':
		trailer = ""
	}
	err := s.addPart(message.Part{From: s.position, HeaderSize: len(s.header)}, s.header, records, []byte(trailer))
	s.discardText(end)
	return err
}

// discardText removes the first size bytes of s.pending.
func (s *rowSplitter) discardText(size int) {
	if size > 0 {
		s.position = s.position.SkipLines(s.pending[:size])
		s.pending = append(s.pending[:0], s.pending[size:]...)
	}
}
