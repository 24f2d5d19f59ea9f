package hadoop

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A KeyCodec encodes keys so that the shuffle, which sorts bytes, puts them in the order of
// the job's comparator. An encoded key consists of:
//
//   - the partition, if the job has a combiner and several partitions. A combiner's output
//     stays in the partition of its input, whatever keys it prints;
//   - if there is a comparator, a prefix-free sort key for each spec, and then LF;
//   - the key itself, which contains no LF. It orders keys that the comparator finds equal.
type KeyCodec struct {
	order                keyFields
	hashKey              func(key []byte) int32
	storedPartitionCount int // 0 if keys do not hold their partition
}

// The partition is stored in base 64, as ASCII, which intermediate files need not escape.
const (
	partitionPrefixSize = 3
	partitionDigitBase  = '?'
)

// IsIdentity reports whether each key is its own encoding.
func (c *KeyCodec) IsIdentity() bool { return len(c.order.specs) == 0 && c.storedPartitionCount == 0 }

// AppendKey appends the encoding of a key that a mapper has printed to encoded.
func (c *KeyCodec) AppendKey(encoded, key []byte) []byte {
	if c.storedPartitionCount > 0 {
		partition := selectPartition(c.hashKey(key), c.storedPartitionCount)
		for shift := 6 * (partitionPrefixSize - 1); shift >= 0; shift -= 6 {
			encoded = append(encoded, partitionDigitBase+byte(partition>>shift&63))
		}
	}
	return c.AppendKeyAfterPrefix(encoded, key)
}

// GetPartitionPrefix returns the bytes of encoded that hold its partition, if any.
func (c *KeyCodec) GetPartitionPrefix(encoded []byte) []byte {
	if c.storedPartitionCount == 0 {
		return nil
	}
	return encoded[:partitionPrefixSize]
}

// AppendKeyAfterPrefix is AppendKey for an encoded that ends in a partition prefix.
func (c *KeyCodec) AppendKeyAfterPrefix(encoded, key []byte) []byte {
	for i := range c.order.specs {
		spec, start := &c.order.specs[i], len(encoded)
		switch part, exists := c.order.selectRange(key, spec); {
		case !exists:
			encoded = append(encoded, missingTag)
		case spec.isNumeric:
			encoded = appendNumber(encoded, part)
		default:
			encoded = appendText(encoded, part)
		}
		if spec.isReversed {
			reverseOrder(encoded[start:])
		}
	}
	if len(c.order.specs) > 0 {
		encoded = append(encoded, '\n')
	}
	return append(encoded, key...)
}

// DecodeKey returns the key within encoded.
func (c *KeyCodec) DecodeKey(encoded []byte) []byte {
	if len(c.order.specs) > 0 {
		return encoded[bytes.LastIndexByte(encoded, '\n')+1:]
	}
	return encoded[len(c.GetPartitionPrefix(encoded)):]
}

// GetPartition returns the partition in which Hadoop puts the key within encoded.
func (c *KeyCodec) GetPartition(encoded []byte, partitionCount int) (partition int) {
	if c.storedPartitionCount == 0 {
		return selectPartition(c.hashKey(c.DecodeKey(encoded)), partitionCount)
	}
	for _, digit := range c.GetPartitionPrefix(encoded) {
		partition = partition<<6 | int(digit-partitionDigitBase)
	}
	return partition % partitionCount // the pass before the combiner has one partition
}

// The first byte of a sort key, in ascending order.
const (
	missingTag = '0' + iota
	negativeTag
	zeroTag
	positiveTag
	textTag
)

// reverseOrder complements sortKey. That reverses the order, because no sort key is a
// prefix of another.
func reverseOrder(sortKey []byte) {
	for i := range sortKey {
		sortKey[i] ^= 0xFF
	}
}

// appendText appends text with the bytes 0 and 1 escaped, and a terminating 0.
func appendText(encoded, text []byte) []byte {
	encoded = append(encoded, textTag)
	for _, b := range text {
		if b <= 1 {
			encoded = append(encoded, 1, b+1)
		} else {
			encoded = append(encoded, b)
		}
	}
	return append(encoded, 0)
}

// appendNumber appends the sort key of the decimal number at the start of text, which may
// have any length. Text that starts with anything else, even a space or +, is zero.
func appendNumber(encoded, text []byte) []byte {
	text, isNegative := bytes.CutPrefix(text, []byte("-"))
	integer := takeDigits(text)
	var fraction []byte
	if rest, hasPoint := bytes.CutPrefix(text[len(integer):], []byte(".")); hasPoint {
		fraction = bytes.TrimRight(takeDigits(rest), "0")
	}
	if integer = bytes.TrimLeft(integer, "0"); len(integer)+len(fraction) == 0 {
		return append(encoded, zeroTag)
	}
	start := len(encoded)
	encoded = append(encoded, positiveTag, byte(min('0'+len(integer), math.MaxUint8)))
	if encoded[start+1] == math.MaxUint8 {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(len(integer)))
	}
	encoded = append(append(append(encoded, integer...), fraction...), '.') // '.' is below every digit
	if isNegative {
		encoded[start] = negativeTag
		reverseOrder(encoded[start+1:])
	}
	return encoded
}

func takeDigits(text []byte) []byte {
	for i, b := range text {
		if b < '0' || b > '9' {
			return text[:i]
		}
	}
	return text
}
