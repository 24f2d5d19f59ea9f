package hadoop

import (
	"bytes"
	"iter"
	"strconv"
)

// A Splitter divides a line into key and value. The zero Splitter makes the line the key.
type Splitter struct {
	Separator  []byte
	FieldCount int // of the key
}

// SplitLine splits line at the FieldCount-th separator. A line with fewer is all key.
func (s *Splitter) SplitLine(line []byte) (key, value []byte) {
	if s.FieldCount == 0 {
		return line, nil
	}
	valueStart := 0
	for range s.FieldCount {
		index := bytes.Index(line[valueStart:], s.Separator)
		if index < 0 {
			return line, nil
		}
		valueStart += index + len(s.Separator)
	}
	return line[:valueStart-len(s.Separator)], line[valueStart:]
}

// A Joiner makes a line of a pair. The separator precedes even an empty value.
type Joiner struct {
	Separator            string
	OmitsKey, OmitsValue bool
}

// AppendLine appends the line of a pair, with its LF, to text.
func (j *Joiner) AppendLine(text, key, value []byte) []byte {
	switch {
	case j.OmitsKey:
		text = append(text, value...)
	case j.OmitsValue:
		text = append(text, key...)
	default:
		text = append(append(append(text, key...), j.Separator...), value...)
	}
	return append(text, '\n')
}

// IterateLines yields each line of block, which ends in LF, with its offset. As in Hadoop,
// a line ends at LF, CRLF or CR alone.
func IterateLines(block []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		hasCR := bytes.IndexByte(block, '\r') >= 0
		for start := 0; start < len(block); {
			var end int
			if hasCR {
				end = start + bytes.IndexAny(block[start:], "\r\n")
			} else {
				end = start + bytes.IndexByte(block[start:], '\n')
			}
			if !yield(start, block[start:end]) {
				return
			}
			if start = end + 1; block[end] == '\r' && block[start] == '\n' {
				start++
			}
		}
	}
}

// An Input is an input format. The zero Input is TextInputFormat: the key of a line is
// its offset in the file.
type Input struct {
	KeyValue       Splitter // of KeyValueTextInputFormat
	LinesPerMapper int      // of NLineInputFormat
}

// HasOffsetKeys reports whether the key of a line is its offset.
func (i *Input) HasOffsetKeys() bool { return i.KeyValue.FieldCount == 0 }

func (i *Input) isPlainText() bool { return i.HasOffsetKeys() && i.LinesPerMapper == 0 }

// IteratePairs yields the pair of each line of block, which starts at blockOffset in its file.
func (i *Input) IteratePairs(block []byte, blockOffset int64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key, value []byte
		for offset, line := range IterateLines(block) {
			if i.HasOffsetKeys() {
				key, value = strconv.AppendInt(key[:0], blockOffset+int64(offset), 10), line
			} else {
				key, value = i.KeyValue.SplitLine(line)
			}
			if !yield(key, value) {
				return
			}
		}
	}
}
