package kvfile

// A line that does not fit in the reader's buffer is decoded as a stream, with
// Reader.partial as the window. Only its decoded strings take memory: the
// encoded line can be six times as long.

import (
	"bytes"

	"mapreduce/mr/internal/simd"
)

// MaxBuffered is the most that a [Reader] uses of its buffer. A key or value
// that is longer has a heap allocation of its own, which is never reused.
const MaxBuffered = 1 << 20

// minWindow holds the longest token: base64Open, or an escape and one more byte.
const minWindow = 16

// readLongLinePair is NextBatch within a long line, whose pairs it returns one at a time.
func (r *Reader) readLongLinePair() []Pair {
	r.batch[0] = Pair{IsFirst: !r.inLine} // so that the previous value can be collected
	if !r.inLine {
		if r.key = nil; !r.consumeToken("[") {
			return r.setMalformedError()
		}
		if r.key = r.decodeString(&r.keyScratch); !r.consumeToken(",") {
			return r.setMalformedError()
		}
	}
	r.batch[0].Key, r.batch[0].Value = r.key, r.decodeString(&r.valueScratch)
	if r.inLine = r.consumeToken(","); !r.inLine && !r.consumeToken("]\n") {
		return r.setMalformedError()
	}
	r.inLongLine = r.inLine
	return r.batch[:1]
}

// fillWindow reads until the window has minWindow bytes or the rest of the
// segment. It returns false after an error.
func (r *Reader) fillWindow() bool {
	if r.err == nil && len(r.partial) < minWindow && r.readSum.Bytes < r.segment.Bytes {
		r.refillBuffer()
	}
	return r.err == nil
}

// consumeToken removes token from the start of the window, if it is there.
func (r *Reader) consumeToken(token string) (found bool) {
	if r.fillWindow() {
		r.partial, found = bytes.CutPrefix(r.partial, []byte(token))
	}
	return found
}

// decodeString decodes the string at the start of the window, into *scratch
// unless it is longer than MaxBuffered. After a failure, it has set r.err.
func (r *Reader) decodeString(scratch *[]byte) []byte {
	appendChunk, terminator := (*Reader).appendUnescaped, `"`
	if r.consumeToken(base64Open) {
		appendChunk, terminator = (*Reader).appendBase64, base64Close
	} else if !r.consumeToken(`"`) {
		r.setMalformedError()
		return nil
	}
	s := (*scratch)[:0]
	for isAllocated := false; !r.consumeToken(terminator); {
		if r.err != nil {
			return nil
		}
		if s = appendChunk(r, s); len(s) > MaxBuffered && !isAllocated {
			// Growing by append would need several times the length, so a copy of
			// the reader first measures the rest.
			size, lookahead := len(s), *r
			lookahead.buf = make([]byte, len(r.buf))
			lookahead.partial = lookahead.buf[:copy(lookahead.buf, r.partial)]
			for chunk := []byte(nil); !lookahead.consumeToken(terminator) && lookahead.err == nil; size += len(chunk) {
				chunk = appendChunk(&lookahead, chunk[:0])
			}
			if r.err = lookahead.err; r.err != nil {
				return nil
			}
			s, isAllocated = append(r.source.Allocate(size)[:0], s...), true
		}
	}
	if len(s) <= MaxBuffered {
		*scratch = s
	}
	return s
}

// appendUnescaped decodes the window up to its end, a quote or an incomplete
// escape. It consumes at least one byte, or sets r.err.
func (r *Reader) appendUnescaped(s []byte) []byte {
	rest := r.partial
	for len(rest) > 0 {
		if rest[0] != '\\' {
			end := simd.IndexEscape(rest)
			if end == 0 {
				break
			}
			s, rest = append(s, rest[:end]...), rest[end:]
			continue
		}
		if len(rest) < 2 {
			break
		}
		c, size := decodeEscape(rest)
		if size == 0 {
			break
		}
		s, rest = append(s, c), rest[size:]
	}
	if len(rest) == len(r.partial) {
		r.setMalformedError()
	}
	r.partial = rest
	return s
}

// appendBase64 is appendUnescaped for the complete groups of base64 in the window.
func (r *Reader) appendBase64(s []byte) []byte {
	end := simd.IndexEscape(r.partial) &^ 3
	s, err := simd.AppendDecodedBase64(s, r.partial[:end])
	r.partial = r.partial[end:]
	if end == 0 || err != nil {
		r.setMalformedError()
	}
	return s
}
