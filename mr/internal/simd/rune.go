package simd

// decodeBMPRune decodes the 2-byte or 3-byte UTF-8 sequence at the start of x, which
// holds 4 bytes in little-endian order. For any other input it returns 0, 0. Unlike
// utf8.DecodeRune it is inlined.
func decodeBMPRune(x uint32) (r uint16, size int) {
	if x&0xC0E0 == 0x80C0 && x&0x1E != 0 { // excludes overlong encodings
		return uint16(x&0x1F<<6 | x>>8&0x3F), 2
	}
	if x&0xC0C0F0 == 0x8080E0 && x&0x200F != 0 && x&0x200F != 0x200D { // also excludes surrogates
		return uint16(x<<12 | x>>2&0xFC0 | x>>16&0x3F), 3
	}
	return 0, 0
}
