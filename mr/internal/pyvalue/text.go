package pyvalue

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrNoText means that a value has no form in the requested kind of text.
var ErrNoText = errors.New("unsupported value")

// AppendScalar appends what Python's str returns for None, a bool or a number.
func (t *Token) AppendScalar(dst []byte) []byte {
	switch magnitude := math.Abs(t.Float); {
	case t.Kind == Int:
		return strconv.AppendInt(dst, t.Int, 10)
	case t.Kind == BigInt:
		return append(dst, t.Text...)
	case t.Kind == Bool:
		return append(dst, [...]string{"False", "True"}[t.Int&1]...)
	case t.Kind != Float:
		return append(dst, "None"...)
	case math.IsNaN(t.Float) || math.IsInf(t.Float, 0):
		return append(dst, strings.ToLower(strings.TrimPrefix(fmt.Sprint(t.Float), "+"))...)
	case magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e16):
		return strconv.AppendFloat(dst, t.Float, 'e', -1, 64)
	case t.Float == math.Trunc(t.Float):
		return append(strconv.AppendFloat(dst, t.Float, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(dst, t.Float, 'f', -1, 64)
}

// decodeSurrogate returns the surrogate that text starts with, or 0.
func decodeSurrogate(text []byte) rune {
	if len(text) < 3 || text[0] != 0xED || text[1] < 0xA0 {
		return 0
	}
	return 0xD000 | rune(text[1]&0x3F)<<6 | rune(text[2]&0x3F)
}

func isEscapedByte(surrogate rune) bool { return 0xDC80 <= surrogate && surrogate <= 0xDCFF }

// GetBytes returns the content of a Bytes, or of a Str as the error handler surrogateescape
// encodes it.
func (t *Token) GetBytes() ([]byte, error) {
	if t.Kind == Bytes || bytes.IndexByte(t.Text, 0xED) < 0 {
		return t.Text, nil
	}
	encoded := make([]byte, 0, len(t.Text))
	for text := t.Text; len(text) > 0; text = text[1:] {
		switch surrogate := decodeSurrogate(text); {
		case surrogate == 0:
			encoded = append(encoded, text[0])
		case isEscapedByte(surrogate):
			encoded, text = append(encoded, byte(surrogate)), text[2:]
		default:
			return nil, fmt.Errorf("%w: a str has the surrogate %U, which UTF-8 cannot encode", ErrNoText, surrogate)
		}
	}
	return encoded, nil
}

// AppendJSON appends the value that starts with the current token, as json.dumps does without
// spaces and with ensure_ascii=False. Surrogates are escaped. If isStrict, NaN, infinity and
// bytes that are not UTF-8 are errors. Otherwise such bytes are kept, also those in a str.
func (r *Reader) AppendJSON(dst []byte, isStrict bool) (_ []byte, err error) {
	switch kind := r.Kind; kind {
	case Str, Bytes:
		if kind == Bytes && isStrict && !utf8.Valid(r.Text) {
			return dst, fmt.Errorf("%w: the bytes %.200q are not UTF-8, which JSON requires", ErrNoText, r.Text)
		}
		return r.appendJSONString(dst, isStrict), nil
	case None:
		return append(dst, "null"...), nil
	case Bool:
		return strconv.AppendBool(dst, r.Int != 0), nil
	case List, Tuple, Dict:
		brackets := "[]"
		if kind == Dict {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		for index := 0; err == nil && r.ReadToken() != End; index++ {
			if index > 0 {
				dst = append(dst, ',')
			}
			if kind == Dict {
				if dst, err = r.appendJSONKey(dst, isStrict); err != nil {
					break
				}
				r.ReadToken()
			}
			dst, err = r.AppendJSON(dst, isStrict)
		}
		return append(dst, brackets[1]), err
	case Float:
		if math.IsNaN(r.Float) || math.IsInf(r.Float, 0) {
			if isStrict {
				err = fmt.Errorf("%w: JSON has no number %v; use None for a missing number", ErrNoText, r.Float)
			}
			return append(dst, strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(r.Float))...), err
		}
	}
	return r.AppendScalar(dst), nil
}

func (r *Reader) appendJSONKey(dst []byte, isStrict bool) (_ []byte, err error) {
	switch {
	case r.Kind == Str || r.Kind == Bytes:
		dst, err = r.AppendJSON(dst, isStrict)
		return append(dst, ':'), err
	case r.Kind.IsContainer():
		return dst, fmt.Errorf("%w: a dict has a %v as a key, which JSON does not allow", ErrNoText, r.Kind)
	}
	dst, err = r.AppendJSON(append(dst, '"'), isStrict)
	return append(dst, `":`...), err
}

var needsJSONCheck = func() (table [256]bool) {
	for character := range ' ' {
		table[character] = true
	}
	table['"'], table['\\'], table[0xED] = true, true, true
	return table
}()

func (t *Token) appendJSONString(dst []byte, isStrict bool) []byte {
	dst = append(dst, '"')
	text, start := t.Text, 0
	for i := 0; i < len(text); i++ {
		character := text[i]
		if !needsJSONCheck[character] {
			continue
		}
		surrogate := decodeSurrogate(text[i:])
		if character == 0xED && (surrogate == 0 || t.Kind == Bytes) {
			continue
		}
		dst = append(dst, text[start:i]...)
		switch index := strings.IndexByte("\"\\\n\r\t\b\f", character); {
		case index >= 0:
			dst = append(dst, '\\', `"\nrtbf`[index])
		case surrogate == 0:
			dst = fmt.Appendf(dst, `\u%04x`, character)
		case isEscapedByte(surrogate) && !isStrict:
			dst, i = append(dst, byte(surrogate)), i+2
		default:
			dst, i = fmt.Appendf(dst, `\u%04x`, surrogate), i+2
		}
		start = i + 1
	}
	return append(append(dst, text[start:]...), '"')
}

// FormatRepr returns at most 200 characters in the style of Python's repr, for an error message.
func FormatRepr(encoded []byte) string {
	var r Reader
	r.Reset(encoded)
	r.ReadToken()
	return fmt.Sprintf("%.200s", r.appendRepr(nil))
}

func (r *Reader) appendRepr(dst []byte) []byte {
	switch kind := r.Kind; {
	case kind == Str:
		return fmt.Appendf(dst, "%.200q", r.Text)
	case kind == Bytes:
		return fmt.Appendf(dst, "b%.200q", r.Text)
	case kind.IsContainer():
		brackets := map[Kind]string{Tuple: "()", List: "[]", Dict: "{}"}[kind]
		dst = append(dst, brackets[0])
		for index := 0; r.ReadToken() != End; index++ {
			if kind == Dict && index%2 == 1 {
				dst = append(dst, ": "...)
			} else if index > 0 {
				dst = append(dst, ", "...)
			}
			dst = r.appendRepr(dst)
		}
		return append(dst, brackets[1])
	}
	return r.AppendScalar(dst)
}
