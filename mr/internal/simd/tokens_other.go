//go:build !amd64 || noasm

package simd

func tokenizeJSONChunks(t *JSONTokenizer, text []byte, tokens []uint32, offset int) int {
	return tokenizeJSONChunksGo(t, text, tokens, offset)
}

func tokenizeCSVChunks(t *CSVTokenizer, text []byte, tokens []uint32, offset int) int {
	return tokenizeCSVChunksGo(t, text, tokens, offset)
}
