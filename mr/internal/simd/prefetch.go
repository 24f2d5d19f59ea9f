package simd

import "unsafe"

// Prefetch prefetches the 24 bytes at
// base+offset*scale, for each of the offsets. It is only a hint: no address
// need be valid, and on processors other than amd64 it does nothing.
func Prefetch(base unsafe.Pointer, offsets []uint32, scale uintptr) {
	prefetchOffsets(base, offsets, scale)
}

// PrefetchRange is like [Prefetch], for the n bytes at p.
func PrefetchRange(p unsafe.Pointer, n int) { prefetchRange(p, n) }
