//go:build !noasm

package simd

func unescapePrefix(target, source []byte) (writtenSize, readSize int) {
	if !hasTokenKernels {
		return 0, 0
	}
	return unescapePrefixAVX2(target, source, &SimpleEscapes)
}

//go:noescape
func unescapePrefixAVX2(target, source []byte, escapes *[256]byte) (writtenSize, readSize int)

// markEscapes marks a prefix of text, and returns its size, a multiple of chunkSize.
func markEscapes(marks, text []byte) (size int) {
	if hasTokenKernels {
		size = len(text) &^ (chunkSize - 1)
		markEscapesAVX2(marks, text[:size])
	}
	return size
}

//go:noescape
func markEscapesAVX2(marks, text []byte)
