package scalar

import (
	"encoding/binary"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
)

func TestParseShortFloatEqualsStrconv(t *testing.T) {
	const alphabet = "00123456789..,}]e- \xb0\xff"
	pattern, r := regexp.MustCompile(`^((?:0|[1-9][0-9]*)(?:\.[0-9]+)?)[,}\]]`), rand.New(rand.NewPCG(1, 0))
	for range 200_000 {
		var text [8]byte
		for i := range text {
			text[i] = alphabet[r.IntN(len(alphabet))]
		}
		expected, expectedLength := 0.0, 0
		if match := pattern.FindSubmatch(text[:]); match != nil {
			expected, _ = strconv.ParseFloat(string(match[1]), 64)
			expectedLength = len(match[1])
		}
		if value, length := ParseShortFloat(binary.LittleEndian.Uint64(text[:])); value != expected || length != expectedLength {
			t.Fatalf("%q: got %v of length %d, expected %v of length %d", text, value, length, expected, expectedLength)
		}
	}
}
