package scalar

import (
	"bytes"
	"math"
	"strings"
	"unicode/utf8"
)

// A NumberStyle determines the meaning of a point or comma in a CSV cell.
// Regardless of the style, spaces and apostrophes may group thousands.
type NumberStyle uint8

const (
	// DecimalPoint reads a point as the decimal mark, and commas as thousands separators.
	DecimalPoint NumberStyle = iota
	// DecimalComma reads a comma as the decimal mark, and points as thousands separators.
	DecimalComma
	// EitherMark accepts both forms. 1,234 and 1.234 are ambiguous.
	EitherMark
	// PreferPoint is EitherMark, except that the float 1.234 has a decimal point.
	PreferPoint
)

// AcceptsBothMarks reports whether the decimal mark is determined for each cell.
func (s NumberStyle) AcceptsBothMarks() bool { return s == EitherMark || s == PreferPoint }

// ParseFloatCell parses cell, rounded to bitSize bits. NaN, Inf and Infinity
// are accepted in any case.
func ParseFloatCell(cell []byte, style NumberStyle, bitSize int) (float64, error) {
	number := ScanDecimal(cell)
	if isPlainNumber(number, cell, style) {
		return number.ConvertToFloat(cell, bitSize)
	}
	var buffer [64]byte
	text, err := appendPlainNumber(buffer[:0], cell, style)
	if err != nil {
		return 0, err
	}
	if number = ScanDecimal(text); number.Length > 0 && number.Length == len(text) {
		return number.ConvertToFloat(text, bitSize)
	}
	name, sign := viewAsString(text), 1
	if unsigned, isNegative := strings.CutPrefix(name, "-"); isNegative {
		name, sign = unsigned, -1
	}
	switch {
	case strings.EqualFold(name, "inf") || strings.EqualFold(name, "infinity"):
		return math.Inf(sign), nil
	case strings.EqualFold(name, "nan"):
		return math.NaN(), nil
	}
	return 0, ErrNotNumber
}

// ParseIntegerCell parses cell as a sign and a magnitude. A fraction of zeros
// is accepted, since data frames write integer columns with gaps as floats.
func ParseIntegerCell(cell []byte, style NumberStyle) (magnitude uint64, isNegative bool, err error) {
	number := ScanDecimal(cell)
	if isPlainNumber(number, cell, style) && number.FractionDigits == 0 {
		return number.ConvertToInteger(cell)
	}
	if style == PreferPoint {
		style = EitherMark // an integer 1.000 is as likely to be 1000 as 1
	}
	var buffer [64]byte
	text, err := appendPlainNumber(buffer[:0], cell, style)
	if err != nil {
		return 0, false, err
	}
	if integer, fraction, hasPoint := bytes.Cut(text, []byte(".")); hasPoint && len(bytes.Trim(fraction, "0")) == 0 {
		text = integer
	}
	if number = ScanDecimal(text); number.Length == 0 || number.Length != len(text) {
		return 0, false, ErrNotInteger
	}
	return number.ConvertToInteger(text)
}

// isPlainNumber reports whether number spans cell and has that meaning in style.
func isPlainNumber(number Decimal, cell []byte, style NumberStyle) bool {
	if number.Length == 0 || number.Length != len(cell) {
		return false
	}
	return number.FractionDigits == 0 || style == DecimalPoint || style == PreferPoint ||
		style == EitherMark && number.FractionDigits != 3
}

// appendPlainNumber appends cell without thousands separators or a plus sign,
// and with a point as the decimal mark. The caller validates the result.
func appendPlainNumber(text, cell []byte, style NumberStyle) ([]byte, error) {
	switch sign, size := utf8.DecodeRune(cell); sign {
	case '-', '\u2212':
		text, cell = append(text, '-'), cell[size:]
	case '+':
		cell = cell[size:]
	}
	if len(cell) > 0 && cell[0] == '-' {
		return nil, ErrNotNumber
	}
	mark, err := findDecimalMark(cell, style)
	if err != nil {
		return nil, err
	}
	groupedLength := measureGroupedInteger(cell, mark)
	for _, b := range cell[:groupedLength] {
		if b-'0' <= 9 {
			text = append(text, b)
		}
	}
	for i, b := range cell[groupedLength:] {
		switch {
		case b == mark && groupedLength+i == len(cell)-1 && !bytes.ContainsAny(text, ".eE"): // as in "12."
		case b == mark:
			text = append(text, '.')
		case b == '.':
			return nil, ErrNotNumber
		default:
			text = append(text, b)
		}
	}
	return text, nil
}

// findDecimalMark returns the decimal mark for the unsigned number in cell.
func findDecimalMark(cell []byte, style NumberStyle) (byte, error) {
	last := bytes.LastIndexAny(cell, ".,")
	switch {
	case style == DecimalComma:
		return ',', nil
	case style == DecimalPoint || last < 0:
		return '.', nil
	}
	mark := cell[last]
	otherMark := '.' + ',' - mark
	switch {
	case bytes.IndexByte(cell, mark) < last:
		return otherMark, nil
	case measureGroupedInteger(cell, otherMark) == len(cell) && (mark == ',' || style == EitherMark):
		return 0, ErrAmbiguousNumber
	}
	return mark, nil
}

// measureGroupedInteger returns the length of the prefix of cell that is an
// integer with one kind of thousands separator, or 0. The last group has three
// digits; earlier ones may have two, as in the Indian 12,34,567.
func measureGroupedInteger(cell []byte, decimalMark byte) int {
	_, position := scanDigits(cell, 0, 0)
	separator, size := utf8.DecodeRune(cell[position:])
	if position == 0 || position > 3 || cell[0] == '0' || separator == rune(decimalMark) ||
		!strings.ContainsRune(".,' \u00a0\u202f\u2009\u2019", separator) {
		return 0
	}
	separatorBytes, groupLength := cell[position:position+size], 0
	for bytes.HasPrefix(cell[position:], separatorBytes) {
		_, end := scanDigits(cell, position+size, 0)
		if groupLength = end - position - size; groupLength != 2 && groupLength != 3 {
			return 0
		}
		position = end
	}
	if groupLength != 3 {
		return 0
	}
	return position
}

// ParseBooleanCell parses true, t, yes, y, 1 and their opposites, in any case.
func ParseBooleanCell(cell []byte) (bool, error) {
	var lowerCase [len("false")]byte
	if len(cell) > len(lowerCase) {
		return false, ErrNotBoolean
	}
	for i, b := range cell {
		if b >= 'A' {
			b |= 0x20
		}
		lowerCase[i] = b
	}
	switch string(lowerCase[:len(cell)]) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, ErrNotBoolean
}
