package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// LineEndWindow is the length of the prefix of a text that determines its line ends.
const LineEndWindow = 256 << 10

// ErrMixedLineEnds rejects text in which it is ambiguous whether a CR ends a line.
var ErrMixedLineEnds = errors.New(`its first 256 KiB have CRs and no LF, but an LF follows: add -decoder "tr '\r' '\n'" if a CR ends a line, or -decoder "tr -d '\r'" if not`)

// HasCRLineEnds reports whether the lines of a text end in CR alone. head is its first
// [LineEndWindow] bytes, or any shorter prefix that is all of it or has an LF.
func HasCRLineEnds(head []byte) bool {
	return len(head) > 0 && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:len(head)-1], '\r') >= 0
}

// NewLFReader returns text with LF in place of each CR if it [HasCRLineEnds], and otherwise
// unchanged. It waits for no byte after the first LF.
func NewLFReader(text io.Reader) io.Reader { return &lfReader{text: text} }

type lfReader struct {
	text                io.Reader
	head                []byte // read from text, and not yet returned
	err                 error  // of text
	isDecided, converts bool
}

func (r *lfReader) Read(buffer []byte) (byteCount int, err error) {
	if !r.isDecided {
		r.readHead()
	}
	switch {
	case len(r.head) > 0:
		byteCount = copy(buffer, r.head)
		r.head = r.head[byteCount:]
	case r.err != nil:
		return 0, r.err
	default:
		byteCount, err = r.text.Read(buffer)
	}
	if r.converts {
		for i, c := range buffer[:byteCount] {
			if c == '\r' {
				buffer[i] = '\n'
			} else if c == '\n' {
				r.err = ErrMixedLineEnds
				return i, r.err
			}
		}
	}
	return byteCount, err
}

func (r *lfReader) readHead() {
	for hasLF := false; !hasLF && r.err == nil && len(r.head) < LineEndWindow; {
		r.head = slices.Grow(r.head, 512)
		unused := r.head[len(r.head):min(cap(r.head), LineEndWindow)]
		var byteCount int
		byteCount, r.err = r.text.Read(unused)
		r.head, hasLF = r.head[:len(r.head)+byteCount], bytes.IndexByte(unused[:byteCount], '\n') >= 0
	}
	r.isDecided, r.converts = true, HasCRLineEnds(r.head)
}
