package scalar

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestParseFloatCellByStyle(t *testing.T) {
	const invalid, ambiguous = -1, -2
	// The values are for DecimalPoint, DecimalComma, EitherMark and PreferPoint.
	for cell, expectedValues := range map[string][4]float64{
		"12.5":      {12.5, invalid, 12.5, 12.5},
		"12,5":      {invalid, 12.5, 12.5, 12.5},
		"1.234":     {1.234, 1234, ambiguous, 1.234},
		"-1,234":    {-1234, -1.234, ambiguous, ambiguous},
		"0,123":     {invalid, 0.123, 0.123, 0.123},
		"1234.567":  {1234.567, invalid, 1234.567, 1234.567},
		"1,234.567": {1234.567, invalid, 1234.567, 1234.567},
		"1.234,567": {invalid, 1234.567, 1234.567, 1234.567},
		"12,34,567": {1234567, invalid, 1234567, 1234567},
		"1 234,567": {invalid, 1234.567, 1234.567, 1234.567},
		"1,5E+3":    {invalid, 1500, 1500, 1500},
		"31.12.24":  {invalid, invalid, invalid, invalid},
		"1 2":       {invalid, invalid, invalid, invalid},
		"0x10":      {invalid, invalid, invalid, invalid},
		"+-3":       {invalid, invalid, invalid, invalid},
		"1e5.":      {invalid, invalid, invalid, invalid},
		"1.5.":      {invalid, invalid, invalid, invalid},
		"5%":        {invalid, invalid, invalid, invalid},
		"Infinity":  {math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)},
	} {
		for style, expected := range expectedValues {
			value, err := ParseFloatCell([]byte(cell), NumberStyle(style), 64)
			if err != nil {
				value = map[error]float64{ErrNotNumber: invalid, ErrAmbiguousNumber: ambiguous}[err]
			}
			if value != expected {
				t.Errorf("%q in style %d: %v and error %v, expected %v", cell, style, value, err, expected)
			}
		}
	}
}

func TestParseIntegerCell(t *testing.T) {
	for cell, expected := range map[string]error{
		"1000": nil, "+1 000": nil, "1000.0": nil, "1.000,00": nil,
		"1.000": ErrAmbiguousNumber, "1,000": ErrAmbiguousNumber,
		"1000.5": ErrNotInteger, "1E+3": ErrNotInteger, "18446744073709551616": ErrOutOfRange,
	} {
		if magnitude, _, err := ParseIntegerCell([]byte(cell), PreferPoint); err != expected || err == nil && magnitude != 1000 {
			t.Errorf("%q: %d and error %v, expected error %v", cell, magnitude, err, expected)
		}
	}
}

func TestLongMantissaIsCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200000 {
		mantissa := random.Uint64N(1e19) >> random.IntN(12)
		if random.IntN(2) == 0 { // at or next to the midpoint of two floats
			mantissa = (1<<53|random.Uint64N(1<<53)|1)*powersOfTen[random.IntN(3)] + random.Uint64N(3) - 1
		}
		digits := strconv.FormatUint(mantissa, 10)
		point := len(digits) - random.IntN(len(digits)+1)>>random.IntN(4)
		cell := strings.TrimSuffix(digits[:point]+"."+digits[point:], ".")
		expected, _ := strconv.ParseFloat(cell, 64)
		if value, err := ParseFloatCell([]byte(cell), DecimalPoint, 64); value != expected || err != nil {
			t.Fatalf("%q: %v and error %v, expected %v", cell, value, err, expected)
		}
	}
}

func FuzzParseFloatCell(f *testing.F) {
	for _, cell := range strings.Fields("0 -0.0 .5 1e400 4.9e-324 9007199254740993 0.3000000000000000444 16777217 1.00000017881393432617187499 00000000000000000001.5") {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		for _, bitSize := range []int{32, 64} {
			value, err := ParseFloatCell([]byte(cell), DecimalPoint, bitSize)
			expected, expectedErr := strconv.ParseFloat(cell, bitSize)
			if strings.Trim(cell, "0123456789.eE+-") != "" || strings.Contains(strings.ToLower(cell), ".e") {
				return
			}
			if (err == nil) != (expectedErr == nil) || err == nil && math.Float64bits(value) != math.Float64bits(expected) {
				t.Fatalf("%q with %d bits: %v and error %v, expected %v and %v", cell, bitSize, value, err, expected, expectedErr)
			}
		}
	})
}

func TestParseTimeCell(t *testing.T) {
	var parser TimeParser
	for expected, cells := range map[string][]string{
		"2024-12-31T00:00:00Z":         {"2024-12-31", "2024/12/31", "20241231", "31.12.2024", "31/12/2024", "12/31/2024", "31-DEC-2024", "December 31, 2024", "12/31/2024 12:00 AM"},
		"2024-02-01T13:05:00Z":         {"1.2.2024 13:05", "2024-02-01T13:05:00Z", "Feb 1, 2024, 1:05\u202fpm", "2024-02-01 13:05:00 UTC", "2024-02-01 13:05:00+00"},
		"2024-03-03T01:02:03.25-05:30": {"2024-03-03T01:02:03.2500000001-05:30", "3/3/2024 1:02:03,25 -0530"},
		ErrAmbiguousDate.Error():       {"01/02/2024", "1-2-2024 10:00"},
		ErrNotTime.Error():             {"", "2024", "31/12/24", "2023-02-29", "13/13/2024", "2024-01-01 24:00", "2024-01-01 13:00 PM", "2024-01-01 10:00 EST", "2024-01-01T", "45000"},
	} {
		for _, cell := range cells {
			value, err := parser.ParseCell([]byte(cell), UnknownOrder)
			actual := value.Format(time.RFC3339Nano)
			if err != nil {
				actual = err.Error()
			}
			if actual != expected {
				t.Errorf("%q: %s, expected %s", cell, actual, expected)
			}
		}
	}
}

func FuzzParseTimeCell(f *testing.F) {
	f.Add("2024-02-29T23:59:59.123456789+05:30")
	f.Add("Sept 3, 2024 1:00 PM GMT+1")
	var parser TimeParser
	f.Fuzz(func(t *testing.T, cell string) {
		value, err := parser.ParseCell([]byte(cell), UnknownOrder)
		expected, expectedErr := time.Parse(time.RFC3339Nano, cell)
		_, offset := expected.Zone()
		if expectedErr == nil && expected.Format(time.RFC3339Nano) == cell && max(offset, -offset) < 24*3600 && (err != nil || !value.Equal(expected)) {
			t.Fatalf("%q: %v and error %v, expected %v", cell, value, err, expected)
		}
	})
}
