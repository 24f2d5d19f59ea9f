package pyformat

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/simd"
)

// parseString returns the string at offset as an argument of [pyvalue.Encoder.AddStr], which is
// valid until the next call, and the offset after it.
func (e *jsonEncoder) parseString(offset int) (text []byte, end int) {
	if e.getByte(offset) != '"' {
		return nil, e.recordFailure(offset)
	}
	start := offset + 1
	if end = e.findSpecialByte(start); e.getByte(end) == '"' {
		return e.text[start:end], end + 1
	}
	for e.buffer = e.buffer[:0]; start != failed; start = e.appendEscape(end) {
		end = start + simd.IndexEscape(e.text[start:])
		if e.buffer = pyvalue.AppendEscapedText(e.buffer, e.text[start:end]); e.getByte(end) == '"' {
			return e.buffer, end + 1
		}
	}
	return nil, failed
}

// appendEscape appends to e.buffer the character of the escape sequence at offset.
func (e *jsonEncoder) appendEscape(offset int) int {
	if index := strings.IndexByte(`"\/bfnrt`, e.getByte(offset+1)); index >= 0 && e.text[offset] == '\\' {
		e.buffer = append(e.buffer, "\"\\/\b\f\n\r\t"[index])
		return offset + 2
	}
	character := e.parseCodeUnit(offset)
	switch {
	case character < 0:
		return e.recordFailure(offset)
	case !utf16.IsSurrogate(character):
		e.buffer = utf8.AppendRune(e.buffer, character)
	case utf16.DecodeRune(character, e.parseCodeUnit(offset+6)) != utf8.RuneError:
		offset += 6
		e.buffer = utf8.AppendRune(e.buffer, utf16.DecodeRune(character, e.parseCodeUnit(offset)))
	default:
		e.buffer = pyvalue.AppendSurrogate(e.buffer, character)
	}
	return offset + 6
}

// parseCodeUnit returns the value of \uXXXX at offset, or -1.
func (e *jsonEncoder) parseCodeUnit(offset int) rune {
	if offset+6 <= len(e.text) && e.hasPrefix(offset, `\u`) {
		if value, err := strconv.ParseUint(string(e.text[offset+2:offset+6]), 16, 16); err == nil {
			return rune(value)
		}
	}
	return -1
}

func (e *jsonEncoder) skipDigits(offset int, mantissa int64) (end int, _ int64) {
	for _, character := range e.text[offset:] {
		if character-'0' > 9 {
			break
		}
		offset, mantissa = offset+1, mantissa*10+int64(character-'0')
	}
	return offset, mantissa
}

func (e *jsonEncoder) encodeNumber(start int) int {
	digitsStart, sign := start, int64(1)
	if e.getByte(start) == '-' {
		digitsStart, sign = start+1, -1
	}
	integerEnd, mantissa := e.skipDigits(digitsStart, 0)
	if integerEnd == digitsStart || e.text[digitsStart] == '0' && integerEnd > digitsStart+1 {
		return e.recordFailure(start)
	}
	end := integerEnd
	if e.getByte(end) == '.' {
		if end, mantissa = e.skipDigits(end+1, mantissa); end == integerEnd+1 {
			return e.recordFailure(end)
		}
	}
	hasExponent := e.getByte(end)|0x20 == 'e'
	if hasExponent {
		exponentStart := end + 1
		if character := e.getByte(exponentStart); character == '+' || character == '-' {
			exponentStart++
		}
		if end, _ = e.skipDigits(exponentStart, 0); end == exponentStart {
			return e.recordFailure(end)
		}
	}
	switch {
	case end == integerEnd && end-digitsStart <= 18:
		e.encoder.AddInt(sign * mantissa)
	case end == integerEnd:
		n, _ := new(big.Int).SetString(string(e.text[start:end]), 10)
		e.encoder.AddBigInt(n)
	case !hasExponent && end-digitsStart-1 <= maxExactDigits: // both operands are exact
		e.encoder.AddFloat(float64(sign) * float64(mantissa) / math.Pow10(end-integerEnd-1))
	default:
		value, _ := strconv.ParseFloat(string(e.text[start:end]), 64) // out of range is infinity, as in Python
		e.encoder.AddFloat(value)
	}
	return end
}
