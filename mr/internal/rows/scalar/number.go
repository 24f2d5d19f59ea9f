// Package scalar parses numbers, booleans and times without allocating. Every
// float equals the result of strconv.ParseFloat.
package scalar

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"unsafe"
)

// The errors of the parsers. Their callers add the value and its location.
var (
	ErrNotNumber  = errors.New("expected a number")
	ErrNotInteger = errors.New("expected an integer")
	ErrOutOfRange = errors.New("number is out of range for the field's type")
	ErrNotBoolean = errors.New("expected true or false")
	ErrNotTime    = errors.New("expected a date or time such as 2024-12-31 or 2024-12-31T23:59:59Z")

	ErrAmbiguousNumber = errors.New(`ambiguous number: the separator may be a decimal mark or a thousands separator; tag the field mr:"decimal=point" or mr:"decimal=comma"`)
	ErrAmbiguousDate   = errors.New(`ambiguous date: the day or the month may be first; tag the field mr:"date=dmy" or mr:"date=mdy"`)
)

const (
	lowBits = 0x0101010101010101
	// maxExactDigits is the number of decimal digits that always fits in a uint64.
	maxExactDigits = 19
)

// powersOfTen holds the powers of ten that fit in a uint64. A float64 represents each exactly.
var powersOfTen = [maxExactDigits + 1]uint64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ParseShortDigits parses the first length bytes of the little-endian word as
// decimal digits. length must be in [1, 8].
func ParseShortDigits(word uint64, length int) (value uint64, ok bool) {
	word = (word ^ '0'*lowBits) << (uint(64-8*length) & 63)
	ok = (word+0x76*lowBits|word)&(0x80*lowBits) == 0
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32, ok
}

// ParseShortFloat parses a JSON number without sign or exponent at the start of the
// little-endian word. length is 0 unless there is one, and a comma or closing bracket or
// brace follows it within word.
func ParseShortFloat(word uint64) (value float64, length int) {
	digits := word ^ '0'*lowBits
	nonDigits := (digits + 0x76*lowBits | digits) & (0x80 * lowBits)
	integerDigits := bits.TrailingZeros64(nonDigits) >> 3
	length, digitCount, mantissa := integerDigits, integerDigits, word
	if shift := uint(8 * integerDigits); byte(word>>shift) == '.' {
		length = bits.TrailingZeros64(nonDigits&(nonDigits-1)) >> 3
		if digitCount = length - 1; digitCount == integerDigits {
			return 0, 0
		}
		integerMask := uint64(1)<<shift - 1
		mantissa = word&integerMask | word>>8&^integerMask
	}
	if next := byte(word >> uint(8*length)); next != ',' && next|0x20 != '}' || integerDigits == 0 || byte(word) == '0' && integerDigits > 1 {
		return 0, 0
	}
	mantissa, _ = ParseShortDigits(mantissa, digitCount)
	return float64(int64(mantissa)) / float64(int64(powersOfTen[digitCount-integerDigits])), length
}

// A Decimal is the result of ScanDecimal.
type Decimal struct {
	Mantissa       uint64 // the digits before and after the point; valid up to 19 digits
	Length         int    // of the number in bytes; 0 if there is none
	IntegerDigits  int32
	FractionDigits int32
}

// ScanDecimal scans the longest prefix of text that has the form
// -?[0-9]*(\.[0-9]+)?([eE][+-]?[0-9]+)? with a digit before any exponent.
func ScanDecimal(text []byte) (number Decimal) {
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start = 1
	}
	mantissa, end := scanDigitWords(text, start, 0)
	number.IntegerDigits = int32(end - start)
	if end+1 < len(text) && text[end] == '.' && text[end+1]-'0' <= 9 {
		fractionStart := end + 1
		mantissa, end = scanDigitWords(text, fractionStart, mantissa)
		number.FractionDigits = int32(end - fractionStart)
	}
	if end == start {
		return Decimal{}
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		exponentStart := end + 1
		if text[exponentStart] == '+' || text[exponentStart] == '-' {
			exponentStart++
		}
		if _, exponentEnd := scanDigits(text, exponentStart, 0); exponentEnd > exponentStart {
			end = exponentEnd
		}
	}
	number.Mantissa, number.Length = mantissa, end
	return number
}

// scanDigitWords is scanDigits without a branch for each digit. It reads up to
// 7 bytes of the capacity of text after its end, and ignores their values.
func scanDigitWords(text []byte, position int, value uint64) (uint64, int) {
	for position+8 <= cap(text) {
		word := binary.LittleEndian.Uint64(text[position : position+8])
		digits := word ^ '0'*lowBits
		count := min(bits.TrailingZeros64((digits+0x76*lowBits|digits)&(0x80*lowBits))>>3, len(text)-position)
		if count == 0 {
			return value, position
		}
		low, _ := ParseShortDigits(word, count)
		if value, position = value*powersOfTen[count]+low, position+count; count < 8 {
			return value, position
		}
	}
	return scanDigits(text, position, value)
}

// scanDigits accumulates the digits at text[position:] into value, and returns the index after them.
func scanDigits(text []byte, position int, value uint64) (uint64, int) {
	for ; uint(position) < uint(len(text)) && text[position]-'0' <= 9; position++ {
		value = value*10 + uint64(text[position]-'0')
	}
	return value, position
}

// ConvertToFloat returns the value of the number that was scanned from text,
// rounded to bitSize bits.
func (d Decimal) ConvertToFloat(text []byte, bitSize int) (float64, error) {
	digitCount := int(d.IntegerDigits + d.FractionDigits)
	signLength := 0
	if text[0] == '-' {
		signLength = 1
	}
	sign := float64(1 - 2*signLength) // arithmetic, since a branch on the sign is unpredictable
	if d.Length == signLength+digitCount+min(int(d.FractionDigits), 1) && digitCount <= maxExactDigits {
		// If both operands of a division are exact, the quotient is correctly rounded.
		switch divisor := powersOfTen[d.FractionDigits]; {
		case bitSize == 64 && d.Mantissa < 1<<53:
			return sign * (float64(int64(d.Mantissa)) / float64(divisor)), nil
		case bitSize == 64:
			return sign * divideExactly(d.Mantissa, divisor), nil
		case d.Mantissa < 1<<24 && d.FractionDigits <= 10:
			return sign * float64(float32(d.Mantissa)/float32(divisor)), nil
		}
	}
	value, err := strconv.ParseFloat(viewAsString(text[:d.Length]), bitSize)
	if err != nil {
		return 0, ErrOutOfRange
	}
	return value, nil
}

// divideExactly returns dividend/divisor, correctly rounded. Neither may be 0.
func divideExactly(dividend, divisor uint64) float64 {
	dividendShift, divisorShift := bits.LeadingZeros64(dividend), bits.LeadingZeros64(divisor)
	dividend, divisor = dividend<<dividendShift, divisor<<divisorShift
	// The quotient has 62 or 63 bits. Its lowest bit records a remainder, so
	// that the conversion to 53 bits rounds as the exact quotient would.
	quotient, remainder := bits.Div64(dividend>>2, dividend<<62, divisor)
	scale := math.Float64frombits(uint64(1023-62+divisorShift-dividendShift) << 52)
	return float64(int64(quotient|min(remainder, 1))) * scale
}

// ConvertToInteger returns the absolute value of the number that was scanned
// from text. A fraction or an exponent is an error.
func (d Decimal) ConvertToInteger(text []byte) (magnitude uint64, isNegative bool, err error) {
	digits := text[:d.Length]
	if isNegative = digits[0] == '-'; isNegative {
		digits = digits[1:]
	}
	if len(digits) != int(d.IntegerDigits) {
		return 0, false, ErrNotInteger
	}
	if len(digits) <= maxExactDigits {
		return d.Mantissa, isNegative, nil
	}
	if magnitude, err = strconv.ParseUint(viewAsString(digits), 10, 64); err != nil {
		return 0, false, ErrOutOfRange
	}
	return magnitude, isNegative, nil
}

// viewAsString returns text without a copy. The callee must not retain it.
func viewAsString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
