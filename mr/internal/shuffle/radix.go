package shuffle

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/simd"
)

// A radixSorter is a stable sort of entries, most significant bits first. It compares
// the prefixes in the entries, and reads the groups, at the cost of cache misses, only
// to break ties. See BenchmarkSort.
type radixSorter struct {
	*sorter
	scratch []entry
	byValue bool // order the groups of a key too; each has one value
	tracker *progress.Tracker

	bucketEnds []int // a stack, with the ends of the buckets of each active call of sortEntries
}

// A prefixOffset is the offset in the key or value from which the prefixes of some
// entries were loaded. All bytes before it are equal.
type prefixOffset struct {
	inValue bool
	depth   int
}

const (
	prefixBytes = 7
	// sameKey, which is no string's prefix, marks a sorted entry whose key is
	// that of the one before.
	sameKey = ^uint64(0)
	// Up to maxInsertionSortLength, insertion is faster than counting.
	maxInsertionSortLength = 24
	// maxDigitBits keeps the write positions of a pass within the first-level cache.
	maxDigitBits = 10
)

// computePrefix returns a number that orders strings by their first 7 bytes. Its low
// byte is the length, up to 8: strings with equal prefixes are equal if that is
// less.
func computePrefix(s []byte) uint64 {
	var padded [8]byte
	if cap(s) < len(padded) {
		s = padded[:copy(padded[:], s)]
	}
	n := uint(min(len(s), prefixBytes+1))
	return binary.BigEndian.Uint64(s[:8])&^(^uint64(0)>>(8*min(n, prefixBytes)&63)) | uint64(n)
}

func (r *radixSorter) sortEntries(entries []entry, offset prefixOffset) {
	if len(entries) <= maxInsertionSortLength {
		r.insertionSort(entries, offset)
		return
	}
	r.tracker.Mark()
	var differingBits uint64
	for i := range entries {
		differingBits |= entries[i].prefix ^ entries[0].prefix
	}
	if differingBits == 0 {
		r.breakTie(entries, offset)
		return
	}

	selector := newDigitSelector(differingBits, min(bits.Len(uint(len(entries))), maxDigitBits))
	stackHeight := len(r.bucketEnds)
	r.bucketEnds = append(r.bucketEnds, make([]int, (selector.highMask|selector.lowMask)+1)...)
	ends := r.bucketEnds[stackHeight:] // stays valid if a recursive call reallocates the stack
	selector.distributeEntries(entries, r.scratch[:len(entries)], ends)
	start := 0
	for _, end := range ends {
		if end-start > 1 {
			r.sortEntries(entries[start:end], offset)
		}
		start = end
	}
	r.bucketEnds = r.bucketEnds[:stackHeight]
}

// A digitSelector extracts the bits of a prefix by which one pass distributes. The high bits of
// each byte of text are mostly equal, so it joins two bit fields and skips the equal bits
// between them.
type digitSelector struct {
	highShift, lowShift uint
	highMask, lowMask   uint64 // applied after the shifts
}

// newDigitSelector returns a selector of at most maxBitCount of the highest differingBits.
func newDigitSelector(differingBits uint64, maxBitCount int) digitSelector {
	highEnd := bits.Len64(differingBits)
	highStart := max((highEnd-1)&^7, highEnd-maxBitCount)
	lowEnd := bits.Len64(differingBits & (1<<highStart - 1))
	lowWidth := min(maxBitCount-(highEnd-highStart), lowEnd)
	return digitSelector{
		highShift: uint(highStart - lowWidth), highMask: (1<<(highEnd-highStart) - 1) << lowWidth,
		lowShift: uint(lowEnd - lowWidth), lowMask: 1<<lowWidth - 1,
	}
}

func (s digitSelector) getDigit(prefix uint64) uint64 {
	return prefix>>(s.highShift&63)&s.highMask | prefix>>(s.lowShift&63)&s.lowMask
}

// distributeEntries sorts entries by digit, stably, through spare. It sets each element of ends,
// which must be zero, to the end of the entries that have its index as their digit.
func (s digitSelector) distributeEntries(entries, spare []entry, ends []int) {
	for i, e := range entries {
		spare[i] = e
		ends[s.getDigit(e.prefix)]++
	}
	sum := 0
	for digit, count := range ends {
		ends[digit], sum = sum, sum+count
	}
	for _, e := range spare {
		next := &ends[s.getDigit(e.prefix)]
		entries[*next] = e
		*next++
	}
}

func (r *radixSorter) insertionSort(entries []entry, offset prefixOffset) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	r.prefetchTies(entries, offset)
	for start, end := 0, 1; end < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		if end-start > 1 {
			r.breakTie(entries[start:end], offset)
		}
	}
}

// prefetchTies prefetches the groups that breakTie will read for sorted entries, so that the
// cache misses of several short ties overlap.
func (r *radixSorter) prefetchTies(entries []entry, offset prefixOffset) {
	if offset != (prefixOffset{}) { // loadPrefixes has read the groups
		return
	}
	var offsets [2 * maxInsertionSortLength]uint32
	count := 0
	for i := 1; i < len(entries); i++ {
		if prefix := entries[i].prefix; prefix == entries[i-1].prefix && (r.byValue || byte(prefix) > prefixBytes) {
			offsets[count], offsets[count+1] = uint32(entries[i-1].getOffset()/headerSize), uint32(entries[i].getOffset()/headerSize)
			count += 2
		}
	}
	if count > 0 {
		simd.Prefetch(unsafe.Pointer(&r.region[headerSize-1]), offsets[:count], headerSize)
	}
}

// breakTie sorts entries whose prefixes are equal.
func (r *radixSorter) breakTie(entries []entry, offset prefixOffset) {
	if byte(entries[0].prefix) > prefixBytes {
		offset.depth += prefixBytes
		if !r.loadPrefixes(entries, offset) {
			offset.depth += r.getCommonPrefixLength(entries, offset)
			r.loadPrefixes(entries, offset)
		}
		r.sortEntries(entries, offset)
		return
	}
	if offset.inValue {
		return
	}
	if r.byValue {
		r.loadPrefixes(entries, prefixOffset{inValue: true})
		r.sortEntries(entries, prefixOffset{inValue: true})
	}
	for i := 1; i < len(entries); i++ {
		entries[i].prefix = sameKey
	}
}

// loadPrefixes loads the prefixes at offset, and reports whether they differ or their
// strings end.
func (r *radixSorter) loadPrefixes(entries []entry, offset prefixOffset) bool {
	const distance = 8
	var differingBits uint64
	for i := range entries {
		if i+distance < len(entries) {
			simd.PrefetchRange(unsafe.Pointer(&r.region[entries[i+distance].getOffset()]), min(headerSize+offset.depth+8, 256))
		}
		entries[i].prefix = computePrefix(r.getSuffix(&entries[i], offset))
		differingBits |= entries[i].prefix ^ entries[0].prefix
	}
	return differingBits != 0 || byte(entries[0].prefix) <= prefixBytes
}

// getCommonPrefixLength returns how many bytes from offset are equal in all entries.
func (r *radixSorter) getCommonPrefixLength(entries []entry, offset prefixOffset) int {
	shared := r.getSuffix(&entries[0], offset)
	for i := 1; i < len(entries); i++ {
		s := r.getSuffix(&entries[i], offset)
		shared = shared[:min(len(shared), len(s))]
		if string(shared) != string(s[:len(shared)]) {
			n := 0
			for shared[n] == s[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	return len(shared)
}

// getSuffix returns the key or value of e from offset to its end.
func (r *radixSorter) getSuffix(e *entry, offset prefixOffset) []byte {
	s, list := r.getGroup(e)
	if offset.inValue {
		s, _ = splitFirstValue(list)
	}
	return s[offset.depth:]
}
