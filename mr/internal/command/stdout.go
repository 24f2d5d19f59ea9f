package command

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"mapreduce/mr/internal/format"
)

// blockBuffers have capacity for a read and a partial line of format.BlockSize bytes.
var blockBuffers = sync.Pool{New: func() any { return new([2 * format.BlockSize]byte) }}

// SplitKeyValue splits a printed line, given without its LF, at the first tab. With no tab
// the line is the key. A final CR belongs to the line end and is dropped.
func SplitKeyValue(line []byte) (key, value []byte) {
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	if tab := bytes.IndexByte(line, '\t'); tab >= 0 {
		return line[:tab], line[tab+1:]
	}
	return line, nil
}

// readStdout calls consume with all of stdout, in blocks of whole lines.
func (c *Command) readStdout(stdout io.Reader, consume func(block []byte) error) error {
	buffer := blockBuffers.Get().(*[2 * format.BlockSize]byte)
	defer blockBuffers.Put(buffer)
	reader := format.BlockReader{Source: stdout, IsStreaming: true, UseOffHeap: true, WrapError: func(err error) error {
		return fmt.Errorf("reading the output of the %v `%s`: %w", c.Role, c.Line, err)
	}}
	return reader.ForEachBlock(buffer[:], func(block []byte, _ int64) error { return consume(block) })
}
