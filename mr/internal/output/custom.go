package output

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"mapreduce/mr/internal/ranking"
)

// ErrColumnsDiffer means that results which must share one header have different columns.
var ErrColumnsDiffer = errors.New("the app's results have different columns, expected the same keys in the same order in every dict")

// A Concatenator joins result files, and keeps only the header of the first.
type Concatenator struct {
	Destination io.Writer
	// ComparesHeaders makes a header that differs from the first an error.
	ComparesHeaders bool

	firstHeader []byte
}

// StartFile returns the writer for the next file, whose first headerSize bytes are its header.
func (c *Concatenator) StartFile(headerSize int) io.Writer {
	var header []byte
	return WriterFunc(func(data []byte) (int, error) {
		size := min(len(data), headerSize-len(header))
		header = append(header, data[:size]...)
		switch {
		case size == 0 || len(header) < headerSize:
		case c.firstHeader == nil:
			c.firstHeader = header
			if _, err := c.Destination.Write(header); err != nil {
				return 0, err
			}
		case c.ComparesHeaders && !bytes.Equal(header, c.firstHeader):
			return 0, fmt.Errorf("%w: the stored headers are %.500q and %.500q", ErrColumnsDiffer, c.firstHeader, header)
		}
		byteCount, err := c.Destination.Write(data[size:])
		return size + byteCount, err
	})
}

// A ResultEncoder formats the pairs that a program prints in an encoding of its own. The columns
// may depend on those pairs.
type ResultEncoder interface {
	// AppendResult appends a line or, with an error, nothing.
	AppendResult(dst, key, value []byte) ([]byte, error)
	// GetHeader returns the header of the lines so far. It does not change after the first.
	GetHeader() []byte
	// GetScore returns the number by which -top ranks a result.
	GetScore(key, value []byte) ranking.Score
}

func (p *Printer) emitCustomRow(key, value []byte) {
	e := p.rows
	if e.top == nil {
		p.finishRow(e.custom.AppendResult(p.buf, key, value))
	} else if score := e.custom.GetScore(key, value); !e.top.ExcludesScore(score) {
		payload, err := e.custom.AppendResult(e.startPayload(), key, value)
		e.addCandidate(ranking.Entry{Score: score, Key: key, Value: value, Payload: payload}, err)
	}
}
