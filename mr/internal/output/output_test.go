package output

import (
	"bytes"
	"strings"
	"testing"
)

func TestLinesOfAnyLength(t *testing.T) {
	for _, n := range []int{1, BlockSize - 1, BlockSize, 10*BlockSize + 1} {
		s := strings.Repeat("x", n)
		for style, expected := range map[LineStyle]string{
			ClassicStyle: s + " \nk " + s + "\n" + s + "\n",
			CommandStyle: s + "\nk\t" + s + "\n" + s + "\n",
		} {
			var actual bytes.Buffer
			p := NewPrinter(&actual, nil, style)
			p.Emit([]byte(s), nil)
			p.Emit([]byte("k"), []byte(s))
			p.WriteLines([]byte(s + "\n"))
			if err := p.Flush(); err != nil || actual.String() != expected {
				t.Errorf("%v, %d bytes: got %.40q, %v; expected %.40q", style, n, actual.String(), err, expected)
			}
			if cap(p.buf) > 3*BlockSize {
				t.Errorf("%v, %d bytes: the buffer grew to %d", style, n, cap(p.buf))
			}
		}
	}
}
