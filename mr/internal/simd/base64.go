package simd

import (
	"encoding/base64"
	"slices"
)

// The kernels convert 24 bytes at a time, with two vectors of 16 that overlap by base64Slack.
const (
	base64Slack   = 4
	minBase64Size = 32
)

// AppendBase64 is the AppendEncode of [base64.StdEncoding].
func AppendBase64(target, source []byte) []byte {
	if len(source) >= minBase64Size {
		target = slices.Grow(target, base64.StdEncoding.EncodedLen(len(source)))
		readSize := encodeBase64Prefix(target[len(target):cap(target)], source)
		target, source = target[:len(target)+readSize/3*4], source[readSize:]
	}
	return base64.StdEncoding.AppendEncode(target, source)
}

// AppendDecodedBase64 is the AppendDecode of [base64.StdEncoding], but for the offset in its
// error. It grows target no more than that does.
func AppendDecodedBase64(target, source []byte) ([]byte, error) {
	// The last two groups are left to the library: they hold any padding, and cover the slack.
	if size := len(source) - 8; size >= minBase64Size {
		target = slices.Grow(target, size/4*3+base64Slack)
		readSize := decodeBase64Prefix(target[len(target):cap(target)], source[:size])
		target, source = target[:len(target)+readSize/4*3], source[readSize:]
	}
	return base64.StdEncoding.AppendDecode(target, source)
}
