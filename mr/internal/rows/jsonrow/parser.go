// Package jsonrow decodes JSON Lines, and the elements of one JSON array, into rows.
//
// The parser iterates over the tokens of simd.JSONTokenizer, of which there is
// about one for each object member. Only declared values are parsed byte by
// byte, and they are validated as by encoding/json. In other values, only the
// balance of quotes, braces and brackets is checked.
package jsonrow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/scalar"
	"mapreduce/mr/internal/rows/schema"
	"mapreduce/mr/internal/simd"
)

// Whitespace holds the whitespace characters of JSON.
const Whitespace = " \t\r\n"

// failed is the position that a decoding method returns after an error.
const failed = -1

// A Parser decodes the records of a window into a batch.
type Parser struct {
	*batch.Window
	builder *batch.Builder
	row     *schema.Type
	// IsArray is set if the records are the elements of an array, not lines.
	IsArray bool

	depth        int    // of the declared value that is being decoded
	closerStack  []byte // scratch for skipContainer
	scratch      []byte // for unescaped keys and values
	stringBuffer string // scratch for decodeStringMap
	times        scalar.TimeParser
	mapBuffers   [][]mapBuffer // unused buffers, by schema.Type.Index
	failure      error         // the cause of the last failure; nil for a syntax error
	failureStart int           // the position of the value that caused failure
	failurePath  []string      // the path to that value, innermost first
}

// NewParser returns a parser of rows of s that reads window and writes to builder.
func NewParser(s *schema.Schema, window *batch.Window, builder *batch.Builder) *Parser {
	return &Parser{Window: window, builder: builder, row: s.Row, closerStack: make([]byte, maxDepth), mapBuffers: make([][]mapBuffer, s.TypeCount)}
}

// LoadWindow tokenizes input, which starts at a record boundary at offset in its block.
func (p *Parser) LoadWindow(input []byte, offset int, atEOF bool) {
	text := p.Fill(input, offset, atEOF && !p.IsArray)
	if p.IsArray {
		p.tokenizeArray(text)
		return
	}
	tokenizer := simd.JSONTokenizer{Separator: '\n'}
	p.Tokens = tokenizer.AppendTokens(p.Tokens, text, batch.Padding)
	p.EndAtLastLineFeed()
}

// DecodeBatch decodes the records that start before the position limit, until the batch is full.
func (p *Parser) DecodeBatch(limit int) {
	b := p.builder
	for limit = min(limit, p.End); p.Position < limit && len(b.Spans) < b.Rows.Capacity; {
		start, firstToken := p.skipInlineSpace(p.Position), p.TokenIndex
		if p.Text[start] == '\n' {
			p.Position, p.TokenIndex = start+1, firstToken+1
			continue
		}
		end := failed
		if p.depth, p.failure = 0, nil; p.Text[start] == '{' {
			end = p.decodeValue(p.row, b.GetRow(len(b.Spans)), start)
		}
		if end == failed || p.skipInlineSpace(end) != int(p.Tokens[p.TokenIndex]) || !p.isTerminator(p.TokenIndex) {
			p.rejectRecord(start, firstToken)
		}
		b.Spans = append(b.Spans, p.finishRecord(start))
	}
}

// isTerminator reports whether the token at index, which is outside any value, ends a record.
func (p *Parser) isTerminator(index int) bool {
	b := p.Text[p.Tokens[index]]
	if p.IsArray {
		return b == ',' || int(p.Tokens[index]) == p.End
	}
	return b == '\n'
}

// finishRecord advances past the current token, which terminates the record whose value is at start.
func (p *Parser) finishRecord(start int) batch.Span {
	terminator := int(p.Tokens[p.TokenIndex])
	span := p.getSpan(start, terminator)
	p.Position, p.TokenIndex = min(terminator+1, p.End), p.TokenIndex+1
	return span
}

func (p *Parser) getSpan(start, end int) batch.Span {
	if p.IsArray {
		for end > start && isSpace(p.Text[end-1]) {
			end--
		}
	} else if start = p.Position; p.Text[end-1] == '\r' {
		end--
	}
	return batch.Span{Start: p.Origin + start, End: p.Origin + end}
}

// rejectRecord adds the failure of the record whose value is at start, and
// makes its terminator the current token.
func (p *Parser) rejectRecord(start, firstToken int) {
	for p.TokenIndex = firstToken; !p.isTerminator(p.TokenIndex); {
		p.TokenIndex++
	}
	span := p.getSpan(start, int(p.Tokens[p.TokenIndex]))
	record := p.Text[span.Start-p.Origin : span.End-p.Origin]
	recordError := &batch.RecordError{Span: span, Offset: span.Start, Value: batch.FormatExcerpt(record)}
	var err error = recordError
	var syntaxError *json.SyntaxError
	switch {
	case errors.As(json.Unmarshal(record, new(json.RawMessage)), &syntaxError):
		recordError.Offset += max(int(syntaxError.Offset)-1, 0)
		recordError.Err = fmt.Errorf("%w: %w", batch.ErrInvalidJSON, syntaxError)
		if p.IsArray {
			err = &batch.FormatError{Offset: recordError.Offset, Value: recordError.Value, Err: fmt.Errorf("%w: %w", batch.ErrInvalidArray, syntaxError)}
		}
	case p.failure == nil:
		recordError.Err = fmt.Errorf("%w: expected an object", batch.ErrTypeMismatch)
	default:
		var value json.RawMessage
		_ = json.NewDecoder(bytes.NewReader(p.Text[p.failureStart : span.End-p.Origin])).Decode(&value) // the record is valid
		slices.Reverse(p.failurePath)
		recordError.Column = batch.FormatExcerpt([]byte(strings.TrimPrefix(strings.Join(p.failurePath, ""), ".")))
		recordError.Offset, recordError.Value, recordError.Err = p.Origin+p.failureStart, batch.FormatExcerpt(value), p.failure
	}
	recordError.ColumnNumber = recordError.Offset - span.Start + 1
	p.failurePath = p.failurePath[:0]
	p.builder.Failures = append(p.builder.Failures, batch.Failure{RowIndex: len(p.builder.Spans), Err: err})
}

// failValue records that the value at position cannot be stored because of err.
func (p *Parser) failValue(position int, err error) int {
	p.failure, p.failureStart = err, position
	return failed
}

// failType records that the value at position does not match t.
func (p *Parser) failType(position int, t *schema.Type) int {
	return p.failValue(position, fmt.Errorf("%w %s", batch.ErrTypeMismatch, t.Reflect))
}

// failInside adds a path segment to the failure of a nested value.
func (p *Parser) failInside(segment string) int {
	p.failurePath = append(p.failurePath, segment)
	return failed
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\r' || b == '\t') }

// skipSpace returns the first position from position on that is no whitespace.
// It may pass the end of a line; the LF token then fails the record.
func (p *Parser) skipSpace(position int) int {
	for isSpace(p.Text[position]) {
		position++
	}
	return position
}

// skipInlineSpace is skipSpace, but stops at an LF that terminates a record.
func (p *Parser) skipInlineSpace(position int) int {
	for b := p.Text[position]; isSpace(b) && (b != '\n' || p.IsArray); b = p.Text[position] {
		position++
	}
	return position
}
