package offheap

// Append is append(dst, src...), but faster for short strings of varying
// length, on which the processor mispredicts the branches of a general copy. It
// may read src, and write dst, up to 16 bytes into their capacity.
//
//go:norace
func Append(dst, src []byte) []byte {
	if n := len(dst); len(src) <= 16 && cap(src) >= 16 && cap(dst)-n >= 16 {
		*(*[16]byte)(dst[n : n+16]) = *(*[16]byte)(src[:16])
		return dst[:n+len(src)]
	}
	return append(dst, src...)
}
