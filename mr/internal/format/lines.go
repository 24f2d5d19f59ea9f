// Package format divides bytes into blocks of whole records. A record is a line that
// ends in LF.
//
// A [BlockReader] divides a stream. [FindFirstLine] and [RangeReader] select the lines
// that start in a byte range, so that the tasks that share a file read each line once.
package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"mapreduce/mr/internal/offheap"
)

const (
	// BlockSize is the size of a read. A block fits in a core's cache from the read to the map.
	BlockSize = 256 << 10
	// MaxLineSize is the length in bytes of the longest line, without its LF.
	MaxLineSize = 64 << 20

	maxBufferSize   = MaxLineSize + BlockSize + 1
	maxWordLineSize = 2 * BlockSize
)

// ErrCRLineEnds rejects a file that would otherwise be read as one long line.
var ErrCRLineEnds = errors.New(`its lines end in CR alone, the first after more than 256 KiB: add -decoder "tr '\r' '\n'"`)

// A LineTooLongError reports a line of more than [MaxLineSize] bytes.
type LineTooLongError struct {
	Offset int64 // of the start of the line
}

func (e *LineTooLongError) Error() string {
	return fmt.Sprintf("the line at byte %d is longer than %d MiB, expected text with LF or CRLF line ends", e.Offset, MaxLineSize>>20)
}

// NewBuffer returns a buffer for [BlockReader.ForEachBlock]. It has capacity for a read,
// the partial line of the previous read, and an added LF.
func NewBuffer() []byte { return make([]byte, BlockSize+32<<10) }

// A BlockReader divides a stream into blocks of whole lines. Only Source is required.
type BlockReader struct {
	Source io.Reader
	Offset int64 // of the first byte of Source; block offsets count from it

	// WrapError is applied to every error except those of the callback.
	WrapError func(error) error

	IsStreaming      bool // pass lines on after each read, without filling the block
	RejectCRLineEnds bool // return ErrCRLineEnds if Source has a CR within its only line, and no LF
	AllowLongLines   bool // do not enforce MaxLineSize
	// IsWordRune, if set, lets a line have any length. A line of more than maxWordLineSize
	// bytes is passed on in fragments, each a block that ends in a rune that is not in a word
	// and an added LF. The offsets do not count that LF.
	IsWordRune func(rune) bool
	// UseOffHeap holds a long line outside the heap, where only its own pages are resident
	// and it leaves no garbage. Using a block after the callback may then crash the process.
	// It must not be combined with AllowLongLines.
	UseOffHeap bool
}

// ForEachBlock calls consume with each block and its offset. Every block ends in LF, which
// is added to a last line without one, and consume may modify it until it returns. The
// blocks are in buffer, which must be longer than [BlockSize], unless a line exceeds it.
func (r BlockReader) ForEachBlock(buffer []byte, consume func(block []byte, offset int64) error) error {
	allocation := buffer
	buffer = AlignRead(allocation, nil)
	partialSize := 0 // buffer[:partialSize] is the start of a line, and has no LF
	for {
		if r.IsWordRune != nil && partialSize > maxWordLineSize {
			if end := findWordBoundary(buffer[:partialSize], r.IsWordRune); end > 0 {
				next := buffer[end]
				buffer[end] = '\n'
				if err := consume(buffer[:end+1:end+1], r.Offset); err != nil {
					return err
				}
				buffer[end] = next
				r.Offset, r.RejectCRLineEnds = r.Offset+int64(end), false
				buffer, partialSize = AlignRead(allocation, buffer[end:partialSize]), partialSize-end
			}
		}
		if partialSize+BlockSize >= len(buffer) {
			partialLine := buffer[:partialSize]
			switch {
			case partialSize+BlockSize < len(allocation):
			case r.UseOffHeap: // at most once
				allocation = offheap.Alloc[byte](maxBufferSize)
				defer offheap.Free(allocation)
			case r.AllowLongLines:
				allocation = make([]byte, 2*len(allocation))
			default:
				allocation = make([]byte, min(4*len(allocation), maxBufferSize))
			}
			buffer = AlignRead(allocation, partialLine)
		}
		size, err := r.fillBuffer(buffer[partialSize : partialSize+BlockSize])
		if _, isRetryable := errors.AsType[*fs.PathError](err); isRetryable {
			return r.wrapError(err) // before consume sees a block that a retry would not repeat
		}
		size += partialSize
		if !r.AllowLongLines && size > MaxLineSize && bytes.IndexByte(buffer[partialSize:MaxLineSize+1], '\n') < 0 {
			return r.wrapError(&LineTooLongError{r.Offset})
		}
		if err == io.EOF && size > 0 && buffer[size-1] != '\n' {
			if r.RejectCRLineEnds && bytes.IndexByte(buffer[:size], '\n') < 0 && bytes.IndexByte(buffer[:size-1], '\r') >= 0 {
				return r.wrapError(ErrCRLineEnds)
			}
			buffer[size] = '\n'
			size++
		}
		if index := bytes.LastIndexByte(buffer[partialSize:size], '\n'); index >= 0 {
			end := partialSize + index + 1
			if err := consume(buffer[:end:end], r.Offset); err != nil {
				return err
			}
			r.Offset, r.RejectCRLineEnds = r.Offset+int64(end), false
			buffer, size = AlignRead(allocation, buffer[end:size]), size-end
		}
		partialSize = size
		if err == io.EOF || err == ErrIncompleteLine {
			return nil
		}
		if err != nil {
			return r.wrapError(err)
		}
	}
}

// AlignRead moves partial, the unused end of the previous read, towards the start of allocation,
// and returns the suffix of allocation that starts with it. If there is capacity, partial ends
// at a page boundary. The kernel's copy is five times slower on AMD processors if, within their
// pages, its destination is 1 to 31 bytes after its source.
func AlignRead(allocation, partial []byte) []byte {
	const readOffset = 16 << 10
	if len(partial) <= readOffset && readOffset+BlockSize < len(allocation) {
		allocation = allocation[readOffset-len(partial):]
	}
	copy(allocation, partial)
	return allocation
}

// findWordBoundary returns the end of the last complete rune of line that is not in a word and
// is followed by another byte, or 0. It searches only about the bytes of the last read.
func findWordBoundary(line []byte, isWordRune func(rune) bool) int {
	end := len(line) - 1
	for end > len(line)-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	if !utf8.RuneStart(line[end]) {
		end = len(line) - 1 // the last byte is in no valid rune
	}
	for end > max(len(line)-2*BlockSize, 0) {
		r, size := utf8.DecodeLastRune(line[:end])
		if !isWordRune(r) {
			return end
		}
		end -= size
	}
	return 0
}

// A LineCounter numbers the lines in the blocks of a [BlockReader].
type LineCounter struct {
	LineCount int64
	end       int64 // of the last block, with any added LF
}

// AddBlock counts the lines of block, and returns the number of its first line. The
// fragments of a line count once.
func (c *LineCounter) AddBlock(block []byte, offset int64) (firstLine int64) {
	if offset < c.end {
		c.LineCount--
	}
	firstLine = c.LineCount + 1
	c.LineCount, c.end = c.LineCount+int64(bytes.Count(block, []byte{'\n'})), offset+int64(len(block))
	return firstLine
}

// fillBuffer differs from io.ReadFull in returning io.EOF after a partial read, since
// decoders use io.ErrUnexpectedEOF for truncated data.
func (r *BlockReader) fillBuffer(buffer []byte) (size int, err error) {
	for size < len(buffer) && err == nil && !(r.IsStreaming && size > 0) {
		var byteCount int
		byteCount, err = r.Source.Read(buffer[size:])
		size += byteCount
	}
	return size, err
}

func (r *BlockReader) wrapError(err error) error {
	if r.WrapError == nil {
		return err
	}
	return r.WrapError(err)
}

// ConvertCRLF replaces each CRLF in block by LF, in place, and returns the shortened block.
func ConvertCRLF(block []byte) []byte {
	if bytes.IndexByte(block, '\r') < 0 {
		return block
	}
	converted := block[:0]
	for line := range bytes.Lines(block) {
		if text, ok := bytes.CutSuffix(line, []byte("\r\n")); ok {
			converted = append(append(converted, text...), '\n')
		} else {
			converted = append(converted, line...)
		}
	}
	return converted
}
