package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrUnpairedSurrogate means that UTF-16 data is invalid.
var ErrUnpairedSurrogate = errors.New("unpaired surrogate")

// A utf16Reader converts UTF-16 to UTF-8, including the byte-order mark.
type utf16Reader struct {
	source       *bufio.Reader
	lowByteIndex int    // within a code unit: 0 for little endian, 1 for big endian
	offset       int64  // in source
	text         []byte // decoded
	readCount    int    // the number of bytes of text that Read has returned
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	// A rune takes two bytes or four. Wait for four only if two decode to nothing.
	for minSize := 2; u.readCount == len(u.text); minSize = 4 {
		raw, err := u.source.Peek(minSize)
		if err == io.EOF && len(raw) > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = u.decodeBuffered()
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, u.text[u.readCount:])
	u.readCount += n
	return n, nil
}

// decodeBuffered replaces text with the whole runes that source has buffered.
func (u *utf16Reader) decodeBuffered() error {
	raw, _ := u.source.Peek(u.source.Buffered()) // cannot fail
	text, i := u.text[:0], 0
	for ; i+2 <= len(raw); i += 2 {
		for ; i+10 <= len(raw); i += 8 { // four ASCII runes at a time, but never the last
			units := bits.RotateLeft64(binary.LittleEndian.Uint64(raw[i:]), -8*u.lowByteIndex)
			if units&0xFF80_FF80_FF80_FF80 != 0 {
				break
			}
			text = append(text, byte(units), byte(units>>16), byte(units>>32), byte(units>>48))
		}
		r := u.getUnit(raw[i:])
		if utf16.IsSurrogate(r) {
			if i+4 > len(raw) {
				break
			}
			// Substituting U+FFFD would merge keys that differ.
			if r = utf16.DecodeRune(r, u.getUnit(raw[i+2:])); r == utf8.RuneError {
				return fmt.Errorf("%w at byte %d", ErrUnpairedSurrogate, u.offset+int64(i))
			}
			i += 2
		}
		text = utf8.AppendRune(text, r)
	}
	u.text, u.readCount, u.offset = text, 0, u.offset+int64(i)
	_, err := u.source.Discard(i)
	return err
}

func (u *utf16Reader) getUnit(raw []byte) rune {
	return rune(bits.RotateLeft16(binary.LittleEndian.Uint16(raw), 8*u.lowByteIndex))
}
