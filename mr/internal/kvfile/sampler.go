package kvfile

import (
	"bytes"
	"math/rand/v2"
)

// maxCountedValues bounds the cost of a sample.
const maxCountedValues = 16

// A Sampler inspects the lines at random offsets of the segments that refer to it, as their
// readers fill their buffers. So a key is sampled in proportion to the size of its pairs,
// at no cost for each pair. Lines that exceed a reader's buffer are omitted.
type Sampler struct {
	Stride int // the mean distance between samples in bytes; positive
	// OnSample gets the key of a line, which is valid during the call and may be corrupt, and
	// its number of values, up to maxCountedValues.
	OnSample func(key []byte, valueCount int)

	nextOffset int // from the start of the next block; 0 before the first

	keyScratch, valueScratch []byte
}

// sampleLines takes the samples that fall in block, which consists of whole lines.
func (s *Sampler) sampleLines(block []byte) {
	if s.nextOffset == 0 {
		s.nextOffset = 1 + rand.IntN(s.Stride)
	}
	var key []byte
	var valueCount, lineEnd int
	for ; s.nextOffset <= len(block); s.nextOffset += 1 + s.Stride/2 + rand.IntN(s.Stride) {
		if offset := s.nextOffset - 1; offset >= lineEnd { // a line is parsed once, however many samples it has
			lineStart := lineEnd + findLinesEnd(block[lineEnd:offset])
			lineEnd = offset + bytes.IndexByte(block[offset:], '\n') + 1
			key, valueCount = s.parseLine(block[lineStart:lineEnd])
		}
		if valueCount > 0 {
			s.OnSample(key, valueCount)
		}
	}
	s.nextOffset -= len(block)
}

// parseLine returns the key of a line and its number of values, which is 0 if it is malformed.
// A line with a long value counts as one value, so that this is not decoded.
func (s *Sampler) parseLine(text []byte) (key []byte, valueCount int) {
	if text[0] != '[' {
		return nil, 0
	}
	key, rest, ok := parseString(text[1:], &s.keyScratch)
	if ok && len(rest) > 2*maxLineValueBytes {
		return key, 1
	}
	for ; ok && valueCount < maxCountedValues && rest[0] == ','; valueCount++ {
		_, rest, ok = parseString(rest[1:], &s.valueScratch)
	}
	if !ok {
		return nil, 0
	}
	return key, valueCount
}
