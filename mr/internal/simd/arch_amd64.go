//go:build !noasm

package simd

import (
	"math/bits"
	"unsafe"
)

var hasAVX2 = detectAVX2()

// detectAVX2 reports whether the processor has AVX2 and POPCNT, and the OS saves the
// YMM registers.
func detectAVX2() bool {
	const (
		popcnt, osxsave, avx = 1 << 23, 1 << 27, 1 << 28 // leaf 1, ECX
		avx2                 = 1 << 5                    // leaf 7, EBX
		xmm, ymm             = 1 << 1, 1 << 2            // XCR0
	)
	hasAllBits := func(actual, expected uint32) bool { return actual&expected == expected }
	leaves, _, _ := cpuid(0)
	_, _, features := cpuid(1)
	_, extended, _ := cpuid(7)
	return leaves >= 7 && hasAllBits(features, popcnt|osxsave|avx) && hasAllBits(extended, avx2) && hasAllBits(readXCR0(), xmm|ymm)
}

func classifyBytes(class *byteClass, text []byte, wordMask, leadMask []uint64) {
	if hasAVX2 {
		classifyBytesAVX2(class, text, wordMask, leadMask)
	} else {
		classifyBytesGo(class, text, wordMask, leadMask)
	}
}

func listEdges(wordMask []uint64, edges []uint32) int {
	if hasAVX2 {
		return listEdgesAVX2(wordMask, edges, &setBits)
	}
	return listEdgesGo(wordMask, edges)
}

func indexProbes(ps *probes, text []byte) int {
	n := 0
	if hasAVX2 {
		n = max(len(text)-maxProbeSpan, 0) &^ 31
		var i int
		if ps.areSingleBytes() {
			i = indexSinglesAVX2(ps, text, n)
		} else {
			i = indexProbesAVX2(ps, text, n)
		}
		if i < n {
			return i
		}
	}
	return n + indexProbesGo(ps, text[n:])
}

// areSingleBytes reports whether each probe matches exactly one byte value, and all
// three share a bucket.
func (ps *probes) areSingleBytes() bool {
	a, b, c := &ps[0], &ps[1], &ps[2]
	return a.single && b.single && c.single && a.matchByte(a.only)&b.matchByte(b.only)&c.matchByte(c.only) != 0
}

// setBits lists, for each byte, the indexes of its set bits.
var setBits = func() (table [256][8]uint8) {
	for b := range table {
		for i, rest := 0, uint8(b); rest != 0; i, rest = i+1, rest&(rest-1) {
			table[b][i] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

func cpuid(leaf uint32) (eax, ebx, ecx uint32)

func readXCR0() uint32

//go:noescape
func classifyBytesAVX2(class *byteClass, text []byte, wordMask, leadMask []uint64)

//go:noescape
func listEdgesAVX2(wordMask []uint64, edges []uint32, setBits *[256][8]uint8) int

// indexProbesAVX2 tests the first n offsets of text, where n is a multiple of 32, and
// returns the first match or n. text must extend maxProbeSpan bytes beyond n.
//
//go:noescape
func indexProbesAVX2(ps *probes, text []byte, n int) int

//go:noescape
func indexSinglesAVX2(ps *probes, text []byte, n int) int

// indexStop needs only SSE2, which every amd64 has: its inputs are so short
// that choosing a routine would cost more than wider vectors save.
//
//go:noescape
func indexStop(s []byte, set *stopSet) int

// escapePrefix escapes a prefix of source at target, which must have space for twice its length
// and escapeWidth more bytes. It may stop early near the end of a page. highBits is zero if the
// prefix is ASCII. It needs only SSE2.
//
//go:noescape
func escapePrefix(target *byte, source []byte) (writtenSize, readSize int, highBits uint64)

//go:noescape
func prefetchOffsets(base unsafe.Pointer, offsets []uint32, scale uintptr)

//go:noescape
func prefetchRange(p unsafe.Pointer, n int)
