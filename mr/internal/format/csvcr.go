package format

import (
	"bytes"
	"io"
	"slices"
)

// A quoteTracker follows the quoted cells of CSV whose delimiter is not yet known.
type quoteTracker struct{ isQuoted, isInCell bool }

// advance consumes c, and reports whether it is outside quotes.
func (q *quoteTracker) advance(c byte) (isUnquoted bool) {
	switch {
	case q.isQuoted:
		q.isQuoted = c != '"' // a doubled quote closes the cell and opens it again
	case c == '"':
		q.isQuoted = !q.isInCell
	case c != ' ':
		q.isInCell = c != ',' && c != ';' && c != '\t' && c != '|' && c != '\r' && c != '\n'
	}
	return !q.isQuoted
}

// A rowEndDetector examines the line ends outside quotes at the start of a text.
type rowEndDetector struct {
	quotes                  quoteTracker
	isAfterCR, hasCR, hasLF bool
}

func (d *rowEndDetector) addText(text []byte) {
	for i := 0; i < len(text) && !d.hasLF; i++ {
		isUnquoted := d.quotes.advance(text[i])
		d.hasCR = d.hasCR || d.isAfterCR
		d.isAfterCR, d.hasLF = isUnquoted && text[i] == '\r', isUnquoted && text[i] == '\n'
	}
}

// HasCRRowEnds is [HasCRLineEnds] for CSV, in which quoted CRs and LFs are data.
func HasCRRowEnds(head []byte) bool {
	if bytes.IndexByte(head, '\r') < 0 {
		return false
	}
	var detector rowEndDetector
	detector.addText(head)
	return detector.hasCR && !detector.hasLF
}

// NewRowLFReader is [NewLFReader] for rows: in CSV it changes no byte within quotes.
func NewRowLFReader(text io.Reader) io.Reader { return &rowLFReader{text: text} }

type rowLFReader struct {
	text                io.Reader
	quotes              quoteTracker
	isDecided, converts bool
}

func (r *rowLFReader) Read(buffer []byte) (int, error) {
	if !r.isDecided {
		r.readHead()
	}
	byteCount, err := r.text.Read(buffer)
	if r.converts {
		for i, c := range buffer[:byteCount] {
			if r.quotes.advance(c) && c == '\r' {
				buffer[i] = '\n'
			}
		}
	}
	return byteCount, err
}

func (r *rowLFReader) readHead() {
	var detector rowEndDetector
	head := &lfReader{text: r.text, isDecided: true} // replays what is read here
	isJSON := false
	for !isJSON && !detector.hasLF && head.err == nil && len(head.head) < LineEndWindow {
		size := len(head.head)
		buffer := slices.Grow(head.head, 512)
		var byteCount int
		byteCount, head.err = r.text.Read(buffer[size:min(cap(buffer), LineEndWindow)])
		head.head = buffer[:size+byteCount]
		detector.addText(head.head[size:])
		isJSON = bytes.HasPrefix(head.head, []byte("{")) || bytes.HasPrefix(head.head, []byte("[{"))
	}
	r.text, r.isDecided, r.converts = head, true, !isJSON && detector.hasCR && !detector.hasLF
	if isJSON {
		r.text = NewLFReader(head)
	}
}
