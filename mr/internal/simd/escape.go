package simd

import (
	"encoding/binary"
	"slices"
)

// escapeWidth is the number of bytes that the assembly loads and stores at a time.
const escapeWidth = 32

// escapeLetters maps a byte to the one that follows the backslash in its escape, or to 0.
var escapeLetters = [256]byte{'"': '"', '\\': '\\', '\t': 't', '\n': 'n'}

// AppendEscapedPrefix appends source[:readSize] to target as the contents of a JSON string.
// That prefix ends before the first control character other than tab and LF. isASCII reports
// whether all its bytes are below 0x80. It may overwrite the spare capacity of target.
func AppendEscapedPrefix(target, source []byte) (_ []byte, readSize int, isASCII bool) {
	if requiredSize := 2*len(source) + escapeWidth; cap(target)-len(target) < requiredSize {
		target = slices.Grow(target, requiredSize)
	}
	writtenSize, readSize, highBits := escapePrefix(&target[:len(target)+1][len(target)], source)
	if target = target[:len(target)+writtenSize]; readSize == len(source) {
		return target, readSize, highBits == 0
	}
	writtenSize, remainderSize, remainderBits := escapePrefixGo(target[len(target):cap(target)], source[readSize:])
	return target[:len(target)+writtenSize], readSize + remainderSize, highBits|remainderBits == 0
}

// EscapePrefix is the inlinable kernel of [AppendEscapedPrefix]. It writes to target, which must have
// space for twice the length of source and 32 more bytes.
// It may stop early. highBits is zero if the prefix is ASCII.
func EscapePrefix(target *byte, source []byte) (writtenSize, readSize int, highBits uint64) {
	return escapePrefix(target, source)
}

// escapePrefixGo is [EscapePrefix], and stops only at a control character that has no short escape.
func escapePrefixGo(target, source []byte) (writtenSize, readSize int, highBits uint64) {
	for readSize < len(source) {
		if readSize+8 <= len(source) {
			if word := binary.LittleEndian.Uint64(source[readSize:]); FindEscapesInWord(word) == 0 {
				binary.LittleEndian.PutUint64(target[writtenSize:], word)
				writtenSize, readSize, highBits = writtenSize+8, readSize+8, highBits|word
				continue
			}
		}
		for _, b := range source[readSize:min(readSize+8, len(source))] {
			if letter := escapeLetters[b]; letter != 0 {
				target[writtenSize], b = '\\', letter
				writtenSize++
			} else if b < ' ' {
				return writtenSize, readSize, highBits & highBitOfEachByte
			}
			target[writtenSize] = b
			writtenSize, readSize, highBits = writtenSize+1, readSize+1, highBits|uint64(b)
		}
	}
	return writtenSize, readSize, highBits & highBitOfEachByte
}
