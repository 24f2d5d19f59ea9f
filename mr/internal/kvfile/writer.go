package kvfile

import (
	"io"
	"math"
	"unicode/utf8"

	"mapreduce/mr/internal/simd"
)

const (
	// maxLineValueBytes is the size of values at which a line ends, unless its key is
	// longer: repeating the key then at most doubles the file.
	maxLineValueBytes = 8 << 10
	flushThreshold    = 256 << 10
	chunkSize         = 12 << 10 // a multiple of 3, so base64 pads only the last chunk
)

// A Writer writes one file after another, through a buffer of fixed size. The
// same keys and values always give the same bytes.
type Writer struct {
	destination io.Writer
	info        Info
	err         error

	key []byte
	// The open line starts at buf[lineStart], and its values at buf[valuesStart]. An offset
	// that has been flushed is negative.
	buf                    []byte
	lineStart, valuesStart int
	summedCount            int // of the bytes of buf, those that info has

	checkpoints []Checkpoint
	// A key that starts at buf[summedCount+nextCheckpoint] or later is a checkpoint.
	maxCheckpoints, checkpointInterval, nextCheckpoint int
}

// Reset starts a file.
func (w *Writer) Reset(destination io.Writer) {
	if w.buf == nil {
		w.buf = make([]byte, 0, flushThreshold+8*chunkSize) // an escape takes 6 bytes
	}
	*w = Writer{destination: destination, buf: w.buf[:0], nextCheckpoint: math.MaxInt}
}

// WriteKey starts the values of a key, which must have at least one. The key must not
// change until the last of them has been added.
func (w *Writer) WriteKey(key []byte) {
	if w.endLine(); len(w.buf)-w.summedCount >= w.nextCheckpoint {
		w.addCheckpoint(key)
	}
	w.startLine(key)
}

func (w *Writer) startLine(key []byte) {
	w.key, w.lineStart = key, len(w.buf)
	w.addString('[', key)
	w.valuesStart = len(w.buf)
}

// WriteValue adds a value to the current key.
func (w *Writer) WriteValue(value []byte) {
	if len(w.buf)-w.valuesStart >= max(maxLineValueBytes, w.valuesStart-w.lineStart) {
		w.endLine()
		w.startLine(w.key)
	}
	switch { // the values of a sort and of a word count are too short to scan
	case len(value) == 0:
		w.buf = append(w.buf, `,""`...)
	case len(value) == 1 && isDigit(value[0]):
		w.buf = append(w.buf, ',', '"', value[0], '"')
	default:
		w.addString(',', value)
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (w *Writer) endLine() {
	if len(w.buf) > w.lineStart {
		w.buf = append(w.buf, "]\n"...)
		w.info.LongestLine = max(w.info.LongestLine, len(w.buf)-w.lineStart)
	}
}

// addString adds a string after a bracket or comma.
func (w *Writer) addString(delimiter byte, s []byte) {
	if len(w.buf) >= flushThreshold {
		w.flush()
	}
	if len(s) <= chunkSize { // one pass suffices for most strings
		buf, readSize, isASCII := simd.AppendEscapedPrefix(append(w.buf, delimiter, '"'), s)
		if readSize == len(s) && (isASCII || utf8.Valid(s)) {
			w.buf = append(buf, '"')
			return
		}
	}
	if utf8.Valid(s) {
		w.buf = append(w.buf, delimiter, '"')
		w.encodeChunks(s, appendEscaped)
		w.buf = append(w.buf, '"')
	} else {
		w.buf = append(append(w.buf, delimiter), base64Open...)
		w.encodeChunks(s, simd.AppendBase64)
		w.buf = append(w.buf, base64Close...)
	}
}

// encodeChunks adds s in chunks of chunkSize, so that a long one need not fit in the buffer.
func (w *Writer) encodeChunks(s []byte, appendChunk func(buf, chunk []byte) []byte) {
	for ; len(s) > chunkSize; s = s[chunkSize:] {
		if w.buf = appendChunk(w.buf, s[:chunkSize]); len(w.buf) >= flushThreshold {
			w.flush()
		}
	}
	w.buf = appendChunk(w.buf, s)
}

// sumBuffer adds the rest of the buffer to info.
func (w *Writer) sumBuffer() {
	w.info.Write(w.buf[w.summedCount:])
	w.summedCount, w.nextCheckpoint = len(w.buf), w.nextCheckpoint-(len(w.buf)-w.summedCount)
}

func (w *Writer) flush() {
	w.sumBuffer()
	if w.summedCount = 0; w.err == nil {
		_, w.err = w.destination.Write(w.buf)
	}
	w.lineStart, w.valuesStart, w.buf = w.lineStart-len(w.buf), w.valuesStart-len(w.buf), w.buf[:0]
}

// Err returns the first error of a write. Nothing is written after one.
func (w *Writer) Err() error { return w.err }

// Finish writes the rest of the file and describes it.
func (w *Writer) Finish() (Info, error) {
	w.endLine()
	w.flush()
	w.key = nil
	return w.info, w.err
}

func appendEscaped(buf, s []byte) []byte {
	const hex = "0123456789abcdef"
	for {
		var readSize int
		if buf, readSize, _ = simd.AppendEscapedPrefix(buf, s); readSize == len(s) {
			return buf
		}
		c := s[readSize]
		buf, s = append(buf, '\\', 'u', '0', '0', hex[c>>4], hex[c&15]), s[readSize+1:]
	}
}

const base64Open, base64Close = `{"base64":"`, `"}`
