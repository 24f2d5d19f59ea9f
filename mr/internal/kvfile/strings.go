package kvfile

import (
	"bytes"
	"encoding/hex"
	"slices"

	"mapreduce/mr/internal/simd"
)

// parseString decodes the string at the start of text into *scratch. text must end in an LF,
// which no string contains, so rest is not empty.
func parseString(text []byte, scratch *[]byte) (s, rest []byte, ok bool) {
	if text[0] != '"' {
		return parseBase64(text, scratch)
	}
	rest = text[1:]
	for s = (*scratch)[:0]; ; {
		s = slices.Grow(s, 4*simd.MinUnescapeSize)
		spare := s[len(s):cap(s)]
		writtenSize, readSize := simd.UnescapePrefix(spare, rest[:min(len(rest), len(spare))])
		if s, rest = s[:len(s)+writtenSize], rest[readSize:]; rest[0] != '"' {
			end := simd.IndexEscape(rest)
			s, rest = append(s, rest[:end]...), rest[end:]
		}
		if rest[0] == '"' {
			*scratch = s
			return s, rest[1:], true
		}
		if rest[0] != '\\' {
			return nil, nil, false
		}
		c, size := decodeEscape(rest)
		if size == 0 {
			return nil, nil, false
		}
		s, rest = append(s, c), rest[size:]
	}
}

// decodeEscape decodes the escape sequence at the start of s. The size is 0 if
// appendEscaped does not produce that sequence.
func decodeEscape(s []byte) (c byte, size int) {
	switch s[1] {
	case '"', '\\':
		return s[1], 2
	case 't':
		return '\t', 2
	case 'n':
		return '\n', 2
	}
	var code [1]byte
	if len(s) > 6 && string(s[1:4]) == "u00" {
		if _, err := hex.Decode(code[:], s[4:6]); err == nil && code[0] < ' ' {
			return code[0], 6
		}
	}
	return 0, 0
}

func parseBase64(text []byte, scratch *[]byte) (s, rest []byte, ok bool) {
	text, isOpened := bytes.CutPrefix(text, []byte(base64Open))
	end := simd.IndexEscape(text)
	rest, isClosed := bytes.CutPrefix(text[end:], []byte(base64Close))
	s, err := simd.AppendDecodedBase64((*scratch)[:0], text[:end])
	*scratch = s
	return s, rest, isOpened && isClosed && err == nil
}
