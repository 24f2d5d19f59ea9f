//go:build !noasm

package simd

// base64EncodeTables and base64DecodeTables are the operands of VPSHUFB, in the order of their use.
var (
	base64EncodeTables = [2][16]int8{
		{1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10},
		// What to add to a digit: at 0 for 26 to 51, at 1 to 12 for 52 to 63, and at 13 for 0 to 25.
		{'a' - 26, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, '+' - 62, '/' - 63, 'A'},
	}
	base64DecodeTables = [4][16]int8{
		// A byte is invalid if the entries of its low and its high nibble share a bit.
		{0x15, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x13, 0x1A, 0x1B, 0x1B, 0x1B, 0x1A},
		{0x10, 0x10, 0x01, 0x02, 0x04, 0x08, 0x04, 0x08, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10, 0x10},
		// What to add to a byte, by its high nibble, or at 1 for a slash.
		{0, 63 - '/', 62 - '+', 52 - '0', -'A', -'A', 26 - 'a', 26 - 'a'},
		{2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12},
	}
)

// encodeBase64Prefix encodes a multiple of 3 bytes of source. target must hold all of source, encoded.
func encodeBase64Prefix(target, source []byte) (readSize int) {
	if !hasAVX2 {
		return 0
	}
	return encodeBase64AVX2(target, source, &base64EncodeTables)
}

// decodeBase64Prefix decodes a multiple of 4 valid digits of source. target must hold all of
// source, decoded, and base64Slack more.
func decodeBase64Prefix(target, source []byte) (readSize int) {
	if !hasAVX2 {
		return 0
	}
	return decodeBase64AVX2(target, source, &base64DecodeTables)
}

//go:noescape
func encodeBase64AVX2(target, source []byte, tables *[2][16]int8) (readSize int)

//go:noescape
func decodeBase64AVX2(target, source []byte, tables *[4][16]int8) (readSize int)
