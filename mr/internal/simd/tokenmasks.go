package simd

// These are the algorithms of tokens_amd64.s for other processors. They take whole chunks, and are
// several times faster than the loops of tokens.go, which define their results and take the rest.

import "math/bits"

func tokenizeJSON(t *JSONTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	size := len(text) &^ (chunkSize - 1)
	if size > 0 {
		count = tokenizeJSONChunks(t, text[:size], tokens, offset)
	}
	return count + tokenizeJSONGo(t, text[size:], tokens[count:], offset+size)
}

func tokenizeCSV(t *CSVTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	size := len(text) &^ (chunkSize - 1)
	if size > 0 {
		count = tokenizeCSVChunks(t, text[:size], tokens, offset)
	}
	return count + tokenizeCSVGo(t, text[size:], tokens[count:], offset+size)
}

func tokenizeJSONChunksGo(t *JSONTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	var table classTable
	table.addBytes(0, "\"\\")
	table.addBytes(1, "\n\\")
	table.addBytes(2, "{}[]:"+string(rune(t.Separator)))
	table.addRange(3, 0, 0x1F)
	table.addRange(3, 0x80, 0xFF)
	inString, isEscaped, hasSpecialByte := -t.inString, t.isEscaped, t.hasSpecialByte
	for ; len(text) >= chunkSize; text, offset = text[chunkSize:], offset+chunkSize {
		quotes, lineFeeds, structure, special := table.classifyChunk((*[chunkSize]byte)(text))
		backslashes := quotes & lineFeeds

		// The subtraction propagates a borrow through each run of backslashes, which yields its parity.
		const oddBits = 0xAAAAAAAAAAAAAAAA
		candidates := backslashes &^ isEscaped
		parities := ((candidates<<1 | oddBits) - candidates) ^ oddBits
		escaped := parities ^ (backslashes | isEscaped)
		isEscaped = parities & backslashes >> 63

		strings := computePrefixXOR(quotes&^backslashes&^escaped) ^ inString // with their opening quotes
		var terminators uint64
		for lineFeeds &^= backslashes; lineFeeds&strings != 0; {
			first := lineFeeds & strings & -(lineFeeds & strings)
			terminators, strings = terminators|first, strings^-first
		}
		inString = -(strings >> 63)

		// Adding its special bytes to a string carries into the closing quote.
		var closingQuotes uint64
		closingQuotes, hasSpecialByte = bits.Add64((special|backslashes)&strings, strings, hasSpecialByte)
		count = storeTokens(tokens, count, (structure|backslashes|closingQuotes)&^strings|terminators, offset)
	}
	t.inString, t.isEscaped, t.hasSpecialByte = -inString, isEscaped, hasSpecialByte
	return count
}

func tokenizeCSVChunksGo(t *CSVTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	var table classTable
	table.addBytes(0, string([]byte{t.Delimiter, '\n'}))
	table.addBytes(1, " \r")
	table.addBytes(2, `"`)
	inQuotes, isAtCellStart, afterQuote, afterQuotedCell := -t.inQuotes, t.afterData^1, t.afterQuote, t.afterQuotedCell
	for ; len(text) >= chunkSize; text, offset = text[chunkSize:], offset+chunkSize {
		separators, padding, quotes, _ := table.classifyChunk((*[chunkSize]byte)(text))
		cellStarts, carry := bits.Add64(separators<<1|isAtCellStart, padding, 0) // the sum carries across padding
		isAtCellStart = separators>>63 + carry

		quoted := computePrefixXOR(quotes) ^ inQuotes // with the opening quotes
		for {
			bareQuotes := quotes & quoted &^ (quotes<<1 | afterQuote | cellStarts)
			if bareQuotes == 0 {
				break
			}
			first := bareQuotes & -bareQuotes
			quotes, quoted = quotes^first, quoted^-first
		}
		inQuotes = -(quoted >> 63)

		closingQuotes := quotes &^ quoted
		successors, carry := bits.Add64(closingQuotes<<1|afterQuotedCell, padding, 0)
		afterQuote, afterQuotedCell = closingQuotes>>63, closingQuotes>>63+carry
		count = storeTokens(tokens, count, successors&^(padding|quotes)|separators&^quoted, offset)
	}
	t.inQuotes, t.afterData, t.afterQuote, t.afterQuotedCell = -inQuotes, isAtCellStart^1, afterQuote, afterQuotedCell
	return count
}

// computePrefixXOR returns a mask whose bit i is the parity of bits 0 to i of mask.
func computePrefixXOR(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}

// storeTokens stores offset plus the index of each bit of mask from tokens[count] on, and returns the new count.
func storeTokens(tokens []uint32, count int, mask uint64, offset int) int {
	for ; mask != 0; mask &= mask - 1 {
		tokens[count] = uint32(offset + bits.TrailingZeros64(mask))
		count++
	}
	return count
}
