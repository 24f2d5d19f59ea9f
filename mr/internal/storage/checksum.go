package storage

import (
	"cmp"
	"hash/crc32"
	"slices"

	"mapreduce/mr/internal/simd"
)

// An Algorithm identifies a checksum function. Any host can compute each of them.
// The values are stored in journals.
type Algorithm uint8

// The checksum functions.
const (
	CRC32C   Algorithm = 0
	AESLanes Algorithm = 1 // [simd.Checksum]
)

// A RangeChecksum describes the stored bytes that were read for a range of a file: its
// lines, and before them the bytes that were searched for the start of the first line.
// The checksums of adjacent ranges therefore overlap.
type RangeChecksum struct {
	Start, End int64
	Sum        uint32
	Algorithm  Algorithm
	// Version is a version of the file for which Sum is correct. It is zero if the file
	// had changed so recently that another write could have had the same version.
	Version FileVersion

	// If it was requested, LinesCRC is the CRC-32C of the bytes from LinesStart to
	// End. Those ranges do not overlap, and together they are the whole file.
	LinesStart int64
	LinesCRC   uint32
}

// SelectAlgorithm returns the fastest algorithm on this host, or the one that provides
// [RangeChecksum.LinesCRC] if needsLinesCRC is set.
func SelectAlgorithm(needsLinesCRC bool) Algorithm {
	if needsLinesCRC || !simd.IsChecksumAccelerated() {
		return CRC32C
	}
	return AESLanes
}

// A RangeHasher computes the checksum of consecutive bytes of a file.
type RangeHasher struct {
	algorithm  Algorithm
	start, end int64
	crc        uint32
	lanes      simd.Checksum
	linesStart int64
	prefixCRC  uint32 // of the bytes from start to linesStart
}

// Reset starts an empty range at the offset start.
func (h *RangeHasher) Reset(algorithm Algorithm, start int64) {
	*h = RangeHasher{algorithm: algorithm, start: start, end: start, linesStart: start}
}

// Write appends data to the range. It never fails.
func (h *RangeHasher) Write(data []byte) (int, error) {
	h.end += int64(len(data))
	if h.algorithm == AESLanes {
		h.lanes.Update(data)
	} else {
		h.crc = crc32.Update(h.crc, crc32.MakeTable(crc32.Castagnoli), data)
	}
	return len(data), nil
}

// MarkLinesStart records that the next byte belongs to a line of the range.
func (h *RangeHasher) MarkLinesStart() { h.linesStart, h.prefixCRC = h.end, h.crc }

func (h *RangeHasher) getSum() uint32 {
	if h.algorithm == AESLanes {
		return h.lanes.Sum32()
	}
	return h.crc
}

// GetChecksum describes the bytes written so far, without a file version.
func (h *RangeHasher) GetChecksum(needsLinesCRC bool) RangeChecksum {
	checksum := RangeChecksum{Start: h.start, End: h.end, Sum: h.getSum(), Algorithm: h.algorithm}
	if needsLinesCRC {
		checksum.LinesStart, checksum.LinesCRC = h.linesStart, h.crc^shiftCRC(h.prefixCRC, h.end-h.linesStart)
	}
	return checksum
}

// CombineLineCRCs returns the CRC-32C and the size of the longest prefix of a file that
// the lines of ranges cover. ranges may be in any order, and may contain duplicates.
func CombineLineCRCs(ranges []RangeChecksum) (crc uint32, size int64) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b RangeChecksum) int { return cmp.Compare(a.LinesStart, b.LinesStart) }) {
		if r.LinesStart == size { // otherwise a duplicate, a range without lines, or after a gap
			crc, size = shiftCRC(crc, r.End-size)^r.LinesCRC, r.End
		}
	}
	return crc, size
}

// shiftCRC multiplies crc by x^(8*byteCount) modulo the Castagnoli polynomial. The
// CRC-32C of a followed by b is shiftCRC(CRC(a), len(b)) ^ CRC(b).
func shiftCRC(crc uint32, byteCount int64) uint32 {
	const x8 = 1 << (31 - 8) // the highest bit is the coefficient of x^0
	for power := uint32(x8); byteCount > 0 && crc != 0; byteCount >>= 1 {
		if byteCount&1 != 0 {
			crc = multiplyPolynomials(crc, power)
		}
		power = multiplyPolynomials(power, power)
	}
	return crc
}

func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= a >> 31 * b
		b = b>>1 ^ b&1*crc32.Castagnoli
	}
	return product
}
