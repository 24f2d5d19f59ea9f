package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func checkStops(t *testing.T, s []byte) {
	t.Helper()
	ended := append(slices.Clone(s), 0)
	escape := slices.IndexFunc(ended, func(b byte) bool { return b < 0x20 || b == '"' || b == '\\' })
	special := slices.IndexFunc(ended, func(b byte) bool { return b < 0x20 || b == '"' || b == '\\' || b >= 0x80 })
	if actual, portable := IndexEscape(s), indexStopGo(s, &escapeBytes); actual != escape || portable != escape {
		t.Fatalf("IndexEscape(%q) = %d, portable %d, expected %d", s, actual, portable, escape)
	}
	if actual, portable := IndexSpecial(s), indexStopGo(s, &specialBytes); actual != special || portable != special {
		t.Fatalf("IndexSpecial(%q) = %d, portable %d, expected %d", s, actual, portable, special)
	}
	marks, portableMarks := NewEscapeMarks(len(ended)), NewEscapeMarks(len(ended))
	marks.MarkText(ended)
	markEscapesGo(portableMarks, ended)
	for start := range ended {
		expected := start + indexStopGo(ended[start:], &escapeBytes)
		if actual, portable := marks.FindNext(start), portableMarks.FindNext(start); actual != expected || portable != expected {
			t.Fatalf("the next mark of %q from %d is %d, portable %d, expected %d", s, start, actual, portable, expected)
		}
	}
	checkEscapedPrefix(t, s)
}

var shortEscapeReplacer = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\t", `\t`, "\n", `\n`)

func checkEscapedPrefix(t *testing.T, s []byte) {
	t.Helper()
	prefix := s
	if end := slices.IndexFunc(s, func(b byte) bool { return b < 0x20 && b != '\t' && b != '\n' }); end >= 0 {
		prefix = s[:end]
	}
	expected, expectsASCII := "["+shortEscapeReplacer.Replace(string(prefix)), !slices.ContainsFunc(prefix, func(b byte) bool { return b >= 0x80 })
	appendEscapedPrefixGo := func(target, source []byte) ([]byte, int, bool) {
		escaped := make([]byte, 2*len(source))
		writtenSize, readSize, highBits := escapePrefixGo(escaped, source)
		return append(target, escaped[:writtenSize]...), readSize, highBits == 0
	}
	for index, appendPrefix := range []func(_, _ []byte) ([]byte, int, bool){AppendEscapedPrefix, appendEscapedPrefixGo} {
		if actual, readSize, isASCII := appendPrefix([]byte("["), s); string(actual) != expected || readSize != len(prefix) || isASCII != expectsASCII {
			t.Fatalf("implementation %d escapes %q as %q, %d, %t; expected %q, %d, %t", index, s, actual, readSize, isASCII, expected, len(prefix), expectsASCII)
		}
	}
}

func TestEscapedPrefixOfRandomText(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	fragments := []string{"a", "plain text, twenty b", "\t", "\n", `"`, `\`, "é", "a longer run of plain ASCII text than one load has"}
	for range 5000 {
		var text []byte
		for range rng.IntN(12) {
			text = append(text, fragments[rng.IntN(len(fragments))]...)
		}
		checkEscapedPrefix(t, text[:rng.IntN(len(text)+1)])
	}
}

func TestEveryByteAtEveryIndex(t *testing.T) {
	checkStops(t, nil)
	for i := range 70 {
		for b := range 256 {
			s := bytes.Repeat([]byte("a"), 100)
			s[i] = byte(b)
			for _, n := range []int{max(i-1, 0), i, i + 1, len(s)} {
				checkStops(t, s[:n])
			}
		}
	}
}

func FuzzStops(f *testing.F) {
	f.Add([]byte("a plain start, then é, \"quotes\", \\ and \n"))
	f.Fuzz(checkStops)
}
