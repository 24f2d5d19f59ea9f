package simd

import "slices"

const (
	// tokenSegmentSize bounds the input of one kernel call, and therefore the
	// spare capacity that is reserved for its output.
	tokenSegmentSize = 16 << 10
	// TokenSlack is the number of elements that a kernel may overwrite after its last
	// token. AppendTokens does not allocate if the spare capacity is len(text)+TokenSlack.
	TokenSlack = 16
)

// appendTokens calls the kernel tokenize for each segment of text.
func appendTokens(tokens []uint32, text []byte, offset int, tokenize func(segment []byte, free []uint32, offset int) (count int)) []uint32 {
	for len(text) > 0 {
		size := min(len(text), tokenSegmentSize)
		tokens = slices.Grow(tokens, size+TokenSlack)
		count := tokenize(text[:size], tokens[len(tokens):cap(tokens)], offset)
		tokens, text, offset = tokens[:len(tokens)+count], text[size:], offset+size
	}
	return tokens
}

// A JSONTokenizer finds the tokens of a JSON text, which may be passed in
// consecutive parts. The zero value is positioned outside any string.
//
// The tokens are:
//   - outside strings: braces, brackets, colons, backslashes and Separator;
//   - the closing quote of a string that contains a backslash, a control
//     character or a non-ASCII byte;
//   - an LF inside a string, which also terminates that string.
type JSONTokenizer struct {
	// Separator is the byte between records: LF or a comma.
	Separator byte

	// Each flag is 0 or 1.
	inString, isEscaped, hasSpecialByte uint64
}

// AppendTokens appends to tokens the index in text, plus offset, of each token.
func (t *JSONTokenizer) AppendTokens(tokens []uint32, text []byte, offset int) []uint32 {
	return appendTokens(tokens, text, offset, func(segment []byte, free []uint32, offset int) int { return tokenizeJSON(t, segment, free, offset) })
}

func tokenizeJSONGo(t *JSONTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	inString, isEscaped, hasSpecialByte := t.inString != 0, t.isEscaped != 0, t.hasSpecialByte != 0
	for i, b := range text {
		isToken := false
		switch {
		case b == '"' && !isEscaped:
			isToken, inString, hasSpecialByte = hasSpecialByte, !inString, false
		case !inString:
			isToken = b|0x20 == '{' || b|0x20 == '}' || b == ':' || b == '\\' || b == t.Separator
		case b == '\n':
			isToken, inString, hasSpecialByte = true, false, false
		case int8(b) < 0x20 || b == '\\':
			hasSpecialByte = true
		}
		isEscaped = b == '\\' && !isEscaped
		if isToken {
			tokens[count] = uint32(offset + i)
			count++
		}
	}
	t.inString, t.isEscaped, t.hasSpecialByte = convertToBit(inString), convertToBit(isEscaped), convertToBit(hasSpecialByte)
	return count
}

// A CSVTokenizer finds the tokens of a CSV text, which may be passed in
// consecutive parts. The zero value is positioned at the start of a record.
//
// A quote opens a quoted cell only if padding (spaces and CRs) alone precedes
// it in the cell; any other quote in an unquoted cell is data. The tokens are:
//   - outside quoted cells: Delimiter and LF;
//   - the first byte other than padding after a closing quote, which in valid
//     CSV is one of those two.
type CSVTokenizer struct {
	// Delimiter is the byte between cells. It is no quote, space, CR or LF.
	Delimiter byte

	// Each flag is 0 or 1. afterQuote is set directly after a closing quote,
	// and afterQuotedCell also in the padding that follows it.
	inQuotes, afterData, afterQuote, afterQuotedCell uint64
}

// EnterQuotedCell positions t inside a quoted cell.
func (t *CSVTokenizer) EnterQuotedCell() { *t = CSVTokenizer{Delimiter: t.Delimiter, inQuotes: 1} }

// IsInQuotedCell reports whether the text so far ends inside a quoted cell.
func (t *CSVTokenizer) IsInQuotedCell() bool { return t.inQuotes != 0 }

// AppendTokens appends to tokens the index in text, plus offset, of each token.
func (t *CSVTokenizer) AppendTokens(tokens []uint32, text []byte, offset int) []uint32 {
	return appendTokens(tokens, text, offset, func(segment []byte, free []uint32, offset int) int { return tokenizeCSV(t, segment, free, offset) })
}

func tokenizeCSVGo(t *CSVTokenizer, text []byte, tokens []uint32, offset int) (count int) {
	inQuotes, afterData := t.inQuotes != 0, t.afterData != 0
	afterQuote, afterQuotedCell := t.afterQuote != 0, t.afterQuotedCell != 0
	for i, b := range text {
		isSeparator := b == t.Delimiter || b == '\n'
		switch {
		case b == ' ' || b == '\r':
			afterQuote = false
			continue
		case b == '"' && (inQuotes || !afterData || afterQuote):
			inQuotes, afterQuote, afterQuotedCell = !inQuotes, inQuotes, inQuotes
		default:
			if afterQuotedCell || isSeparator && !inQuotes {
				tokens[count] = uint32(offset + i)
				count++
			}
			afterQuote, afterQuotedCell = false, false
		}
		afterData = !isSeparator
	}
	t.inQuotes, t.afterData = convertToBit(inQuotes), convertToBit(afterData)
	t.afterQuote, t.afterQuotedCell = convertToBit(afterQuote), convertToBit(afterQuotedCell)
	return count
}

func convertToBit(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}
