//go:build !amd64 || noasm

package simd

func encodeBase64Prefix(_, _ []byte) (readSize int) { return 0 }

func decodeBase64Prefix(_, _ []byte) (readSize int) { return 0 }
