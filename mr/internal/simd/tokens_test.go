package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// generateTokenText returns random bytes of alphabet, with a distribution that depends on random.
func generateTokenText(random *rand.Rand, alphabet string) []byte {
	var weighted []byte
	for _, b := range []byte(alphabet) {
		weighted = append(weighted, slices.Repeat([]byte{b}, 1<<random.IntN(8)>>1)...)
	}
	weighted = append(weighted, 'a')
	text := make([]byte, random.IntN(700))
	for i := range text {
		text[i] = weighted[random.IntN(len(weighted))]
	}
	return text
}

func TestJSONTokenizerMatchesPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := generateTokenText(random, "a\"\\\n,:{}[] \x1a\x0c\xfb")
		for range random.IntN(4) { // long strings
			text = slices.Insert(text, random.IntN(len(text)+1), generateTokenText(random, []string{"a", "a\\", "a\x0c\xfb{"}[random.IntN(3)])...)
		}
		actual := JSONTokenizer{Separator: "\n,"[random.IntN(2)]}
		expected := actual
		expectedTokens := make([]uint32, len(text))
		portable, portableTokens, size := actual, make([]uint32, len(text)), len(text)&^(chunkSize-1)
		count := tokenizeJSONChunksGo(&portable, text[:size], portableTokens, 7)
		count += tokenizeJSONGo(&portable, text[size:], portableTokens[count:], 7+size)
		expectedTokens = expectedTokens[:tokenizeJSONGo(&expected, text, expectedTokens, 7)]
		if !slices.Equal(portableTokens[:count], expectedTokens) || portable != expected {
			t.Fatalf("text %q: portable tokens %d and state %v, expected %d and %v", text, portableTokens[:count], portable, expectedTokens, expected)
		}
		boundary := random.IntN(len(text) + 1)
		tokens := actual.AppendTokens(actual.AppendTokens(nil, text[:boundary], 7), text[boundary:], 7+boundary)
		if !slices.Equal(tokens, expectedTokens) || actual != expected {
			t.Fatalf("text %q: tokens %d and state %v, expected %d and %v", text, tokens, actual, expectedTokens, expected)
		}
	}
}

func TestCSVTokenizerMatchesPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := generateTokenText(random, "a\"\n\r ,\t\xa2")
		actual := CSVTokenizer{Delimiter: ",\t"[random.IntN(2)]}
		if random.IntN(4) == 0 {
			actual.EnterQuotedCell()
		}
		expected := actual
		expectedTokens := make([]uint32, len(text))
		portable, portableTokens, size := actual, make([]uint32, len(text)), len(text)&^(chunkSize-1)
		count := tokenizeCSVChunksGo(&portable, text[:size], portableTokens, 7)
		count += tokenizeCSVGo(&portable, text[size:], portableTokens[count:], 7+size)
		expectedTokens = expectedTokens[:tokenizeCSVGo(&expected, text, expectedTokens, 7)]
		if !slices.Equal(portableTokens[:count], expectedTokens) || portable != expected {
			t.Fatalf("text %q: portable tokens %d and state %v, expected %d and %v", text, portableTokens[:count], portable, expectedTokens, expected)
		}
		boundary := random.IntN(len(text) + 1)
		tokens := actual.AppendTokens(actual.AppendTokens(nil, text[:boundary], 7), text[boundary:], 7+boundary)
		if !slices.Equal(tokens, expectedTokens) || actual != expected {
			t.Fatalf("text %q: tokens %d and state %v, expected %d and %v", text, tokens, actual, expectedTokens, expected)
		}
	}
}
