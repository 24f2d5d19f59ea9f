//go:build !amd64 || noasm

package simd

func unescapePrefix(_, _ []byte) (writtenSize, readSize int) { return 0, 0 }

func markEscapes(_, _ []byte) (size int) { return 0 }
