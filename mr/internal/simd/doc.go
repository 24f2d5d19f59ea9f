// Package simd implements the vectorized loops of the engine: word splitting,
// regular expression search, JSON escape scanning, checksums and prefetching.
//
// Each assembly routine has a portable implementation, named with the suffix Go,
// which defines its result and runs on other processors, or with the build tag noasm. The
// assembly references no global symbol, because that clobbers a register in plugin builds:
// tables are passed to it as arguments.
package simd
