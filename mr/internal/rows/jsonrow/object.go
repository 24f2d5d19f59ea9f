package jsonrow

import (
	"bytes"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/schema"
)

// maxDepth is the nesting limit of encoding/json.
const maxDepth = 10000

// enterContainer consumes the token at position, an opening brace or bracket.
// The caller decrements p.depth after the container.
func (p *Parser) enterContainer(position int) bool {
	if int(p.Tokens[p.TokenIndex]) != position || p.depth == maxDepth {
		return false
	}
	p.TokenIndex++
	p.depth++
	return true
}

// leaveContainer consumes the token at position, a closing brace or bracket,
// and returns the position after it.
func (p *Parser) leaveContainer(position int) int {
	if int(p.Tokens[p.TokenIndex]) != position {
		return failed
	}
	p.TokenIndex++
	p.depth--
	return position + 1
}

// decodeStruct decodes the object at position into the struct at target.
func (p *Parser) decodeStruct(keys *schema.KeyTable, target unsafe.Pointer, position int) int {
	if !p.enterContainer(position) {
		return failed
	}
	if first := p.Text[p.skipSpace(position+1)]; first != '"' && first != '}' {
		return failed
	}
	for {
		var field *schema.Field
		p.TokenIndex = skipUndeclaredMembers(p.GetTextBase(), p.Tokens, p.TokenIndex, keys) + 1
		switch position = int(p.Tokens[p.TokenIndex-1]); p.Text[position] {
		case ':':
			keyEnd := position - 1
			for isSpace(p.Text[keyEnd]) {
				keyEnd--
			}
			if p.Text[keyEnd] != '"' {
				return failed
			}
			base := p.GetTextBase()
			if field = keys.FindShortKey(batch.LoadWord(base, keyEnd-16), batch.LoadWord(base, keyEnd-8)); field == nil {
				field = keys.FindPlainKey(p.Text, keyEnd)
			}
		case '"': // the end of a key or value with special bytes
			colon := int(p.Tokens[p.TokenIndex])
			if p.Text[colon] != ':' || p.skipSpace(position+1) != colon {
				continue
			}
			key, isValid := p.unescapeToScratch(p.Text[p.findOpeningQuote(position)+1 : position])
			if !isValid {
				return failed
			}
			field, position = keys.FindKey(key), colon
			p.TokenIndex++
		case '{', '[':
			p.TokenIndex--
			if p.skipContainer() == failed {
				return failed
			}
		case '}':
			p.depth--
			return position + 1
		default:
			return failed
		}
		if field == nil {
			continue
		}
		fieldTarget := p.builder.LocateField(target, field)
		position = p.skipSpace(position + 1)
		switch t, first := field.Type, p.Text[position]; {
		case field.IsQuoted:
			position = p.decodeQuoted(t, fieldTarget, position)
		case field.IsLossless && first == '"':
			position = p.decodeLosslessString(t, fieldTarget, position)
		case t.Kind == schema.String && first == '"': // this case and the next save a call
			position = p.decodeString((*string)(fieldTarget), position)
		case t.Kind == schema.Struct && first == '{':
			position = p.decodeStruct(t.Keys, fieldTarget, position)
		default:
			position = p.decodeValue(t, fieldTarget, position)
		}
		if position == failed {
			return p.failInside("." + field.Name)
		}
		if next := p.Text[p.skipSpace(position)]; next != ',' && next != '}' {
			return failed
		}
	}
}

// skipUndeclaredMembers returns the index of the first token from index on
// that is not the colon after a plain key that keys rules out. It is a separate
// function so that its loop keeps all variables in registers.
//
//go:noinline
func skipUndeclaredMembers(base unsafe.Pointer, tokens []uint32, index int, keys *schema.KeyTable) int {
	for ; ; index++ {
		word := uint32(batch.LoadWord(base, int(tokens[index])-3))
		if word>>16 != '"'|':'<<8 || keys.MayMatch(uint16(word)) {
			return index
		}
	}
}

// findOpeningQuote returns the position of the quote that opens the string that closes at end.
func (p *Parser) findOpeningQuote(end int) int {
	for {
		// A backslash outside strings is a token, which fails the record before this call.
		if end = bytes.LastIndexByte(p.Text[:end], '"'); p.Text[end-1] != '\\' {
			return end
		}
	}
}

// skipContainer consumes the tokens of the object or array that the current
// token opens, and returns the position after it.
func (p *Parser) skipContainer() int {
	base, tokens, closers := p.GetTextBase(), p.Tokens, p.closerStack
	depth := 0
	for index := p.TokenIndex; ; index++ {
		b := batch.LoadByte(base, int(tokens[index]))
		switch {
		case b == ':' || b == '"':
		case b|0x20 == '{' && depth < len(closers):
			closers[depth] = b + ('}' - '{')
			depth++
		case depth == 0 || b != closers[depth-1]:
			return failed
		case depth == 1:
			p.TokenIndex = index + 1
			return int(tokens[index]) + 1
		default:
			depth--
		}
	}
}
