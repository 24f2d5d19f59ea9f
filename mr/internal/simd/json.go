package simd

import (
	"encoding/binary"
	"math/bits"
)

// IndexEscape returns the index of the first byte of s that a JSON string must
// escape (one below 0x20, a quote or a backslash), or len(s) if there is none.
func IndexEscape(s []byte) int { return indexStop(s, &escapeBytes) }

// IndexSpecial is like [IndexEscape], but also stops at a non-ASCII byte.
func IndexSpecial(s []byte) int { return indexStop(s, &specialBytes) }

// A stopSet is a set of bytes. It contains b if b == other, or if int8(b^flip) <
// int8(limit). Each field is one byte repeated to fill a vector. Flipping bit 1 makes
// the quote adjacent to the control characters. Non-ASCII bytes are negative, and so
// below limit unless the sign bit is flipped too.
type stopSet struct{ flip, limit, other [16]byte }

var (
	specialBytes = newStopSet(0x02, 0x21)
	escapeBytes  = newStopSet(0x82, 0xA1)
)

func newStopSet(flip, limit byte) (set stopSet) {
	for i := range set.flip {
		set.flip[i], set.limit[i], set.other[i] = flip, limit, '\\'
	}
	return set
}

// indexStopGo returns the index of the first byte of s in set, or len(s).
func indexStopGo(s []byte, set *stopSet) int {
	index := 0
	for ; index+8 <= len(s); index += 8 {
		if stops := set.findStops(binary.LittleEndian.Uint64(s[index:])); stops != 0 {
			return index + bits.TrailingZeros64(stops)/8
		}
	}
	for ; index < len(s) && int8(s[index]^set.flip[0]) >= int8(set.limit[0]) && s[index] != set.other[0]; index++ {
	}
	return index
}

const lowBitOfEachByte, highBitOfEachByte = 0x0101010101010101, 0x8080808080808080

// FindEscapesInWord returns a word whose lowest set bit, if any, is in the first byte of word that a
// JSON string must escape. Flipping bit 1 makes the quote 0x20, adjacent to the control characters.
func FindEscapesInWord(word uint64) uint64 {
	controls, backslashes := (word^2*lowBitOfEachByte)-0x21*lowBitOfEachByte, (word^'\\'*lowBitOfEachByte)-lowBitOfEachByte
	return (controls | backslashes) &^ word & highBitOfEachByte
}

// findStops is [FindEscapesInWord] for the bytes in s.
func (s *stopSet) findStops(word uint64) uint64 {
	return FindEscapesInWord(word) | word&^binary.LittleEndian.Uint64(s.flip[:])&highBitOfEachByte
}
