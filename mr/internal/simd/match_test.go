package simd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// checkMatches compares the lines that m finds in block with those that its
// expression matches, and returns their number.
func checkMatches(t *testing.T, m *Matcher, block []byte) int {
	t.Helper()
	var actual, expected [][]byte
	for line := range bytes.Lines(block) {
		if m.re.Match(bytes.TrimSuffix(line[:len(line)-1], []byte("\r"))) {
			expected = append(expected, line)
		}
	}
	for remaining := block; ; {
		start, end := m.FindLine(remaining)
		if start < 0 {
			break
		}
		actual, remaining = append(actual, remaining[start:end]), remaining[end:]
	}
	if !slices.EqualFunc(actual, expected, bytes.Equal) {
		t.Fatalf("%#q in %.500q:\n got %.50q\nwant %.50q", m.re, block, actual, expected)
	}
	return len(actual)
}

func TestMatchingLines(t *testing.T) {
	var many []string
	for i := range 3 * maxNeedles {
		many = append(many, fmt.Sprintf("%c%dx", 'a'+i%26, i))
	}
	long := strings.Repeat("long literal ", 10)
	for _, c := range []struct{ expr, hit, miss string }{
		{`spin_lock_irq(save)?\(`, "\tspin_lock_irqsave(&l);", "spin_lock_irqs("},
		{`ERROR|WARN`, "a WARNING", "ERRO WAR"},
		{`(?i)desk`, "DE\u017f\u212a", "de\u017e\u212a"},
		{`(?i)ошибка`, "ОШИБКА", "ошибки"},
		{`^static.*foo`, "static int foo", " static foo"},
		{`\d+ms\b`, "took 12ms", "12msec"},
		{`x\x{FFFD}y`, "x\xffy", "x\xff\xffy"},
		{`end$`, "the end\r", "the end\r\r"},
		{`end\r`, "end\r.", "end\r"},
		{`Q\sQ`, "Q Q", "Q\nQ"},
		{`^$`, "\r", " "},
		{`\pL{3}[^\pL]`, "世界ж!", "世界!"},
		{`Qa+?Z`, "QaZ", "QZ"},
		{strings.Join(many, "|"), "b27x", "b28x"},
		{long, long, long[1:]},
	} {
		m := NewMatcher(regexp.MustCompile(c.expr))
		for pad := range 70 {
			block := strings.Repeat(".", pad) + ".\n" + c.hit + "\n" + c.miss + "\n" + c.hit + "\n"
			if n := checkMatches(t, m, []byte(block)); n != 2 {
				t.Fatalf("%#q matches %d lines of %q, expected 2", c.expr, n, block)
			}
		}
	}
}

func TestTypicalExpressionsAreFiltered(t *testing.T) {
	for _, expr := range []string{`irq(save)?\(`, `ERROR|WARN`, `(?i)sessions`, `^static.*foo`, `\d+ms`, `\w+@\w+`, `(?i)сбой`} {
		if NewMatcher(regexp.MustCompile(expr)).filter == nil {
			t.Errorf("%#q has no filter", expr)
		}
	}
}

func generateExpression(rng *rand.Rand, depth int) string {
	atoms := []string{"Q", "Z", "k", "s", "QZ", "ZkQs", "ж", "世", " ", ".", "^", "$", `\b`, `\B`, `\r`, `\n`, `\s`, `\d`,
		`\pL`, "[QZ]", "[^Q]", "[Zж世]", "[𐐀-😀]", `\x{FFFD}`, `[^\x00-\x{10FFFF}]`, "()"}
	if depth == 0 {
		return atoms[rng.IntN(len(atoms))]
	}
	forms := []string{"%s%s", "%s%s", "%s%s", "%s%s", "(%s|%s)", "(%s)?%s", "%s(%s)*", "(%s)+%s", "%s(%s)+?", "(%s){2,3}%s", "(?i:%s)%s"}
	return fmt.Sprintf(forms[rng.IntN(len(forms))], generateExpression(rng, rng.IntN(depth)), generateExpression(rng, depth-1))
}

func TestRandomExpressions(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	fragments := []string{"Q", "Z", "QZ", "q", "k", "s", "ZkQs", "\u212a", "\u017f", "ж", "Ж", "世", " ", "7", "\xff", "\xd0", "𐐀", "\xed\xa0\x80", "\xc1\x91", "\xe0\x90\xb6", "\ufffd", "\r", "\n", "\n"}
	for range 1000 {
		expr := generateExpression(rng, rng.IntN(5))
		block := append(generateRandomText(rng, fragments, 600), '\n')
		checkMatches(t, NewMatcher(regexp.MustCompile(expr)), block)
		if re, err := regexp.CompilePOSIX(expr); err == nil {
			checkMatches(t, NewMatcher(re), block)
		}
	}
}

func TestExpressionWithTooManyStates(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var block []byte
	for range 3000 {
		block = append(append(block, generateRandomText(rng, []string{"a", "b"}, 60)...), '\n')
	}
	m := NewMatcher(regexp.MustCompile(`a[ab]{20}$`))
	checkMatches(t, m, block)
	if size := m.dfa.size; size < maxDFASize || size > maxDFASize+4096 {
		t.Errorf("the table has %d bytes, expected a limit of %d", size, maxDFASize)
	}
}

func FuzzMatcher(f *testing.F) {
	f.Add(`(?i)ks+|^\d{2}ж$`, []byte("\u212aS\r\n12ж\nnone"))
	f.Add(`QZ(a|bc)?\b`, []byte(strings.Repeat("QZb QZbc\n", 8)))
	f.Fuzz(func(t *testing.T, expr string, text []byte) {
		if re, err := regexp.Compile(expr); err == nil {
			checkMatches(t, NewMatcher(re), append(slices.Clip(text), '\n'))
		}
	})
}
