//go:build !noasm

package simd

var hasTokenKernels = hasAVX2 && detectBitManipulation()

// detectBitManipulation reports whether the processor has PCLMULQDQ and BMI1.
func detectBitManipulation() bool {
	const (
		pclmulqdq = 1 << 1 // leaf 1, ECX
		bmi1      = 1 << 3 // leaf 7, EBX
	)
	_, _, features := cpuid(1)
	_, extendedFeatures, _ := cpuid(7)
	return features&pclmulqdq != 0 && extendedFeatures&bmi1 != 0
}

func tokenizeJSONChunks(t *JSONTokenizer, text []byte, tokens []uint32, offset int) int {
	if hasTokenKernels {
		return tokenizeJSONAVX2(t, text, tokens, offset)
	}
	return tokenizeJSONChunksGo(t, text, tokens, offset)
}

func tokenizeCSVChunks(t *CSVTokenizer, text []byte, tokens []uint32, offset int) int {
	if hasTokenKernels {
		return tokenizeCSVAVX2(t, text, tokens, offset)
	}
	return tokenizeCSVChunksGo(t, text, tokens, offset)
}

// The kernels require len(text) to be a positive multiple of chunkSize,
// and len(tokens) >= len(text)+TokenSlack.

//go:noescape
func tokenizeJSONAVX2(t *JSONTokenizer, text []byte, tokens []uint32, offset int) int

//go:noescape
func tokenizeCSVAVX2(t *CSVTokenizer, text []byte, tokens []uint32, offset int) int
