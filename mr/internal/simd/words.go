package simd

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const (
	chunkSize  = 64       // bytes of text per uint64 mask
	windowSize = 16 << 10 // bytes of text split at a time, so that the masks stay in the CPU cache
)

// WordSplitter splits text into words: the longest runs of runes of a given class.
// It is not safe for concurrent use.
//
// It works in three passes, so that no branch depends on the length of a word. The
// first sets a bit for each byte that is in a word, treating every non-ASCII byte as
// invalid UTF-8. The second corrects the bits of those that are valid runes. The
// third lists the offsets where the bits change.
type WordSplitter struct {
	isWordRune func(rune) bool
	class      byteClass
	runeCache  *runeCache // allocated at the first non-ASCII rune

	wordMask [windowSize/chunkSize + 1]uint64 // bytes within words
	leadMask [windowSize/chunkSize + 1]uint64 // bytes that may begin a multi-byte rune
	edges    []uint32
}

// A byteClass is a set of bytes that contains either all non-ASCII bytes or none.
type byteClass struct {
	ascii [16]uint8 // b is in the set if ascii[b%16] has bit b/16
	high  uint64    // all ones or all zeros

	table *classTable // derived from those by classifyBytesGo
}

// A runeInfo is the cached classification of a rune. Zero means unclassified.
// Otherwise classifiedBit is set, plus one low bit per encoded byte if the rune's
// class differs from that of an invalid byte.
type runeInfo uint8

const classifiedBit runeInfo = 0x80

// A runeCache has an entry for each rune of up to three bytes.
type runeCache [1 << 16]runeInfo

// NewWordSplitter returns a splitter for words of runes for which isWordRune, a pure
// function, is true. A line feed is never in a word, and an invalid UTF-8 byte is
// treated as U+FFFD.
func NewWordSplitter(isWordRune func(rune) bool) *WordSplitter {
	w := &WordSplitter{isWordRune: isWordRune, edges: make([]uint32, windowSize+2*chunkSize)}
	for r := range rune(utf8.RuneSelf) {
		if r != '\n' && isWordRune(r) {
			w.class.ascii[r%16] |= 1 << (r / 16)
		}
	}
	if isWordRune(utf8.RuneError) {
		w.class.high = ^uint64(0)
	}
	return w
}

// FindEdges finds the words of text[:rest], which is about the first 16 KiB of
// text and never ends within a word; call it again with text[rest:] until that
// is empty. Word i is text[edges[2*i]:edges[2*i+1]]. The edges are valid until
// the next call. The text must be shorter than 4 GiB.
func (w *WordSplitter) FindEdges(text []byte) (edges []uint32, rest int) {
	edges, rest = w.splitWindow(text)
	n := len(edges)
	if rest == len(text) || n == 0 || int(edges[n-1]) < rest {
		return edges, rest
	}
	if start := int(edges[n-2]); start > 0 {
		return edges[:n-2], start // the last word may continue in the next window
	}
	for { // one word fills the window: scan to its end
		edges, _ = w.splitWindow(text[rest:])
		if len(edges) == 0 || edges[0] > 0 {
			return append(edges[:0], 0, uint32(rest)), rest
		}
		rest += int(edges[1])
	}
}

// splitWindow returns the edges of text[:n], where n is at most windowSize and at a
// rune boundary.
func (w *WordSplitter) splitWindow(text []byte) (edges []uint32, n int) {
	n = min(len(text), windowSize)
	if n < len(text) {
		for i := n; i > n-utf8.UTFMax; i-- {
			if utf8.RuneStart(text[i]) {
				n = i
				break
			}
		}
	}
	text = text[:n]

	// The last chunk is padded with line feeds, which end the last word.
	fullChunkCount := n / chunkSize
	var last [chunkSize]byte
	for i := copy(last[:], text[fullChunkCount*chunkSize:]); i < chunkSize; i++ {
		last[i] = '\n'
	}
	classifyBytes(&w.class, text[:fullChunkCount*chunkSize], w.wordMask[:], w.leadMask[:])
	classifyBytes(&w.class, last[:], w.wordMask[fullChunkCount:], w.leadMask[fullChunkCount:])

	for c, leadMask := range w.leadMask[:fullChunkCount+1] {
		if leadMask != 0 {
			w.correctMultibyteRunes(text[c*chunkSize:], leadMask, w.wordMask[c:])
		}
	}
	return w.edges[:listEdges(w.wordMask[:fullChunkCount+1], w.edges)], n
}

// correctMultibyteRunes updates wordMask for the multi-byte runes that begin in the
// first chunk of text. Valid runes cannot overlap, so each byte in leadMask is decoded
// independently.
func (w *WordSplitter) correctMultibyteRunes(text []byte, leadMask uint64, wordMask []uint64) {
	if w.runeCache == nil {
		w.runeCache = new(runeCache)
	}
	flips, remaining := w.runeCache.computeFlips(text, leadMask)
	wordMask[0] ^= flips
	for ; remaining != 0; remaining &= remaining - 1 {
		i := bits.TrailingZeros64(remaining)
		r, size := utf8.DecodeRune(text[i:])
		flip := uint64(w.classifyRune(r, size) &^ classifiedBit)
		wordMask[0] ^= flip << i
		if i+size > chunkSize {
			wordMask[1] ^= flip >> (chunkSize - i)
		}
	}
}

// classifyRune returns the runeInfo of r, whose encoding has size bytes, and caches it
// if r < 1<<16.
func (w *WordSplitter) classifyRune(r rune, size int) runeInfo {
	isCacheable := int(r) < len(w.runeCache)
	if isCacheable && w.runeCache[r] != 0 {
		return w.runeCache[r]
	}
	v := classifiedBit
	if w.isWordRune(r) != (w.class.high != 0) {
		v |= 1<<size - 1
	}
	if isCacheable {
		w.runeCache[r] = v
	}
	return v
}

// computeFlips is the fast path of correctMultibyteRunes, without function calls. It
// returns the bits to flip for the cached runes that must end within the chunk, and
// the remaining lead bytes.
func (cache *runeCache) computeFlips(text []byte, leadMask uint64) (computeFlips, remaining uint64) {
	if len(text) < chunkSize+utf8.UTFMax {
		return 0, leadMask
	}
	remaining = leadMask & (3 << (chunkSize - 2))
	for leadMask &^= remaining; leadMask != 0; leadMask &= leadMask - 1 {
		i := bits.TrailingZeros64(leadMask) & (chunkSize - 1)
		r, _ := decodeBMPRune(binary.LittleEndian.Uint32(text[i : i+4]))
		v := cache[r] // rune zero, like all ASCII, is never cached
		if v == 0 {
			remaining |= 1 << i
		}
		computeFlips |= uint64(v&^classifiedBit) << i
	}
	return computeFlips, remaining
}

// classifyBytesGo sets wordMask[c] to the bytes of chunk c that are in class, and
// leadMask[c] to those >= 0xC0. len(text) must be a multiple of chunkSize.
func classifyBytesGo(class *byteClass, text []byte, wordMask, leadMask []uint64) {
	if class.table == nil {
		class.table = new(classTable)
		for b := range class.table {
			class.table[b] = uint64(class.ascii[b%16]>>(b/16)&1) | uint64(b>>7)&class.high
		}
		class.table.addRange(1, 0xC0, 0xFF)
	}
	for c := range len(text) / chunkSize {
		wordMask[c], leadMask[c], _, _ = class.table.classifyChunk((*[chunkSize]byte)(text[c*chunkSize:]))
	}
}

// listEdgesGo stores in edges the indexes of the bits of wordMask that differ from the
// preceding bit, and returns their count n. edges must have one element per bit;
// edges[n:] is undefined afterwards.
func listEdgesGo(wordMask []uint64, edges []uint32) (n int) {
	var carry uint64
	for c, in := range wordMask {
		for diff := in ^ (in<<1 | carry); diff != 0; diff &= diff - 1 {
			edges[n] = uint32(c*chunkSize + bits.TrailingZeros64(diff))
			n++
		}
		carry = in >> 63
	}
	return n
}
