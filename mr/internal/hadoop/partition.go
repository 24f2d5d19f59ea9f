package hadoop

import (
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// extendHash adds data to hash as Java does: the multiplier is 31, and bytes are signed.
func extendHash(hash int32, data []byte) int32 {
	for _, b := range data {
		hash = 31*hash + int32(int8(b))
	}
	return hash
}

// hashText is the hash that HashPartitioner takes of a Text.
func hashText(key []byte) int32 { return extendHash(1, key) }

// hashOffset is the hash that HashPartitioner takes of a LongWritable: its low 32 bits.
func hashOffset(key []byte) int32 {
	offset, _ := strconv.ParseInt(string(key), 10, 64) // Input has formatted it
	return int32(offset)
}

// hashKey is the hash of KeyFieldBasedPartitioner. That converts key to a Java string, and
// without specs takes the hash of the string.
func (f *keyFields) hashKey(key []byte) (hash int32) {
	key = replaceInvalidUTF8(key)
	if len(f.specs) == 0 {
		for _, unit := range utf16.Encode([]rune(string(key))) {
			hash = 31*hash + int32(unit)
		}
	}
	for i := range f.specs {
		part, _ := f.selectRange(key, &f.specs[i])
		hash = extendHash(hash, part)
	}
	return hash
}

// replaceInvalidUTF8 substitutes one U+FFFD for each malformed sequence, as Java's decoder
// does: a truncated sequence is one, and so is an encoded surrogate.
func replaceInvalidUTF8(text []byte) (valid []byte) {
	if utf8.Valid(text) {
		return text
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			for size < len(text) && (!utf8.FullRune(text[:size+1]) || text[0] == 0xED && size < 3 && !utf8.RuneStart(text[size])) {
				size++
			}
		}
		valid, text = utf8.AppendRune(valid, r), text[size:]
	}
	return valid
}

func selectPartition(hash int32, partitionCount int) int {
	return int(hash&math.MaxInt32) % partitionCount
}
