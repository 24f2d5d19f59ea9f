package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var wordPredicates = []func(rune) bool{
	unicode.IsLetter,
	func(r rune) bool { return !unicode.IsSpace(r) },
	func(r rune) bool { return r%2 == 0 },
	func(r rune) bool { return r == utf8.RuneError },
	func(rune) bool { return true },
}

// edgeCaseFragments contains runes of every length and class, and every kind of
// invalid UTF-8.
var edgeCaseFragments = []string{
	"a", "Z", "q", "0", " ", "\n", "\r", "\x00", "\x7f", "é", "ж", "\u0080", "\u00a0", "\u07ff", "\u0800", "世", "。",
	"\ufffd", "\uffff", "𐐀", "😀", "\U0010ffff", "\x80", "\xbf", "\xc0\x80", "\xc1\xbf", "\xc3", "\xe4\xb8",
	"\xe0\x90\xb6", "\xed\xa0\x80", "\xf0\x90\x90", "\xf0\x84\xb8\x96", "\xf4\x90\x80\x80", "\xff",
}

// generateRandomText concatenates random fragments until the text has at least n
// bytes.
func generateRandomText(rng *rand.Rand, fragments []string, n int) (text []byte) {
	for len(text) < n {
		text = append(text, fragments[rng.IntN(len(fragments))]...)
	}
	return text
}

func checkWords(t *testing.T, w *WordSplitter, text []byte) {
	t.Helper()
	expected := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || !w.isWordRune(r) })
	var actual [][]byte
	for remaining := text; len(remaining) > 0; {
		edges, rest := w.FindEdges(remaining)
		if rest == 0 {
			t.Fatalf("no progress on %.200q", remaining)
		}
		for e := range slices.Chunk(edges, 2) {
			actual = append(actual, remaining[e[0]:e[1]])
		}
		remaining = remaining[rest:]
	}
	if !slices.EqualFunc(actual, expected, bytes.Equal) {
		t.Fatalf("the %d words of %.200q are not the %d of bytes.FieldsFunc", len(actual), text, len(expected))
	}
}

func TestWordsOfRandomText(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, in := range wordPredicates {
		w := NewWordSplitter(in)
		for n := range 1000 {
			checkWords(t, w, generateRandomText(rng, edgeCaseFragments, n%300))
		}
		for range 20 {
			checkWords(t, w, generateRandomText(rng, edgeCaseFragments, rng.IntN(4*windowSize)))
		}
	}
}

func TestWordsAcrossWindows(t *testing.T) {
	for _, in := range wordPredicates[:2] {
		w := NewWordSplitter(in)
		for _, fragment := range []string{"a", " ", "a ", "世", "𐐀", "\x80"} {
			for shift := range 5 {
				for _, end := range []string{"", " ", "ж b", "\xe4\xb8"} {
					body := strings.Repeat(fragment, (2*windowSize-shift)/len(fragment))
					checkWords(t, w, []byte("xxxx"[:shift]+body+end))
					checkWords(t, w, []byte("    "[:shift]+body+end))
				}
			}
		}
	}
}

func TestWordsOfEveryRune(t *testing.T) {
	var text []byte
	for r := range rune(0x11000) {
		text = utf8.AppendRune(text, r)
	}
	for _, in := range wordPredicates {
		checkWords(t, NewWordSplitter(in), text)
	}
}

func FuzzWords(f *testing.F) {
	f.Add([]byte(strings.Join(edgeCaseFragments, "")), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, class uint8) {
		checkWords(t, NewWordSplitter(wordPredicates[int(class)%len(wordPredicates)]), text)
	})
}
