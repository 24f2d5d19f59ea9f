package pyvalue

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// appendNext is appendObject for the next object. It has a fast path for the most common ones,
// a small int, a short ASCII str, references to them, and a small tuple.
func (d *Decoder) appendNext(dst []byte, depth int) []byte {
	const windowSize = 2 + 16
	start, end := d.position, 0
	if start+windowSize > len(d.data) {
		return d.appendObject(dst, d.readCode(), depth)
	}
	dst = slices.Grow(dst, windowSize)
	window := (*[windowSize]byte)(d.data[start:])
	isReferenced := window[0] >= flagReferenced
	if window[0] == codeReference {
		if index := uint(binary.LittleEndian.Uint32(window[1:])); index < uint(len(d.references)) && d.references[index] < start {
			window, end = (*[windowSize]byte)(d.data[d.references[index]:]), start+5
		}
	}
	size := 5
	switch code, length := window[0]&^flagReferenced, uint(window[1]); {
	case code == codeInt:
		dst = AppendInt(dst, int64(int32(binary.LittleEndian.Uint32(window[1:]))))
	case (code == codeShortASCII || code == codeShortASCIIInterned) && length <= 16 && (depth == 0 || !needsEscape((*[16]byte)(window[2:]), length)):
		target := (*[windowSize]byte)(dst[len(dst):cap(dst)])
		target[0] = tagStr
		*(*[16]byte)(target[1:]) = [16]byte(window[2:])
		target[1+length] = terminator
		dst, size = dst[:len(dst)+1+int(length)+min(depth, 1)], 2+int(length)
	case code == codeSmallTuple && end == 0 && depth < MaxDepth:
		d.readCode()
		d.position++
		for dst = append(dst, tagTuple); length > 0; length-- {
			dst = d.appendNext(dst, depth+1)
		}
		return append(dst, terminator)
	default:
		return d.appendObject(dst, d.readCode(), depth)
	}
	if isReferenced && !d.isReplay {
		d.references = append(d.references, start)
	}
	if d.position = end; end == 0 {
		d.position = start + size
	}
	return dst
}

// needsEscape reports whether one of the first length bytes of the ASCII text is at most escapeByte.
func needsEscape(text *[16]byte, length uint) bool {
	findLowBytes := func(word uint64, count uint) uint64 { return markLowBytes(word) & (1<<(8*count) - 1) }
	return findLowBytes(binary.LittleEndian.Uint64(text[:]), length)|findLowBytes(binary.LittleEndian.Uint64(text[8:]), max(length, 8)-8) != 0
}

// appendObject appends the object whose code has been read, and which is inside depth containers.
func (d *Decoder) appendObject(dst []byte, code byte, depth int) []byte {
	switch code {
	case codeShortASCII, codeShortASCIIInterned:
		return appendText(dst, tagStr, d.takeBytes(int(d.readByte())), depth > 0)
	case codeUnicode, codeInterned, codeASCII, codeASCIIInterned:
		return appendText(dst, tagStr, d.takeBytes(d.readInt32()), depth > 0)
	case codeReference:
		if len(dst) > maxExpandedSize {
			d.recordError(fmt.Errorf("%w: its references expand to more than %d bytes", ErrInvalidItem, maxExpandedSize))
		}
		position, isReplay := d.enterReference()
		dst = d.appendObject(dst, d.readCode(), depth)
		d.leaveReference(position, isReplay)
	case codeInt:
		return AppendInt(dst, int64(d.readInt32()))
	case codeLong:
		return d.appendLong(dst)
	case codeFloat:
		if data := d.takeBytes(8); data != nil {
			value := math.Float64frombits(binary.LittleEndian.Uint64(data))
			d.hasNoncanonicalKey = d.hasNoncanonicalKey || d.isKey && isIntegral(value)
			return appendFloat(dst, value)
		}
	case codeNone:
		return append(dst, tagNone)
	case codeFalse, codeTrue:
		d.hasNoncanonicalKey = d.hasNoncanonicalKey || d.isKey
		if code == codeTrue {
			return append(AppendInt(dst, 1), boolSuffix)
		}
		return append(AppendInt(dst, 0), boolSuffix)
	case codeBytes:
		d.HasMutableValue = true
		return appendText(dst, tagBytes, d.takeBytes(d.readInt32()), depth > 0)
	case codeSmallTuple:
		return d.appendElements(append(dst, tagTuple), int(d.readByte()), depth+1)
	case codeTuple:
		return d.appendElements(append(dst, tagTuple), d.readInt32(), depth+1)
	case codeList:
		d.checkMutable(List)
		return d.appendElements(append(dst, tagList), d.readInt32(), depth+1)
	case codeDict:
		d.checkMutable(Dict)
		if d.RestoreRecord != nil && d.position < len(d.data) && d.data[d.position] == codeEllipsis {
			return d.appendRestoredRecord(dst, depth+1)
		}
		if d.mergesKeys {
			return d.appendMergedDict(dst, nil, depth+1)
		}
		return d.appendDictItems(append(dst, tagDict), depth+1)
	default:
		if name, isKnown := unsupportedTypeNames[code]; isKnown {
			d.recordError(fmt.Errorf("%w: it holds a %s, expected str, bytes, int, float, bool, None, tuple, list or dict", ErrInvalidItem, name))
		}
		d.recordError(ErrMalformed)
	}
	return dst
}

func (d *Decoder) appendDictItems(dst []byte, depth int) []byte {
	for code := d.readCode(); code != codeNull && d.checkDepth(depth); code = d.readCode() {
		dst = d.appendNext(d.appendObject(dst, code, depth), depth)
	}
	return append(dst, terminator)
}

func (d *Decoder) checkMutable(kind Kind) {
	if d.HasMutableValue = true; d.isKey {
		d.recordError(fmt.Errorf("%w: its key holds a %v, expected str, bytes, int, float, bool, None or a tuple of those", ErrInvalidItem, kind))
	}
}

// checkDepth reports whether decoding can continue at depth.
func (d *Decoder) checkDepth(depth int) bool {
	if depth > MaxDepth {
		d.recordError(fmt.Errorf("%w: its containers are nested more than %d deep", ErrInvalidItem, MaxDepth))
	}
	return d.err == nil
}

func (d *Decoder) appendElements(dst []byte, count, depth int) []byte {
	for ; count > 0 && d.checkDepth(depth); count-- {
		dst = d.appendNext(dst, depth)
	}
	return append(dst, terminator)
}

// appendLong appends an int of 15-bit digits, the least significant first.
func (d *Decoder) appendLong(dst []byte) []byte {
	signedCount := d.readInt32()
	digits := d.takeBytes(2 * max(signedCount, -signedCount))
	sign := int64(1)
	if signedCount < 0 {
		sign = -1
	}
	if len(digits) <= 8 {
		var n int64
		for i := len(digits) - 2; i >= 0; i -= 2 {
			n = n<<longDigitBits | int64(binary.LittleEndian.Uint16(digits[i:]))
		}
		return AppendInt(dst, sign*n)
	}
	magnitude := make([]byte, len(digits)) // big-endian
	end, pendingBits, pendingCount := len(magnitude), uint32(0), 0
	for ; len(digits) > 0; digits = digits[2:] {
		pendingBits |= uint32(binary.LittleEndian.Uint16(digits)) << pendingCount
		for pendingCount += longDigitBits; pendingCount >= 8 || len(digits) == 2 && pendingCount > 0; pendingCount -= 8 {
			end--
			magnitude[end], pendingBits = byte(pendingBits), pendingBits>>8
		}
	}
	n := new(big.Int).SetBytes(magnitude)
	return appendBigInt(dst, n.Mul(n, big.NewInt(sign)))
}
