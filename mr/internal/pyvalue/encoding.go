// Package pyvalue holds Python values without an interpreter: it converts between Python's
// marshal format and an encoding whose bytes sort as the values do, and applies
// operator.add, min and max to that encoding.
//
// The encoding is text wherever the value is, so that it is cheap in JSON Lines. A value
// starts with a tag, and tags order the types: None, numbers, bytes, dict, list, str, tuple.
//
//   - An int is its decimal digits, whose count is in the tag or, beyond 18, in the 8 digits
//     after it. The digits of a negative int are complemented.
//   - A bool is its int and boolSuffix. A finite float is its floor as an int, floatSuffix
//     and its bits. So numbers of all types sort together, and still keep their types.
//   - A str is UTF-8 in which surrogates are allowed. At the top level, a str or bytes extends
//     to the end. In a container, its bytes up to escapeByte are escaped, and terminator follows.
//   - A container is its elements, or its alternating keys and values, and terminator. A key
//     omits its trailing terminators.
package pyvalue

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

const (
	terminator = ' '
	escapeByte = '!' // precedes a byte plus escapeOffset

	tagNone             = '#'
	tagNegativeInfinity = '$'
	tagNegativeBig      = '%'
	tagIntBase          = '@' // plus the digit count, or minus it for a negative int
	tagPositiveBig      = 'S'
	tagInfinity         = 'T'
	tagNaN              = 'U'
	tagBytes            = 'b'
	tagDict             = 'd'
	tagList             = 'l'
	tagStr              = 's'
	tagTuple            = 't'

	boolSuffix  = '}'
	floatSuffix = '~'
)

const (
	escapeOffset = 0x40
	asciiZeros   = 0x3030303030303030
	// maxSmallDigits is such that the sum of two small ints fits in an int64.
	maxSmallDigits = 18
	bigLengthSize  = 8
	floatBitsSize  = 11
	// floatAlphabet is in ascending order.
	floatAlphabet = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
)

var floatDigitValues = func() (values [256]uint8) {
	for value, digit := range []byte(floatAlphabet) {
		values[digit] = uint8(value)
	}
	return values
}()

// AppendInt appends the encoding of n.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n) < 10 {
		return append(dst, tagIntBase+1, '0'+byte(n))
	}
	if uint64(n) < 1e8 {
		digits := formatEightDigits(uint64(n))
		zeroCount := bits.TrailingZeros64(digits) / 8
		dst = binary.LittleEndian.AppendUint64(append(dst, byte(tagIntBase+8-zeroCount)), (digits|asciiZeros)>>(8*zeroCount))
		return dst[:len(dst)-zeroCount]
	}
	if uint64(n) < 1e18 {
		tagIndex := len(dst)
		dst = strconv.AppendUint(append(dst, 0), uint64(n), 10)
		dst[tagIndex] = tagIntBase + byte(len(dst)-tagIndex-1)
		return dst
	}
	var buffer [20]byte
	return appendDecimal(dst, strconv.AppendInt(buffer[:0], n, 10))
}

// formatEightDigits returns a decimal digit of n < 1e8 in each byte, the most significant in the lowest.
func formatEightDigits(n uint64) uint64 {
	halves := n/1e4 | n%1e4<<32
	hundreds := halves * 10486 >> 20 & 0x7F0000007F
	quarters := hundreds | (halves-100*hundreds)<<16
	tens := quarters * 103 >> 10 & 0x000F000F000F000F
	return tens | (quarters-10*tens)<<8
}

func appendBigInt(dst []byte, n *big.Int) []byte { return appendDecimal(dst, n.Append(nil, 10)) }

// appendDecimal appends the int that has the given canonical decimal text.
func appendDecimal(dst, text []byte) []byte {
	isNegative := text[0] == '-'
	tag, bigTag := tagIntBase+len(text), byte(tagPositiveBig)
	if isNegative {
		text = text[1:]
		tag, bigTag = tagIntBase-len(text), tagNegativeBig
	}
	start := len(dst) + 1
	if len(text) <= maxSmallDigits {
		dst = append(dst, byte(tag))
	} else {
		dst = strconv.AppendInt(dst, 1e8+int64(len(text)), 10) // the tag replaces the leading 1
		dst[start-1] = bigTag
	}
	if dst = append(dst, text...); isNegative {
		for i := start; i < len(dst); i++ {
			dst[i] = complementDigit(dst[i])
		}
	}
	return dst
}

func complementDigit(digit byte) byte { return '0' + '9' - digit }

func appendFloat(dst []byte, value float64) []byte {
	switch {
	case math.Abs(value) < 1<<62:
		dst = AppendInt(dst, int64(math.Floor(value)))
	case math.IsNaN(value):
		return append(dst, tagNaN)
	case math.IsInf(value, 1):
		return append(dst, tagInfinity)
	case math.IsInf(value, -1):
		return append(dst, tagNegativeInfinity)
	default:
		floor, _ := big.NewFloat(value).Int(nil)
		dst = appendBigInt(dst, floor)
	}
	rank := math.Float64bits(value)
	rank ^= uint64(int64(rank)>>63) | 1<<63 // ascends with value
	digits := [1 + floatBitsSize]byte{floatSuffix}
	for i := floatBitsSize; i > 0; i, rank = i-1, rank>>6 {
		digits[i] = floatAlphabet[rank&63]
	}
	return append(dst, digits[:]...)
}

// appendText appends a str or bytes, as tag says.
func appendText(dst []byte, tag byte, text []byte, isNested bool) []byte {
	if dst = append(dst, tag); !isNested {
		return append(dst, text...)
	}
	for {
		size := countPlainBytes(text)
		if dst = append(dst, text[:size]...); size == len(text) {
			return append(dst, terminator)
		}
		dst, text = append(dst, escapeByte, text[size]+escapeOffset), text[size+1:]
	}
}

// markLowBytes sets the high bit of the first byte of word that is at most escapeByte, and of no earlier one.
func markLowBytes(word uint64) uint64 {
	const lowBits = 0x0101010101010101
	return (word - (escapeByte+1)*lowBits) &^ word & (0x80 * lowBits)
}

// countPlainBytes returns the index of the first byte of text that is at most escapeByte, or len(text).
func countPlainBytes(text []byte) (count int) {
	for ; count+8 <= len(text); count += 8 {
		if marks := markLowBytes(binary.LittleEndian.Uint64(text[count:])); marks != 0 {
			return count + bits.TrailingZeros64(marks)/8
		}
	}
	for count < len(text) && text[count] > escapeByte {
		count++
	}
	return count
}
