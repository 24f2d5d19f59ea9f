package simd

import (
	"encoding/binary"
	"testing"
	"unicode/utf8"
)

func TestDecodeBMPRune(t *testing.T) {
	for start := range uint32(1 << 16) {
		for _, third := range []uint32{0, 0x7F, 0x80, 0xAA, 0xBF, 0xC0} {
			x := start | third<<16 | 0x80<<24
			expected, expectedSize := utf8.DecodeRune(binary.LittleEndian.AppendUint32(nil, x))
			if expectedSize != 2 && expectedSize != 3 {
				expected, expectedSize = 0, 0
			}
			if actual, size := decodeBMPRune(x); rune(actual) != expected || size != expectedSize {
				t.Fatalf("decodeShort(%#x) = %U, %d; expected %U, %d", x, actual, size, expected, expectedSize)
			}
		}
	}
}
