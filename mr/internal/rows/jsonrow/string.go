package jsonrow

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/schema"
	"mapreduce/mr/internal/simd"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
)

// locateString returns the contents of the string that opens at position, and
// the position after it. A plain string has only printable ASCII and no escapes.
func (p *Parser) locateString(position int) (raw []byte, isPlain bool, end int) {
	start := position + 1
	if end = start + simd.IndexSpecial(p.Text[start:]); p.Text[end] == '"' {
		return p.Text[start:end], true, end + 1
	}
	if end = int(p.Tokens[p.TokenIndex]); end < start || p.Text[end] != '"' {
		return nil, true, failed
	}
	p.TokenIndex++
	return p.Text[start:end], false, end + 1
}

// indexQuote returns the index of the first quote in a little-endian word, or 8.
func indexQuote(word uint64) int {
	word ^= '"' * lowBits
	return bits.TrailingZeros64((word-lowBits)&^word&highBits) >> 3
}

func (p *Parser) decodeString(target *string, position int) int {
	// A short string is plain if its first quote is not escaped, and precedes the next token.
	base, start := p.GetTextBase(), position+1
	length := indexQuote(batch.LoadWord(base, start))
	length += indexQuote(batch.LoadWord(base, start+8)) & -(length >> 3)
	if quote := start + length; length < 16 && int(p.Tokens[p.TokenIndex]) > quote && batch.LoadByte(base, quote-1) != '\\' && p.builder.CanCopyShortString(length) {
		*target = p.builder.CopyShortString(unsafe.Add(base, start), length)
		return quote + 1
	}
	raw, isPlain, end := p.locateString(position)
	switch {
	case !isPlain:
		text, isValid := p.unescapeToArena(raw)
		if !isValid {
			return failed
		}
		*target = batch.ViewAsString(text)
	case p.builder.CanCopyShortString(len(raw)):
		*target = p.builder.CopyShortString(unsafe.Add(p.GetTextBase(), position+1), len(raw))
	default:
		*target = p.builder.CopyString(raw)
	}
	return end
}

// decodeLosslessString decodes the string at position into target, a string or a *string of type
// t. It keeps invalid UTF-8 and unpaired surrogates.
func (p *Parser) decodeLosslessString(t *schema.Type, target unsafe.Pointer, position int) int {
	raw, _, end := p.locateString(position)
	text, isValid := unescapeString(p.builder.ReserveText(len(raw)), raw, true)
	if !isValid {
		return failed
	}
	if t.Kind == schema.Pointer {
		target = p.builder.Dereference(target, t.Element)
	}
	*(*string)(target) = batch.ViewAsString(p.builder.CommitText(len(text)))
	return end
}

// readString returns the unescaped string that opens at position, which is
// valid until the next call, and the position after it.
func (p *Parser) readString(position int) (text []byte, end int) {
	text, isPlain, end := p.locateString(position)
	if isPlain {
		return text, end
	}
	if text, isValid := p.unescapeToScratch(text); isValid {
		return text, end
	}
	return nil, failed
}

func (p *Parser) unescapeToScratch(raw []byte) (text []byte, isValid bool) {
	p.scratch = slices.Grow(p.scratch[:0], len(raw)+8)
	text, isValid = unescapeString(p.scratch, raw, false)
	if isValid && !utf8.Valid(raw) {
		text = replaceInvalidUTF8(text)
	}
	return text, isValid
}

func (p *Parser) unescapeToArena(raw []byte) (text []byte, isValid bool) {
	if text, isValid = unescapeString(p.builder.ReserveText(len(raw)), raw, false); !isValid {
		return nil, false
	}
	if !utf8.Valid(raw) {
		return p.builder.CopyBytes(replaceInvalidUTF8(text)), true
	}
	return p.builder.CommitText(len(text)), true
}

// replaceInvalidUTF8 replaces each invalid byte with U+FFFD, as encoding/json does.
func replaceInvalidUTF8(text []byte) []byte {
	result := make([]byte, 0, len(text)+2*utf8.UTFMax)
	for _, r := range batch.ViewAsString(text) {
		result = utf8.AppendRune(result, r)
	}
	return result
}

// unescapeString decodes raw, the contents of a JSON string, into buffer, whose
// capacity must be at least len(raw)+8. An unpaired surrogate becomes U+FFFD or, with
// keepsSurrogates, the three bytes that UTF-8 would have for it.
func unescapeString(buffer, raw []byte, keepsSurrogates bool) (text []byte, isValid bool) {
	buffer = buffer[:len(raw)+8]
	read, written := 0, 0
	usesKernel := true // false while the loop over words continues where the kernel stopped
	for read < len(raw) {
		if len(raw)-read >= simd.MinUnescapeSize && usesKernel {
			writtenSize, readSize := simd.UnescapePrefix(buffer[written:], raw[read:])
			if read, written = read+readSize, written+writtenSize; read == len(raw) {
				break
			}
		}
		usesKernel = true
		if read+8 <= len(raw) {
			word := binary.LittleEndian.Uint64(raw[read : read+8])
			binary.LittleEndian.PutUint64(buffer[written:written+8], word)
			stops := simd.FindEscapesInWord(word)
			if stops == 0 {
				read, written, usesKernel = read+8, written+8, false
				continue
			}
			length := bits.TrailingZeros64(stops) >> 3
			read, written = read+length, written+length
		}
		switch b := raw[read]; {
		case b < ' ' || b == '"' || b == '\\' && read+1 == len(raw):
			return nil, false
		case b != '\\':
			buffer[written] = b
			read, written = read+1, written+1
		case simd.SimpleEscapes[raw[read+1]] != 0:
			buffer[written] = simd.SimpleEscapes[raw[read+1]]
			read, written = read+2, written+1
		default:
			r := parseUnicodeEscape(raw[read:])
			if r < 0 {
				return nil, false
			}
			if read += len(`\u0000`); utf16.IsSurrogate(r) {
				if pair := utf16.DecodeRune(r, parseUnicodeEscape(raw[read:])); pair != utf8.RuneError {
					r, read = pair, read+len(`\u0000`)
				} else if keepsSurrogates {
					written += copy(buffer[written:], []byte{0xED, 0x80 | byte(r>>6)&0x3F, 0x80 | byte(r)&0x3F})
					continue
				}
			}
			written += utf8.EncodeRune(buffer[written:], r)
			usesKernel = read < len(raw) && raw[read] != '\\' // a run of such escapes is faster without it
		}
	}
	return buffer[:written], true
}

// hexDigits maps a hexadecimal digit to its value, and any other byte to -1.
var hexDigits = func() (table [256]int8) {
	for b := range table {
		table[b] = -1
	}
	for value := range int8(16) {
		table["0123456789abcdef"[value]], table["0123456789ABCDEF"[value]] = value, value
	}
	return table
}()

// parseUnicodeEscape returns the code unit of the \uXXXX at the start of text, or a negative number.
func parseUnicodeEscape(text []byte) rune {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return rune(hexDigits[text[2]])<<12 | rune(hexDigits[text[3]])<<8 | rune(hexDigits[text[4]])<<4 | rune(hexDigits[text[5]])
}
