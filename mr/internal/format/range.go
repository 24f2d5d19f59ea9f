package format

import (
	"bytes"
	"errors"
	"io"
)

// ErrIncompleteLine replaces io.EOF in a [RangeReader] if the file has grown and the last
// line of the range has no LF yet. The bytes of that line are not a record.
var ErrIncompleteLine = errors.New("the last line is still being written")

// ProbeSize is the size of the first read in a search for a line end. Most lines end
// within it, so reading a range costs little more than its own bytes.
const ProbeSize = 4 << 10

// A RangeReader reads from Offset, the start of a line, to End, and then to the end of the
// current line. It reads past End only on reaching it, so it sees data appended until then.
type RangeReader struct {
	Source      io.ReaderAt // must not return io.EOF before PlannedSize
	Offset, End int64
	PlannedSize int64 // the size of Source when the range was planned
	// HasMultilineRecords means that an LF may not end a record, so that any growth of
	// Source gives ErrIncompleteLine.
	HasMultilineRecords bool

	isInLine bool // the last byte read was not LF
}

// Read implements io.Reader.
func (r *RangeReader) Read(buffer []byte) (byteCount int, err error) {
	switch {
	case r.Offset < r.End:
		byteCount, err = r.Source.ReadAt(buffer[:min(int64(len(buffer)), r.End-r.Offset)], r.Offset)
		if r.Offset+int64(byteCount) == r.End {
			err = nil // a ReaderAt may return io.EOF with the last bytes
		}
	case !r.isInLine:
		if r.HasMultilineRecords {
			if addedCount, _ := r.Source.ReadAt(make([]byte, 1), r.PlannedSize); addedCount > 0 {
				return 0, ErrIncompleteLine
			}
		}
		return 0, io.EOF
	default:
		byteCount, err = r.Source.ReadAt(buffer[:min(int64(len(buffer)), ProbeSize+r.Offset-r.End)], r.Offset)
		if index := bytes.IndexByte(buffer[:byteCount], '\n'); index >= 0 {
			byteCount, err = index+1, nil
		} else if err == io.EOF && r.Offset+int64(byteCount) > r.PlannedSize {
			err = ErrIncompleteLine
		}
	}
	if byteCount > 0 {
		r.Offset, r.isInLine = r.Offset+int64(byteCount), buffer[byteCount-1] != '\n'
	}
	return byteCount, err
}

// FindFirstLine returns the offset of the first line of source that starts in [start, end),
// or end if none does. start must be positive. It never reads past end, so a line that spans
// many ranges is searched once in total. It writes the bytes that determine the result,
// from start-1 on, to hasher, which must not fail.
func FindFirstLine(source io.ReaderAt, start, end int64, buffer []byte, hasher io.Writer) (int64, error) {
	for offset := start - 1; offset < end-1; {
		chunk := buffer[:min(int64(len(buffer)), end-1-offset, ProbeSize+offset-start)]
		if _, err := source.ReadAt(chunk, offset); err != nil {
			return 0, err
		}
		if index := bytes.IndexByte(chunk, '\n'); index >= 0 {
			hasher.Write(chunk[:index+1])
			return offset + int64(index) + 1, nil
		}
		hasher.Write(chunk)
		offset += int64(len(chunk))
	}
	return end, nil
}
