package shuffle

import (
	"encoding/binary"
	"math/bits"

	"mapreduce/mr/internal/offheap"
)

// A list is a sequence of values, each preceded by its length as a varint.

func getEncodedSize(value []byte) int { return (bits.Len(uint(len(value))|1)+6)/7 + len(value) }

// appendValue may write beyond the value, as [offheap.Append] does.
func appendValue(list, value []byte) []byte {
	return offheap.Append(binary.AppendUvarint(list, uint64(len(value))), value)
}

func splitFirstValue(list []byte) (value, rest []byte) {
	size, n := uint64(list[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(list)
	}
	list = list[n:]
	return list[:size], list[size:]
}

// A valueLog holds the values of the keys in a table, when they cannot be combined
// there. A list for each key would have to grow and move. Instead the table assigns an
// index to each key, each value is appended to the log after the index of its key, and
// the lists are built at the end, at their exact sizes.
type valueLog struct {
	log   []byte   // never grows beyond its capacity
	sizes []uint32 // of each key's list
}

const keyIndexSize = 4

func (l *valueLog) hasCapacity(value []byte) bool {
	return len(l.log)+keyIndexSize+binary.MaxVarintLen32+len(value) <= cap(l.log)
}

// addValue appends value to the log, and returns its size and offset for assignToKey.
func (l *valueLog) addValue(value []byte) (valueRef int64) {
	offset := len(l.log)
	l.log = appendValue(l.log[:offset+keyIndexSize], value)
	return int64(len(l.log)-offset-keyIndexSize)<<32 | int64(offset)
}

// assignToNewKey allocates the next key index, and assigns a logged value to it.
func (l *valueLog) assignToNewKey(valueRef int64) (keyIndex int64) {
	l.sizes = append(l.sizes, 0)
	return l.assignToKey(int64(len(l.sizes)-1), valueRef)
}

// assignToKey assigns a logged value to keyIndex, which it returns.
func (l *valueLog) assignToKey(keyIndex, valueRef int64) int64 {
	binary.LittleEndian.PutUint32(l.log[uint32(valueRef):], uint32(keyIndex))
	l.sizes[keyIndex] += uint32(valueRef >> 32)
	return keyIndex
}

// scatterValues copies each value to its key's list, which starts at region[starts[keyIndex]].
func (l *valueLog) scatterValues(region []byte, starts []uint32) {
	for log := l.log; len(log) > 0; {
		next := &starts[binary.LittleEndian.Uint32(log)]
		log = log[keyIndexSize:]
		if log[0] == 1 { // as in a word count, and too short to be worth a call
			*(*[2]byte)(region[*next:]) = [2]byte(log)
			*next, log = *next+2, log[2:]
			continue
		}
		_, rest := splitFirstValue(log)
		*next += uint32(copy(region[*next:], log[:len(log)-len(rest)]))
		log = rest
	}
}

func (l *valueLog) reset() { l.log, l.sizes = l.log[:0], l.sizes[:0] }

// A uniformValue is the one value of all the pairs in a table, as in a word count
// or an index. The table then only has to count each key's pairs.
type uniformValue struct {
	isEnabled  bool
	list       []byte // of that value alone; empty if there are no pairs
	value      []byte // the end of list
	totalBytes int    // of the lists of all the keys
}

// countValue counts value. It returns false if value differs from the uniform value,
// or if the lists would exceed limit bytes.
func (s *uniformValue) countValue(value []byte, limit int) bool {
	const maxLength = 4 << 10 // fits any limit, and the copy does not count
	if len(s.list) == 0 && len(value) <= maxLength {
		s.list = appendValue(s.list, value)
		s.value = s.list[len(s.list)-len(value):]
	}
	if !s.equalsValue(value) || s.totalBytes+len(s.list) > limit {
		return false
	}
	s.totalBytes += len(s.list)
	return true
}

func (s *uniformValue) equalsValue(value []byte) bool {
	return len(s.list) > 0 && string(value) == string(s.value)
}

// fillList fills list with copies of the value.
func (s *uniformValue) fillList(list []byte) {
	for n := copy(list, s.list); n < len(list); {
		n += copy(list[n:], list[:n])
	}
}

func (s *uniformValue) reset() { s.list, s.totalBytes = s.list[:0], 0 }
