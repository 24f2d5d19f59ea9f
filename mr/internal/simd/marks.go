package simd

import (
	"encoding/binary"
	"math/bits"
)

// EscapeMarks has a bit for each byte of a text, which is set if a JSON string must escape that
// byte. For many short strings, one pass over the text costs less than a call of [IndexEscape] for each.
type EscapeMarks []byte

// NewEscapeMarks returns the marks for texts of up to maxTextSize bytes.
func NewEscapeMarks(maxTextSize int) EscapeMarks { return make(EscapeMarks, maxTextSize/8+9) }

// MarkText sets the marks of text. Those beyond its end are unspecified.
func (m EscapeMarks) MarkText(text []byte) {
	size := markEscapes(m[:len(text)/8], text)
	markEscapesGo(m[size/8:], text[size:])
}

var escapeTable = func() (table classTable) {
	table.addRange(0, 0, 0x1F)
	table.addBytes(0, "\"\\")
	return table
}()

func markEscapesGo(marks, text []byte) {
	for ; len(text) > 0; marks, text = marks[8:], text[chunkSize:] {
		if len(text) < chunkSize {
			var padded [chunkSize]byte
			copy(padded[:], text)
			text = padded[:]
		}
		mask, _, _, _ := escapeTable.classifyChunk((*[chunkSize]byte)(text))
		binary.LittleEndian.PutUint64(marks, mask)
	}
}

// FindNext returns the index of the first marked byte from start on. The text must have one.
func (m EscapeMarks) FindNext(start int) int {
	for index := uint(start); ; index += 56 {
		if word := binary.LittleEndian.Uint64(m[index/8:]) >> (index % 8); word != 0 {
			return int(index) + bits.TrailingZeros64(word)
		}
	}
}
