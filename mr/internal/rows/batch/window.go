package batch

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Padding is the number of NUL bytes before and after the input in a Window.
const Padding = 64

// A Window is a private, padded copy of a part of a block that starts at a
// record boundary, with its tokens. The padding lets parsers load whole words
// without boundary checks. A position is an index in Text.
type Window struct {
	Text   []byte
	Tokens []uint32 // positions, ascending

	Origin     int // the offset in the block of position 0
	Position   int // of the next record
	TokenIndex int // of the first token of the next record
	End        int // the position after the last complete record
}

// Fill copies input, which starts at offset in its block, and appends an LF if
// addsLineFeed is set. It returns the copy, which starts at position Padding.
func (w *Window) Fill(input []byte, offset int, addsLineFeed bool) []byte {
	w.Text = append(slices.Grow(w.Text[:0], len(input)+2*Padding+1)[:Padding], input...)
	clear(w.Text[:Padding])
	if addsLineFeed {
		w.Text = append(w.Text, '\n')
	}
	end := len(w.Text)
	w.Text = w.Text[:end+Padding]
	clear(w.Text[end:])
	w.Tokens, w.TokenIndex = w.Tokens[:0], 0
	w.Origin, w.Position, w.End = offset-Padding, Padding, Padding
	return w.Text[Padding:end]
}

// HasRecord reports whether a complete record starts at Position.
func (w *Window) HasRecord() bool { return w.Position < w.End }

// EndAtLastLineFeed sets End after the last token that is an LF, if there is one.
func (w *Window) EndAtLastLineFeed() {
	for _, token := range slices.Backward(w.Tokens) {
		if w.Text[token] == '\n' {
			w.End = int(token) + 1
			return
		}
	}
}

// GetTextBase returns the address of position 0, for LoadByte and LoadWord.
func (w *Window) GetTextBase() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(w.Text)) }

// LoadByte returns the byte at position, without a bounds check.
func LoadByte(base unsafe.Pointer, position int) byte { return *(*byte)(unsafe.Add(base, position)) }

// LoadWord returns the 8 bytes at position in little-endian order, without a bounds check.
func LoadWord(base unsafe.Pointer, position int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, position))[:])
}
