//go:build !amd64 || noasm

package simd

const hasVAES = false

func absorbStripes(state *[stripeSize]byte, data []byte) { absorbStripesGo(state, data) }
