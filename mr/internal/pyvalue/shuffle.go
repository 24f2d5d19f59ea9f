package pyvalue

// Numbers that are equal in Python must be equal in the shuffle, whatever their types. So it gets
// the canonical form of a key, in which each bool and each integral float is an int. If that loses
// a type, the value is wrapped, and keeps the original key:
//
//	sort prefix, wrapperSeparator, value, key, ':', the length of key in decimal
//
// The sort prefix is empty unless values are sorted. It is then the canonical form of the value,
// which has no wrapperSeparator, and a value that differs from its canonical form is wrapped too.

import (
	"bytes"
	"math"
	"strconv"
)

const (
	wrapperSeparator = 0
	prefixEscapeByte = 1 // precedes 1 plus a byte of text that is at most prefixEscapeByte
)

func isIntegral(value float64) bool { return value == math.Floor(value) && !math.IsInf(value, 0) }

// A PairCodec converts pairs to and from their form in the shuffle.
type PairCodec struct {
	SortsValues bool

	reader     Reader
	key, value []byte
}

// EncodePair returns the shuffle's form of the pair that d has just read. It is valid until the next call.
func (c *PairCodec) EncodePair(d *Decoder, key, value []byte) (shuffleKey, shuffleValue []byte) {
	if !d.hasNoncanonicalKey && !c.SortsValues {
		return key, value
	}
	return c.encodeCanonicalPair(d.hasNoncanonicalKey, key, value)
}

func (c *PairCodec) encodeCanonicalPair(hasNoncanonicalKey bool, key, value []byte) (shuffleKey, shuffleValue []byte) {
	if c.value = c.value[:0]; c.SortsValues {
		if c.value = c.appendSortPrefix(c.value, value); len(c.value) == len(value) && !hasNoncanonicalKey {
			return key, value
		}
	}
	c.key, c.value = c.appendCanonical(c.key[:0], key), appendWrapper(c.value, key, value)
	return c.key, c.value
}

func appendWrapper(dst, key, value []byte) []byte {
	dst = append(append(append(dst, wrapperSeparator), value...), key...)
	return strconv.AppendInt(append(dst, ':'), int64(len(key)), 10)
}

func (c *PairCodec) appendSortPrefix(dst, value []byte) []byte {
	if value[0] != tagStr && value[0] != tagBytes {
		return c.appendCanonical(dst, value)
	}
	for _, character := range value {
		if character <= prefixEscapeByte {
			dst, character = append(dst, prefixEscapeByte), character+1
		}
		dst = append(dst, character)
	}
	return dst
}

// appendCanonical appends encoded without the suffix of each bool and each integral float.
func (c *PairCodec) appendCanonical(dst, encoded []byte) []byte {
	r, start := &c.reader, 0
	if bytes.IndexByte(encoded, boolSuffix) >= 0 || bytes.IndexByte(encoded, floatSuffix) >= 0 {
		for r.Reset(encoded); len(r.rest) > 0; {
			kind := r.ReadToken()
			if end := len(encoded) - len(r.rest); kind == Bool {
				dst, start = append(dst, encoded[start:end-1]...), end
			} else if kind == Float && isIntegral(r.Float) {
				dst, start = append(dst, encoded[start:end-1-floatBitsSize]...), end
			}
		}
	}
	return append(dst, encoded[start:]...)
}

// DecodePair is the inverse of EncodePair. Its results are parts of its arguments.
func (c *PairCodec) DecodePair(shuffleKey, shuffleValue []byte) (key, value []byte) {
	if !c.SortsValues && !isWrapped(shuffleValue) {
		return shuffleKey, shuffleValue
	}
	return splitWrapper(shuffleKey, shuffleValue)
}

// isWrapped applies to a value that has no sort prefix.
func isWrapped(value []byte) bool { return len(value) > 0 && value[0] == wrapperSeparator }

// splitWrapper returns its arguments if shuffleValue is not wrapped, or is corrupt.
func splitWrapper(shuffleKey, shuffleValue []byte) (key, value []byte) {
	_, wrapper, _ := bytes.Cut(shuffleValue, []byte{wrapperSeparator})
	keyEnd := bytes.LastIndexByte(wrapper, ':')
	if keyEnd < 0 {
		return shuffleKey, shuffleValue
	}
	keySize, err := strconv.Atoi(string(wrapper[keyEnd+1:]))
	if err != nil || uint(keySize) >= uint(keyEnd) {
		return shuffleKey, shuffleValue
	}
	return wrapper[keyEnd-keySize : keyEnd], wrapper[:keyEnd-keySize]
}

// combineWrapped applies combine to values of which at least one is wrapped. The result has the
// key of accumulator.
func (c *combiner) combineWrapped(combine CombineFunc, accumulator, value []byte) ([]byte, error) {
	if isWrapped(value) {
		if _, value = splitWrapper(nil, value); isWrapped(value) {
			return nil, ErrMalformed
		}
	}
	if !isWrapped(accumulator) {
		return combine(accumulator, value)
	}
	key, operand := splitWrapper(nil, accumulator)
	if isWrapped(operand) {
		return nil, ErrMalformed
	}
	c.key = append(c.key[:0], key...)
	result, err := combine(operand, value)
	if err != nil {
		return nil, err
	}
	return appendWrapper(accumulator[:0], c.key, result), nil
}
