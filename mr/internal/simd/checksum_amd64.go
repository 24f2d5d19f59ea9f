//go:build !noasm

package simd

var hasVAES = hasAVX2 && detectVAES()

// detectVAES reports whether the processor has AES rounds on 256-bit registers.
func detectVAES() bool {
	const aes, vaes = 1 << 25, 1 << 9 // ECX of leaf 1 and of leaf 7
	_, _, features := cpuid(1)
	_, _, extended := cpuid(7)
	return features&aes != 0 && extended&vaes != 0
}

func absorbStripes(state *[stripeSize]byte, data []byte) {
	switch {
	case len(data) == 0:
	case hasVAES:
		absorbStripesVAES(state, data, &checksumKey)
	default:
		absorbStripesGo(state, data)
	}
}

// absorbStripesVAES requires at least one stripe in data.
//
//go:noescape
func absorbStripesVAES(state *[stripeSize]byte, data []byte, key *[aesBlockSize]byte)
