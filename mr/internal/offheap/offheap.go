// Package offheap allocates large buffers outside Go's heap.
//
// The garbage collector lets the heap grow to twice its live size, which would halve a
// worker's usable memory budget. An anonymous mapping is counted once, is not resident
// until it is accessed, and can use huge pages, which reduce TLB misses.
package offheap

import (
	"fmt"
	"syscall"
	"unsafe"
)

const hugePageSize = 2 << 20

// Alloc returns n zero values of T, which must contain no pointers. Like make, it panics
// if the allocation fails. The caller must pass the result to [Free].
func Alloc[T any](n int) []T {
	var zero T
	b, err := syscall.Mmap(-1, 0, computeMappingSize(n*int(unsafe.Sizeof(zero))), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		panic(fmt.Errorf("reserving memory: %w; try a smaller -memory", err))
	}
	if len(b) >= hugePageSize {
		adviseHugePages(b)
	}
	return CastSlice[T](b)[:n:n]
}

// Free unmaps s, which is a result of Alloc resliced to any length. A nil s is ignored.
func Free[T any](s []T) {
	if s != nil {
		size := computeMappingSize(cap(s) * int(unsafe.Sizeof(s[0])))
		syscall.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
}

// computeMappingSize rounds a size of at least hugePageSize up to a multiple of it, so
// that Linux aligns the mapping.
func computeMappingSize(size int) int {
	if size < hugePageSize {
		return max(size, 1)
	}
	return (size + hugePageSize - 1) &^ (hugePageSize - 1)
}

// CastSlice reinterprets b, which must be aligned for T, as a slice of T.
func CastSlice[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
