package simd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"unicode"
)

// generateText returns 256 KiB of lines of random words of up to maxWordLength
// letters.
func generateText(letters string, maxWordLength int, separators ...string) (text []byte) {
	rng := rand.New(rand.NewPCG(5, 5))
	runes := []rune(letters)
	for len(text) < 256<<10 {
		for range 1 + rng.IntN(16) {
			for range 1 + rng.IntN(maxWordLength) {
				text = append(text, string(runes[rng.IntN(len(runes))])...)
			}
			text = append(text, separators[rng.IntN(len(separators))]...)
		}
		text = append(text, '\n')
	}
	return text
}

func generateLatin() []byte {
	return generateText("eeettaaooiinnsshrdlcumwfgypbvk", 8, " ", " ", "_", ", ", "(0")
}

func generateCyrillic() []byte {
	return generateText("оеаинтсрвлкмдпуя", 10, " ", ", ")
}

func generateHan() []byte {
	return generateText("的一是不了人我在有他这中大来上国", 12, "，", "。")
}

func BenchmarkWords(b *testing.B) {
	for _, c := range []struct {
		name string
		text []byte
	}{
		{"latin", generateLatin()},
		{"cyrillic", generateCyrillic()},
		{"han", generateHan()},
	} {
		b.Run(c.name+"/Edges", func(b *testing.B) {
			w := NewWordSplitter(unicode.IsLetter)
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				for text := c.text; len(text) > 0; {
					_, rest := w.FindEdges(text)
					text = text[rest:]
				}
			}
		})
		b.Run(c.name+"/FieldsFuncSeq", func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				for range bytes.FieldsFuncSeq(c.text, func(r rune) bool { return !unicode.IsLetter(r) }) {
				}
			}
		})
	}
}

func BenchmarkMatcher(b *testing.B) {
	latin, cyrillic, han := generateLatin(), generateCyrillic(), generateHan()
	list := string(bytes.Join(bytes.Fields(generateText("qxzjvkwfgypb", 12, "00 "))[:1000], []byte("|")))
	for _, c := range []struct {
		expr string
		text []byte
	}{
		{`spin_lock_irq(save)?\(`, latin}, {`ERROR|WARN`, latin}, {`(?i)timeout`, latin}, {`^static.*foo`, latin},
		{`\d+ms`, latin}, {`\pL{12}`, latin}, {`^\s*$`, latin}, {`e.+?t.+?0$`, latin}, {"(?i)" + list, latin},
		{`(?i)система`, cyrillic}, {`\pL{11}`, cyrillic}, {`中国人`, han}, {`\p{Han}{13}`, han},
	} {
		re, text, expr := regexp.MustCompile(c.expr), c.text, fmt.Sprintf("%.24s", c.expr)
		b.Run(expr+"/Next", func(b *testing.B) {
			m := NewMatcher(re)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for block, end := text, 0; end >= 0; _, end = m.FindLine(block) {
					block = block[end:]
				}
			}
		})
		b.Run(expr+"/regexp", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for line := range bytes.Lines(text) {
					re.Match(line)
				}
			}
		})
	}
}

func BenchmarkIndexSpecial(b *testing.B) {
	for _, n := range []int{4, 16, 100} {
		s := bytes.Repeat([]byte("a"), n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				IndexSpecial(s)
			}
		})
		b.Run(fmt.Sprint(n, "/portable"), func(b *testing.B) {
			for b.Loop() {
				indexStopGo(s, &specialBytes)
			}
		})
	}
}
