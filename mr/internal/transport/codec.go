package transport

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
)

// A codec is net/rpc's usual encoding, gob, with a limit on each message.
// Only authenticated connections get one, and below the limit gob allocates a
// message in chunks, as its bytes arrive.
type codec struct {
	io.Closer
	reader  *bufio.Reader // decoder consumes exactly one message at a time
	decoder *gob.Decoder
	encoder *gob.Encoder
	writer  *bufio.Writer
}

func newCodec(conn io.ReadWriteCloser, maxReadBytes, maxWriteBytes uint64) *codec {
	reader, writer := bufio.NewReader(conn), bufio.NewWriter(conn)
	return &codec{
		Closer:  conn,
		decoder: gob.NewDecoder(&boundedReader{r: reader, limit: maxReadBytes}),
		encoder: gob.NewEncoder(boundedWriter{writer, maxWriteBytes}),
		writer:  writer,
		reader:  reader,
	}
}

// sendMessage writes a request or a reply. A partial message would corrupt the stream, so
// an error closes the connection.
func (c *codec) sendMessage(header, body any) error {
	err := c.encodeMessage(header, body)
	if err == nil {
		err = c.writer.Flush()
	}
	if err != nil {
		c.Close()
	}
	return err
}

func (c *codec) encodeMessage(header, body any) error {
	if err := c.encoder.Encode(header); err != nil {
		return err
	}
	return c.encoder.Encode(body)
}

// errMessageTooLarge marks the errors of checkSize.
var errMessageTooLarge = errors.New("message too large")

func checkSize(size, limit uint64) error {
	if size > limit {
		return fmt.Errorf("%w: %d bytes, the limit is %d MiB", errMessageTooLarge, size, limit>>20)
	}
	return nil
}

// A boundedWriter rejects a message above limit, which the peer would answer by closing
// the connection. A gob encoder writes each message in one call.
type boundedWriter struct {
	w     io.Writer
	limit uint64
}

func (b boundedWriter) Write(message []byte) (int, error) {
	if err := checkSize(uint64(len(message)), b.limit); err != nil {
		return 0, err
	}
	return b.w.Write(message)
}

// A boundedReader forwards a gob stream, but fails permanently before the first byte of a
// message above limit, so that the decoder allocates nothing for it.
type boundedReader struct {
	r              *bufio.Reader
	limit          uint64
	remainingBytes uint64 // of the current message, with its length
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.remainingBytes == 0 {
		size, width, err := b.peekLength()
		if err == nil {
			err = checkSize(size, b.limit)
		}
		if err != nil {
			return 0, err
		}
		b.remainingBytes = uint64(width) + size
	}
	n, err := b.r.Read(p[:min(uint64(len(p)), b.remainingBytes)])
	b.remainingBytes -= uint64(n)
	return n, err
}

// peekLength decodes the length that begins a message: one byte below 128, or
// else a negated count of the big-endian bytes that follow.
func (b *boundedReader) peekLength() (size uint64, width int, err error) {
	head, err := b.r.Peek(1)
	if err != nil {
		return 0, 0, err
	}
	if head[0] < 128 {
		return uint64(head[0]), 1, nil
	}
	count := int(-head[0])
	if count > 8 {
		return 0, 0, fmt.Errorf("invalid message length: the first byte is %#x", head[0])
	}
	if head, err = b.r.Peek(1 + count); err != nil {
		return 0, 0, err
	}
	for _, c := range head[1:] {
		size = size<<8 | uint64(c)
	}
	return size, len(head), nil
}
