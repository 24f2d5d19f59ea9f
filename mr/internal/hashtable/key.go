package hashtable

import "encoding/binary"

// A key encodes a byte string. The top byte of hi is a tag:
//
//	0        the slot is empty
//	1 to 16  a short key of length tag-1, stored in the other 15 bytes
//	255      a long key: lo is its hash, and the rest of hi its offset in a buffer
type key struct{ lo, hi uint64 }

const (
	maxShortLength = 15
	longKeyTag     = 0xFF << 56
	lengthSize     = 4
	pageSize       = 4096 // or a multiple of it
)

// prefixMasks[n] selects the first n bytes of a short key.
var prefixMasks = func() (masks [maxShortLength + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// encodeShortKey encodes b[:n]. It also reads b[n:], which another goroutine may own.
//
//go:norace
func encodeShortKey(b *[16]byte, n int) key {
	mask := &prefixMasks[n&maxShortLength]
	return key{binary.LittleEndian.Uint64(b[:8]) & mask.lo, binary.LittleEndian.Uint64(b[8:])&mask.hi | uint64(n+1)<<56}
}

func (k key) getShortLength() int { return int(k.hi>>56) - 1 }

func encodeLongKey(hash uint64, offset int) key { return key{hash, longKeyTag | uint64(offset)} }

func (k key) isLong() bool { return int64(k.hi) < 0 }

// getLongBytes returns a long key's bytes, from the buffer that it was appended to.
func (k key) getLongBytes(buf []byte) []byte {
	buf = buf[k.hi&^longKeyTag:]
	return buf[lengthSize:][:binary.LittleEndian.Uint32(buf)]
}

func appendLongKey(buf, k []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(buf, uint32(len(k))), k...)
}
