package resultformat

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A writer encodes single values for one format, and keeps the first error.
type writer struct {
	format  Format
	scratch []byte
	err     error
}

func (w *writer) recordError(err error) {
	if w.err == nil {
		w.err = err
	}
}

// appendMember appends key, which ends in a colon, and the value of f at p, unless f omits it.
func (w *writer) appendMember(dst []byte, f *field, key string, p unsafe.Pointer, needsComma bool) []byte {
	if f.isOmitted != nil && f.isOmitted(p) {
		return dst
	}
	if needsComma {
		dst = append(dst, ',')
	}
	return f.append(w, append(dst, key...), p)
}

// appendFloat writes the shortest decimal that parses back to value. Except in text, a
// whole number ends in ".0": a reader that samples rows would take its column for integers.
func (w *writer) appendFloat(dst []byte, value float64, bitSize int, isJSON bool) []byte {
	magnitude := math.Abs(value)
	switch isFinite := magnitude <= math.MaxFloat64; {
	case !isFinite && isJSON:
		w.recordError(fmt.Errorf("%w: JSON has no number %v; use a nil pointer for a missing number", ErrUnrepresentable, value))
		return dst
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case !isFinite:
		return w.appendCell(dst, map[bool]string{false: "inf", true: "-inf"}[value < 0])
	case magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21):
		return strconv.AppendFloat(dst, value, 'e', -1, bitSize)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, value, 'f', -1, bitSize); w.format != Text && bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func (w *writer) appendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start, allBits := 0, byte(0)
	for i := range len(text) {
		character := text[i]
		if allBits |= character; character >= ' ' && character != '"' && character != '\\' {
			continue
		}
		dst, start = append(append(dst, text[start:i]...), '\\'), i+1
		if index := strings.IndexByte("\"\\\n\r\t", character); index >= 0 {
			dst = append(dst, `"\nrt`[index])
		} else {
			const hexDigits = "0123456789abcdef"
			dst = append(dst, 'u', '0', '0', hexDigits[character>>4], hexDigits[character&15])
		}
	}
	if allBits >= utf8.RuneSelf && !utf8.ValidString(text) {
		w.recordError(fmt.Errorf("%w: %.200q is not UTF-8, which JSON requires", ErrUnrepresentable, text))
	}
	return append(append(dst, text[start:]...), '"')
}

// needsQuotes holds the bytes for which a CSV cell is quoted. It has every delimiter
// that a reader may detect, not only the one in use.
var needsQuotes = [256]bool{',': true, ';': true, '\t': true, '|': true, '"': true, '\r': true, '\n': true}

// appendCell appends a string as a cell of text or CSV.
func (w *writer) appendCell(dst []byte, text string) []byte {
	switch w.format {
	case Text:
		return append(dst, text...)
	case Excel:
		return appendQuoted(dst, neutralizeFormulas(text))
	}
	isPlain := text != "" && text[0] != ' ' && text[0] != '#' && text[len(text)-1] != ' '
	for i := 0; i < len(text) && isPlain; i++ {
		isPlain = !needsQuotes[text[i]]
	}
	if isPlain {
		return append(dst, text...)
	}
	return appendQuoted(dst, text)
}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for {
		before, after, found := strings.Cut(text, `"`)
		if dst = append(append(dst, before...), '"'); !found {
			return dst
		}
		dst, text = append(dst, '"'), after
	}
}

// neutralizeFormulas puts an apostrophe before each character that can start a formula:
// at the start of text, and after a semicolon, tab or line break, where a spreadsheet
// with another list separator starts a cell.
func neutralizeFormulas(text string) string {
	const formulaStarts = "=+-@\uff1d\uff0b\uff0d\uff20" // with their full-width forms
	var neutralized []byte
	copiedLength, atCellStart := 0, true
	for i, character := range text {
		if atCellStart && strings.ContainsRune(formulaStarts, character) {
			neutralized, copiedLength = append(append(neutralized, text[copiedLength:i]...), '\''), i
		}
		atCellStart = strings.ContainsRune(";\t\r\n", character) || atCellStart && (character <= ' ' || character == '"')
	}
	if neutralized == nil {
		return text
	}
	return string(neutralized) + text[copiedLength:]
}
