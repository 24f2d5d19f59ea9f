package kvfile

import (
	"bytes"
	"fmt"
	"io"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/simd"
)

// A Segment locates the output of a [Writer]: a whole file, or a part of one.
type Segment struct {
	Path   string
	Offset int64
	Info
	InitialCRC uint32 // which Info.CRC continues; see [Segment.Narrow]
	// Sampler, if not nil, marks the segment as input of the task. Its reads then count as
	// the tracker's bytes read.
	Sampler *Sampler
}

// A Source is the environment in which files are read.
type Source struct {
	Disk disk.Disk
	// Tracker records each read. Its cancellation ends the reading.
	Tracker *progress.Tracker
	// Allocate returns heap memory for a string longer than [MaxBuffered].
	Allocate func(size int) []byte
}

// A Reader reads the pairs of a segment. It has the file open only while it
// fills its buffer, so any number can be in use at once.
//
// The checksum is known only at the end, so nothing that was read may be
// trusted until NextBatch has returned no pair and Err nil.
type Reader struct {
	segment Segment
	source  Source
	readSum Sum
	err     error

	buf     []byte
	marks   simd.EscapeMarks // of text
	text    []byte           // the start of buf, up to its last LF
	offset  int              // of the unread part of text
	partial []byte           // the rest of buf

	batch      []Pair
	key        []byte // of the current line
	inLine     bool   // the next pair is not the first of its line
	inLongLine bool   // the current line does not fit in buf, and text has been read

	keyScratch, valueScratch []byte // for strings that need decoding
}

// NewReader returns a reader of s. It is fastest if buf holds s.LongestLine. It allocates
// about a quarter of the size of buf.
func NewReader(s Segment, buf []byte, source Source) *Reader {
	const bytesPerPair, minBatchLength, maxBatchLength = 512, 8, 128
	if len(buf) < minWindow {
		buf = make([]byte, minWindow)
	}
	buf = buf[:min(len(buf), MaxBuffered)]
	return &Reader{
		segment: s, source: source, readSum: Sum{CRC: s.InitialCRC}, buf: buf, marks: simd.NewEscapeMarks(len(buf)),
		batch: make([]Pair, min(max(len(buf)/bytesPerPair, minBatchLength), maxBatchLength)),
	}
}

// NextBatch returns the next pairs, or none at the end. The first pair of each line has
// IsFirst. The slice is valid until the next call, and its strings until a call for which
// [Reader.HasBufferedPairs] was false.
func (r *Reader) NextBatch() []Pair {
	switch {
	case r.err != nil:
	case r.HasBufferedPairs() || !r.inLongLine && r.fillLines():
		return r.parsePairs()
	case r.inLongLine:
		return r.readLongLinePair()
	}
	r.key, r.batch[0] = nil, Pair{} // they may be long
	return nil
}

// HasBufferedPairs reports whether the next batch needs no read.
func (r *Reader) HasBufferedPairs() bool { return r.offset < len(r.text) }

// Err returns what ended the reader early. It is [ErrCorrupt] if the segment
// differs from what was written.
func (r *Reader) Err() error { return r.err }

// parsePairs parses a batch from r.text. That ends in an LF, which no token skips
// except the end of a line, so no index is out of range.
func (r *Reader) parsePairs() []Pair {
	text, marks, offset, key, inLine := r.text, r.marks, r.offset, r.key, r.inLine
	batch, count := r.batch, 0
	for ; count < len(batch) && offset < len(text); count++ {
		pair := &batch[count]
		if pair.IsFirst = !inLine; !inLine {
			if text[offset] != '[' {
				return r.setMalformedError()
			}
			if end := findPlainStringEnd(text, marks, offset+1); end > 0 {
				key, offset = text[offset+2:end], end+1
			} else {
				key, offset = r.decodeInPlace(offset + 1)
			}
			if text[offset] != ',' {
				return r.setMalformedError()
			}
		}
		var value []byte
		if offset+4 < len(text) && text[offset+1] == '"' && isDigit(text[offset+2]) && text[offset+3] == '"' { // as in a word count
			value, offset = text[offset+2:offset+3], offset+4
		} else if end := findPlainStringEnd(text, marks, offset+1); end > 0 {
			value, offset = text[offset+2:end], end+1
		} else {
			value, offset = r.decodeInPlace(offset + 1)
		}
		if inLine = text[offset] == ','; !inLine {
			if text[offset] != ']' || text[offset+1] != '\n' {
				return r.setMalformedError()
			}
			offset += 2
		}
		pair.Key, pair.Value = key, value
	}
	r.offset, r.key, r.inLine = offset, key, inLine
	return batch[:count]
}

// findPlainStringEnd returns the offset of the closing quote of the string at text[start], or 0
// if that needs decoding.
func findPlainStringEnd(text []byte, marks simd.EscapeMarks, start int) int {
	if text[start] == '"' {
		if end := marks.FindNext(start + 1); text[end] == '"' {
			return end
		}
	}
	return 0
}

// decodeInPlace overwrites the string at r.text[start] with its value, and returns that and the
// offset after the string. For a malformed string, that is the offset of an LF.
func (r *Reader) decodeInPlace(start int) (s []byte, end int) {
	text := r.text
	if text[start] == '"' { // one escape, such as the tab between two columns, needs no scratch
		if escape := r.marks.FindNext(start + 1); text[escape] == '\\' {
			if c, size := decodeEscape(text[escape:]); size > 0 {
				if end = r.marks.FindNext(escape + size); text[end] == '"' {
					s = text[start+size : end]
					s[copy(s, text[start+1:escape])] = c
					return s, end + 1
				}
			}
		}
	}
	s, rest, ok := parseString(text[start:], &r.valueScratch)
	if !ok {
		return nil, len(text) - 1
	}
	return text[start:][:copy(text[start:], s)], len(text) - len(rest)
}

// fillLines reads more lines, and reports whether the buffer holds a whole one.
func (r *Reader) fillLines() bool {
	if r.readSum.Bytes == r.segment.Bytes && len(r.partial) == 0 {
		r.err = r.segment.checkEqual(r.readSum, r.segment.Path)
		return false
	}
	if r.refillBuffer(); r.err != nil {
		return false
	}
	end := findLinesEnd(r.partial)
	r.text, r.offset, r.partial, r.inLongLine = r.partial[:end], 0, r.partial[end:], end == 0
	r.marks.MarkText(r.text)
	if sampler := r.segment.Sampler; sampler != nil {
		sampler.sampleLines(r.text)
	}
	return end > 0
}

// findLinesEnd returns the offset after the last LF of text, or 0. Only the forward search of
// package bytes is vectorized, so that excludes most of a long line.
func findLinesEnd(text []byte) int {
	const stepSize = 512
	for len(text) > stepSize && bytes.IndexByte(text[len(text)-stepSize:], '\n') < 0 {
		text = text[:len(text)-stepSize]
	}
	return bytes.LastIndexByte(text, '\n') + 1
}

// refillBuffer moves r.partial to the start of the buffer, and extends it.
func (r *Reader) refillBuffer() {
	kept := copy(r.buf, r.partial)
	r.partial = r.buf[:min(int64(len(r.buf)), int64(kept)+r.segment.Bytes-r.readSum.Bytes)]
	r.err = r.readInto(r.partial[kept:])
}

func (r *Reader) readInto(p []byte) error {
	if err := r.source.Tracker.Tick(); err != nil {
		return err
	}
	defer r.source.Tracker.BeginActivity(progress.Reading).EndActivity()
	f, err := openFile(r.source.Disk, r.segment.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := f.ReadAt(p, r.segment.Offset+r.readSum.Bytes)
	r.readSum.Write(p[:n])
	if r.segment.Sampler != nil {
		r.source.Tracker.AddBytesRead(n)
	}
	if err == io.EOF {
		return r.segment.checkEqual(r.readSum, r.segment.Path)
	}
	return err
}

// setMalformedError records that the file is not in the format, unless a read has
// failed, and returns no pair.
func (r *Reader) setMalformedError() []Pair {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %w: a line is malformed", r.segment.Path, ErrCorrupt)
	}
	return nil
}
