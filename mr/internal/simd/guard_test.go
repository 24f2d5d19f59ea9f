//go:build unix

package simd

import (
	"os"
	"syscall"
	"testing"
	"unicode"
	"unsafe"
)

// TestNoReadBeyondAPage runs every routine on text adjacent to PROT_NONE pages.
func TestNoReadBeyondAPage(t *testing.T) {
	size := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 4*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Munmap(memory)
	for _, guard := range [][]byte{memory[:size], memory[3*size:]} {
		if err := syscall.Mprotect(guard, syscall.PROT_NONE); err != nil {
			t.Fatal(err)
		}
	}
	text := memory[size : 3*size]
	w := NewWordSplitter(unicode.IsLetter)
	for _, last := range []byte("a\"\\\x1f \xd0\xe4") {
		for i := range text {
			text[i] = 'a'
		}
		text[size-1], text[2*size-1] = last, last
		for n := range 200 {
			for _, s := range [][]byte{text[:n], text[2*size-n:], text[size-n : size+n]} {
				checkAgainstPortable(t, s, uint64(n))
				checkWords(t, w, s)
			}
		}
	}
	Prefetch(unsafe.Pointer(&memory[0]), []uint32{0, 1 << 31}, 24)
	PrefetchRange(unsafe.Pointer(&memory[0]), len(memory))
}
