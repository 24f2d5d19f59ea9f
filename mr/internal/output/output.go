// Package output encodes results: as lines of text or rows of an output format, compressed,
// or as candidates for -top.
package output

import (
	"io"
	"slices"
	"strconv"

	"mapreduce/mr/internal/offheap"
)

// BlockSize is how many bytes a [Printer] buffers before it writes.
const BlockSize = 256 << 10

// A Printer is an [apptask.Sink] that writes a line for each pair. After its first
// error it drops them.
type Printer struct {
	w   io.Writer
	buf []byte
	err error

	digits [20]byte // for EmitInt; a local variable would escape

	style LineStyle
	rows  *rowEncoder // nil for pairs that are printed as text
}

// A LineStyle says how a pair is printed: the key, the separator, the value.
type LineStyle struct {
	separator      byte
	alwaysSeparate bool // print the separator even before an empty value
}

var (
	// RecordStyle separates with a space, unless the value is empty.
	RecordStyle = LineStyle{separator: ' '}
	// ClassicStyle always separates with a space, as the MIT lab does.
	ClassicStyle = LineStyle{separator: ' ', alwaysSeparate: true}
	// CommandStyle separates with a tab, unless the value is empty.
	CommandStyle = LineStyle{separator: '\t'}
	// StreamingStyle always separates with a tab, as a Hadoop Streaming reducer expects.
	StreamingStyle = LineStyle{separator: '\t', alwaysSeparate: true}
)

// NewPrinter returns a printer that writes to w. It buffers lines in buf, which is
// empty and may be nil.
func NewPrinter(w io.Writer, buf []byte, style LineStyle) *Printer {
	return &Printer{w: w, buf: buf, style: style}
}

// Emit implements [apptask.Sink].
func (p *Printer) Emit(key, value []byte) {
	if p.rows != nil {
		p.emitRow(key, value, p.rows.HasIntegerValues, nil)
		return
	}
	if len(key)+len(value) > BlockSize {
		p.emitLongPair(key, value)
		return
	}
	if p.buf = p.style.appendLine(p.buf, key, value); len(p.buf) >= BlockSize {
		p.Flush()
	}
}

func (s LineStyle) appendLine(dst, key, value []byte) []byte {
	dst = offheap.Append(dst, key)
	if len(value) > 0 || s.alwaysSeparate {
		dst = offheap.Append(append(dst, s.separator), value)
	}
	return append(dst, '\n')
}

// emitLongPair is Emit without a copy of the whole pair.
func (p *Printer) emitLongPair(key, value []byte) {
	p.writeChunks(key)
	if len(value) > 0 || p.style.alwaysSeparate {
		p.buf = append(p.buf, p.style.separator)
		p.writeChunks(value)
	}
	p.buf = append(p.buf, '\n')
}

// EmitInt implements [apptask.Sink].
func (p *Printer) EmitInt(key []byte, n int64) {
	if value := strconv.AppendInt(p.digits[:0], n, 10); p.rows != nil {
		p.emitRow(key, value, true, nil)
	} else {
		p.Emit(key, value)
	}
}

// WriteLines prints whole lines: unchanged as text, and otherwise as pairs.
func (p *Printer) WriteLines(block []byte) error {
	if p.rows != nil {
		p.emitLines(block)
	} else {
		p.writeChunks(block)
	}
	return p.err
}

func (p *Printer) writeChunks(text []byte) {
	for chunk := range slices.Chunk(text, BlockSize) {
		if p.buf = append(p.buf, chunk...); len(p.buf) >= BlockSize {
			p.Flush()
		}
	}
}

// Flush writes the buffered lines.
func (p *Printer) Flush() error {
	if p.err == nil && len(p.buf) > 0 {
		_, p.err = p.w.Write(p.buf)
	}
	p.buf = p.buf[:0]
	return p.err
}

// Err returns the first error of a write.
func (p *Printer) Err() error { return p.err }
