package jsonrow

import (
	"bytes"
	"fmt"
	"iter"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/simd"
)

// In an array, the record boundaries are after the opening bracket, after each
// comma between elements, and before the closing bracket. That bracket is never
// consumed, so a decoder needs no state to start at any boundary.

// depthChanges maps a token to its effect on the nesting depth.
var depthChanges = [256]int8{'{': 1, '[': 1, '}': -1, ']': -1}

// tokenizeArray tokenizes text, and removes the commas inside elements from the tokens.
func (p *Parser) tokenizeArray(text []byte) {
	tokenizer := simd.JSONTokenizer{Separator: ','}
	tokens := tokenizer.AppendTokens(p.Tokens, text, batch.Padding)
	base, count, depth := p.GetTextBase(), 0, 0
	for _, token := range tokens {
		b := batch.LoadByte(base, int(token))
		tokens[count] = token
		if b != ',' {
			count++
		}
		if depth += int(depthChanges[b]); depth > 0 {
			continue
		}
		if depth < 0 {
			if p.skipSpace(p.End) < int(token) {
				p.End = int(token)
			}
			break
		}
		if b == ',' {
			count, p.End = count+1, int(token)+1
		}
	}
	p.Tokens = tokens[:count]
}

// CheckRemainder returns the error for a window without a complete record that
// cannot grow: it ends at EOF, or else exceeds the size limit. The result is nil
// for the valid end of an array.
func (p *Parser) CheckRemainder(atEOF bool) error {
	start, end := p.skipSpace(p.Position), len(p.Text)-batch.Padding
	cause := batch.ErrRecordTooLong
	switch {
	case p.IsArray && p.Text[start] == ']':
		if start = p.skipSpace(start + 1); start < end {
			cause = fmt.Errorf("%w: text follows the closing bracket", batch.ErrInvalidArray)
		} else if atEOF {
			return nil
		}
	case p.IsArray && atEOF:
		cause = fmt.Errorf("%w: the file is truncated or an element is unbalanced", batch.ErrInvalidArray)
	}
	return &batch.FormatError{Offset: p.Origin + start, Value: batch.FormatExcerpt(p.Text[start:end]), Err: cause}
}

// iterateCommas yields the index of each comma in text, which starts outside
// any string, whose nesting depth is not greater than that of any earlier
// token or the start. The second value is that depth, which is at most 0.
func iterateCommas(text []byte) iter.Seq2[int, int] {
	return func(yield func(index, depth int) bool) {
		const segmentSize = 4 << 10
		var buffer [segmentSize + simd.TokenSlack]uint32
		tokenizer := simd.JSONTokenizer{Separator: ','}
		depth, minDepth := 0, 0
		for start := 0; start < len(text); start += segmentSize {
			segment := text[start:min(start+segmentSize, len(text))]
			for _, token := range tokenizer.AppendTokens(buffer[:0], segment, 0) {
				b := segment[token]
				if depth += int(depthChanges[b]); depth > minDepth {
					continue
				}
				if minDepth = depth; b == ',' && !yield(start+int(token), depth) {
					return
				}
			}
		}
	}
}

// FindLastElementEnd returns the index after the last comma between array
// elements in data, which starts at a record boundary, or 0 if there is none.
func FindLastElementEnd(data []byte) (end int) {
	for index, depth := range iterateCommas(data) {
		if depth < 0 {
			break
		}
		end = index + 1
	}
	return end
}

// GuessElementStart returns the probable index after the first comma between
// array elements in window, or -1.
//
// A comma followed by a brace and a quote is almost certainly outside a string,
// where that quote would be escaped. From there on, the commas with the least
// nesting depth separate the elements.
func GuessElementStart(window []byte) int {
	for start := 0; ; start++ {
		distance := bytes.IndexByte(window[start:], ',')
		if distance < 0 {
			return -1
		}
		if start += distance; !startsWithObjectKey(window[start+1:]) {
			continue
		}
		guess, guessDepth := -1, 1
		for index, depth := range iterateCommas(window[start:]) {
			if depth < guessDepth {
				guess, guessDepth = start+index+1, depth
			}
		}
		return guess
	}
}

// startsWithObjectKey reports whether text starts with an opening brace and a
// quote that is unlikely to be a closing quote.
func startsWithObjectKey(text []byte) bool {
	text, hasBrace := bytes.CutPrefix(bytes.TrimLeft(text, Whitespace), []byte("{"))
	if !hasBrace {
		return false
	}
	text = bytes.TrimLeft(text, Whitespace)
	return len(text) > 1 && text[0] == '"' && bytes.IndexByte([]byte(",:]}\r\n"), text[1]) < 0
}
