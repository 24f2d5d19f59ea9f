package pyformat

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/ranking"
	"mapreduce/mr/internal/resultformat"
)

// A ResultEncoder formats the results of one file, given as [pyvalue.Decoder.ReadItem] returns them.
//
// A dict has a column for each key. A pair has the columns key and value or, for a tuple, key_1,
// key_2 and so on. A str or an int has the column result.
type ResultEncoder struct {
	format                           resultformat.Format
	headerPrefix, delimiter, lineEnd string
	hasHeader                        bool

	header      []byte // of the first result
	names       []byte // of the columns of the current result, as a header
	columnCount int
	reader      pyvalue.Reader
	buffer      []byte
}

// NewResultEncoder returns an encoder for format.
func NewResultEncoder(format resultformat.Format) *ResultEncoder {
	e := &ResultEncoder{format: format, hasHeader: format != resultformat.Text && format != resultformat.JSONL}
	e.headerPrefix, e.delimiter, e.lineEnd = format.GetSyntax()
	return e
}

// GetHeader returns the header for the results that have been appended, or nil.
func (e *ResultEncoder) GetHeader() []byte {
	if e.header == nil {
		return nil
	}
	return fmt.Appendf(nil, "%s%s%s", e.headerPrefix, e.header, e.lineEnd)
}

// AppendResult appends the line of a result. After an error, which is
// [resultformat.ErrUnrepresentable], it returns dst.
func (e *ResultEncoder) AppendResult(dst, key, value []byte) ([]byte, error) {
	e.names, e.columnCount = e.names[:0], 0
	line, err := e.appendColumns(dst, key, value)
	if e.hasHeader && err == nil {
		if len(line) == len(dst) {
			line = append(line, `""`...) // readers skip a blank line
		}
		if e.header == nil {
			e.header = append([]byte{}, e.names...)
		} else if !bytes.Equal(e.header, e.names) {
			err = fmt.Errorf("its columns are %s, expected %s as in an earlier result", e.names, e.header)
		}
	}
	if err != nil {
		return dst, fmt.Errorf("writing a result as %s: %w: %w", e.format, resultformat.ErrUnrepresentable, err)
	}
	return append(line, e.lineEnd...), nil
}

func (e *ResultEncoder) readFirstToken(encoded []byte) pyvalue.Kind {
	e.reader.Reset(encoded)
	return e.reader.ReadToken()
}

func (e *ResultEncoder) appendColumns(line, key, value []byte) (_ []byte, err error) {
	if len(key) == 0 && e.readFirstToken(value) == pyvalue.Dict {
		return e.appendDict(line)
	}
	if e.format == resultformat.JSONL {
		line = append(line, '{')
	}
	if len(key) == 0 {
		line, err = e.appendPart(line, "result", value)
	} else if line, err = e.appendPart(line, "key", key); err == nil {
		line, err = e.appendPart(line, "value", value)
	}
	if e.format == resultformat.JSONL {
		line = append(line, '}')
	}
	return line, err
}

func (e *ResultEncoder) appendDict(line []byte) (_ []byte, err error) {
	if !e.hasHeader {
		return e.reader.AppendJSON(line, e.format == resultformat.JSONL)
	}
	for err == nil && e.reader.ReadToken() != pyvalue.End {
		line = e.startColumn(line)
		if e.names, err = e.appendCell(e.names); err == nil {
			e.reader.ReadToken()
			line, err = e.appendCell(line)
		}
	}
	return line, err
}

func (e *ResultEncoder) startColumn(line []byte) []byte {
	if e.columnCount++; e.columnCount == 1 {
		return line
	}
	if e.hasHeader {
		e.names = append(e.names, e.delimiter...)
	}
	return append(line, e.delimiter...)
}

// appendPart appends a column for the encoded value, or for each element of a tuple.
func (e *ResultEncoder) appendPart(line []byte, name string, encoded []byte) (_ []byte, err error) {
	switch kind := e.readFirstToken(encoded); {
	case kind == pyvalue.None && e.format == resultformat.Text && name == "value":
		return line, nil
	case kind != pyvalue.Tuple:
		return e.appendColumn(line, name, 0)
	}
	for number := 1; err == nil && e.reader.ReadToken() != pyvalue.End; number++ {
		line, err = e.appendColumn(line, name, number)
	}
	return line, err
}

// appendColumn appends the current value. Its column's name ends in number, unless that is 0.
func (e *ResultEncoder) appendColumn(line []byte, name string, number int) ([]byte, error) {
	if line = e.startColumn(line); e.format == resultformat.Text {
		return e.appendCell(line)
	}
	if e.buffer = append(e.buffer[:0], name...); number > 0 {
		e.buffer = strconv.AppendInt(append(e.buffer, '_'), int64(number), 10)
	}
	if e.hasHeader {
		e.names = e.appendText(e.names, e.buffer)
		return e.appendCell(line)
	}
	return e.reader.AppendJSON(append(append(append(line, '"'), e.buffer...), `":`...), true)
}

func (e *ResultEncoder) appendText(line, text []byte) []byte {
	return e.format.AppendCell(line, unsafe.String(unsafe.SliceData(text), len(text)))
}

// appendCell appends the current value as text or as a cell of CSV.
func (e *ResultEncoder) appendCell(line []byte) (_ []byte, err error) {
	switch r := &e.reader; {
	case r.Kind == pyvalue.Str || r.Kind == pyvalue.Bytes:
		text, err := r.GetBytes()
		return e.appendText(line, text), err
	case r.Kind.IsContainer():
		e.buffer, err = r.AppendJSON(e.buffer[:0], false)
		return e.appendText(line, e.buffer), err
	case r.Kind == pyvalue.None && e.hasHeader:
		return line, nil
	case r.Kind == pyvalue.Float && math.IsInf(r.Float, -1): // a spreadsheet would take it for a formula
		return e.appendText(line, r.AppendScalar(nil)), nil
	}
	return e.reader.AppendScalar(line), nil
}

// GetScore returns the last column of a result that is an int or a float.
func (e *ResultEncoder) GetScore(key, value []byte) ranking.Score {
	score, r := ranking.Score{Approximate: math.NaN()}, &e.reader
	updateScore := func() {
		switch r.Kind {
		case pyvalue.Int:
			score = ranking.Score{Approximate: float64(r.Int), Exact: r.Int}
		case pyvalue.BigInt, pyvalue.Float:
			// Within an approximation, the exact part orders integers and floats alike.
			if score = (ranking.Score{Approximate: r.GetFloat()}); r.Kind == pyvalue.BigInt {
				score.Exact, _ = strconv.ParseInt(string(r.Text), 10, 64) // saturates
			} else if math.Abs(r.Float) < 1<<63 {
				score.Exact = int64(r.Float)
			} else if score.Exact = math.MaxInt64; r.Float < 0 {
				score.Exact = math.MinInt64
			}
		}
		r.SkipElements()
	}
	for _, part := range [...][]byte{key, value} {
		kind := e.readFirstToken(part)
		if kind != pyvalue.Tuple && (kind != pyvalue.Dict || len(key) > 0) {
			updateScore()
			continue
		}
		for r.ReadToken() != pyvalue.End {
			if kind == pyvalue.Dict {
				r.SkipElements()
				r.ReadToken()
			}
			updateScore()
		}
	}
	return score
}
