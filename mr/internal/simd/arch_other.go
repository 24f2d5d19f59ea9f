//go:build !amd64 || noasm

package simd

import "unsafe"

func classifyBytes(class *byteClass, text []byte, wordMask, leadMask []uint64) {
	classifyBytesGo(class, text, wordMask, leadMask)
}

func listEdges(wordMask []uint64, edges []uint32) int { return listEdgesGo(wordMask, edges) }

func indexProbes(ps *probes, text []byte) int { return indexProbesGo(ps, text) }

func indexStop(s []byte, set *stopSet) int { return indexStopGo(s, set) }

func escapePrefix(target *byte, source []byte) (writtenSize, readSize int, highBits uint64) {
	return escapePrefixGo(unsafe.Slice(target, 2*len(source)+escapeWidth), source)
}

func prefetchOffsets(unsafe.Pointer, []uint32, uintptr) {}

func prefetchRange(unsafe.Pointer, int) {}
