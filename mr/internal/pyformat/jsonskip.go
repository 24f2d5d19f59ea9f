package pyformat

import (
	"encoding/binary"
	"math/bits"

	"mapreduce/mr/internal/simd"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// skipValue is encodeValue for a value that is only validated.
func (e *jsonEncoder) skipValue(offset, depth int) int {
	switch character := e.getByte(offset); {
	case character == '"':
		return e.skipString(offset)
	case character == '{':
		offset, hasNext := e.enterContainer(offset, depth+1, '}')
		for hasNext {
			if offset = e.skipString(offset); offset == failed {
				return failed
			}
			if offset = e.skipSpace(offset); e.getByte(offset) != ':' {
				return e.recordFailure(offset)
			}
			offset, hasNext = e.skipSeparator(e.skipValue(e.skipSpace(offset+1), depth+1), '}')
		}
		return offset
	case character == '[':
		offset, hasNext := e.enterContainer(offset, depth+1, ']')
		for hasNext {
			offset, hasNext = e.skipSeparator(e.skipValue(offset, depth+1), ']')
		}
		return offset
	case '1' <= character && character <= '9':
		if end, _ := e.skipDigits(offset, 0); e.getByte(end) == ',' || e.getByte(end) == '}' {
			return end
		}
	}
	checkpoint := e.encoder.GetCheckpoint()
	offset = e.encodeValue(offset, depth)
	e.encoder.RollBack(checkpoint)
	return offset
}

// markSpecialBytes sets the high bit of the first byte of word that [simd.IndexSpecial] stops at, and of no earlier one.
func markSpecialBytes(word uint64) uint64 {
	return (((word ^ 0x02*lowBits) - 0x21*lowBits) | ((word ^ '\\'*lowBits) - lowBits) | word) & highBits
}

// findSpecialByte returns the offset at which [simd.IndexSpecial] stops, from start on. Most strings
// are too short to repay that call.
func (e *jsonEncoder) findSpecialByte(start int) int {
	text := e.text[start:]
	if len(text) >= 16 {
		if marks := markSpecialBytes(binary.LittleEndian.Uint64(text)); marks != 0 {
			return start + bits.TrailingZeros64(marks)/8
		}
		if marks := markSpecialBytes(binary.LittleEndian.Uint64(text[8:])); marks != 0 {
			return start + 8 + bits.TrailingZeros64(marks)/8
		}
	}
	return start + simd.IndexSpecial(text)
}

func (e *jsonEncoder) skipString(offset int) int {
	if e.getByte(offset) != '"' {
		return e.recordFailure(offset)
	}
	if offset = e.findSpecialByte(offset + 1); e.getByte(offset) == '"' {
		return offset + 1
	}
	for ; offset != failed; offset = e.appendEscape(offset) {
		if offset += simd.IndexEscape(e.text[offset:]); e.getByte(offset) == '"' {
			return offset + 1
		}
		e.buffer = e.buffer[:0]
	}
	return failed
}
