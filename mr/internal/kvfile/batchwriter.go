package kvfile

import "mapreduce/mr/internal/simd"

// WritePairs is [Writer.WriteKey] for each pair that has IsFirst, and [Writer.WriteValue] for all.
func (w *Writer) WritePairs(pairs []Pair) {
	const retryDistance = 16 // after a pair that is not ASCII, its successors are unlikely to be
	for len(pairs) > 0 {
		count := w.appendASCIIPairs(pairs)
		end := min(count+1, len(pairs))
		if count == 0 {
			end = min(retryDistance, len(pairs))
		}
		for index := count; index < end; index++ {
			pair := &pairs[index]
			if w.key = pair.Key; pair.IsFirst {
				w.WriteKey(pair.Key)
			}
			w.WriteValue(pair.Value)
		}
		pairs = pairs[end:]
	}
}

// appendASCIIPairs writes a prefix of pairs, and returns its length. It stops at any pair that
// needs more than short escapes, or a flush, a checkpoint or a second line for its key.
func (w *Writer) appendASCIIPairs(pairs []Pair) (count int) {
	buf, size, lineStart, valuesStart := w.buf[:cap(w.buf)], len(w.buf), w.lineStart, w.valuesStart
	if size == lineStart { // no line is open
		return 0
	}
	keyLimit := w.summedCount + min(w.nextCheckpoint, flushThreshold) - len("]\n")
	for ; count < len(pairs) && size < flushThreshold; count++ {
		pair := &pairs[count]
		if len(pair.Key)+len(pair.Value) > chunkSize {
			break
		}
		comma := size // precedes the value
		if pair.IsFirst {
			keySize, readSize, highBits := simd.EscapePrefix(&buf[size+4], pair.Key)
			if readSize < len(pair.Key) || highBits != 0 || size >= keyLimit {
				break
			}
			*(*[4]byte)(buf[size:]) = [4]byte{']', '\n', '[', '"'}
			comma = size + 5 + keySize
			buf[comma-1] = '"'
		} else if size-valuesStart >= maxLineValueBytes {
			break
		}
		valueSize := len(pair.Value)
		if valueSize == 1 && isDigit(pair.Value[0]) {
			buf[comma+2] = pair.Value[0]
		} else if valueSize > 0 {
			writtenSize, readSize, highBits := simd.EscapePrefix(&buf[comma+2], pair.Value)
			if valueSize = writtenSize; readSize < len(pair.Value) || highBits != 0 {
				break
			}
		}
		if pair.IsFirst {
			w.info.LongestLine = max(w.info.LongestLine, size+2-lineStart)
			lineStart, valuesStart = size+2, comma
		}
		size = comma + 3 + valueSize
		buf[size-1], buf[comma], buf[comma+1] = '"', ',', '"'
	}
	w.buf, w.lineStart, w.valuesStart = buf[:size], lineStart, valuesStart
	return count
}
