package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"slices"
	"sync"
)

// ErrProtocolMismatch means that the peer's preamble is not that of the [Protocol].
var ErrProtocolMismatch = errors.New("the peer is another program, or uses another protocol version")

// A Protocol is net/rpc for pipelined calls with bulk data. Each peer first writes
// Preamble. Each message is followed by a 32-bit length and a payload of raw bytes,
// which gob would copy twice.
type Protocol struct {
	Preamble        string // names the program and the protocol version
	MaxMessageBytes uint64
	MaxPayloadBytes uint64
	MaxPendingCalls int // per connection; the server reads no further request body
}

// A PayloadCarrier is a request or reply that has a payload outside its gob encoding.
// A client reads a reply's payload into the capacity of GetPayload's result.
type PayloadCarrier interface {
	GetPayload() []byte
	SetPayload([]byte)
}

// A Receiver has net/rpc methods, and inspects each request before its method runs.
type Receiver interface {
	// ReceiveRequest is called for one request at a time, in the order of arrival. It
	// must read all of payload. While it blocks, the connection is not read, which is
	// backpressure on the client. An error fails the call and ends the connection.
	ReceiveRequest(request any, payload *io.LimitedReader) error
}

// Serve answers calls on conn with the methods of receiver, registered as name. When
// a read fails, for example by a deadline, it still answers the pending calls. It then
// closes conn and returns. Its only error is that of the registration.
func (p Protocol) Serve(conn net.Conn, name string, receiver Receiver) error {
	defer conn.Close()
	server := rpc.NewServer()
	if err := server.RegisterName(name, receiver); err != nil {
		return err
	}
	codec := p.newPayloadCodec(conn)
	if err := codec.checkPreamble(); err == nil {
		server.ServeCodec(&pipelinedServerCodec{payloadCodec: codec, receiver: receiver, pendingCalls: make(chan struct{}, p.MaxPendingCalls)})
	} else if errors.Is(err, ErrProtocolMismatch) {
		codec.writer.Flush() // the preamble lets the client report the mismatch
	}
	return nil
}

// NewClient returns a client of the server at the other end of conn, and a channel
// that is closed when no further reply can arrive.
func (p Protocol) NewClient(conn net.Conn) (_ *rpc.Client, disconnected <-chan struct{}) {
	codec := &pipelinedClientCodec{payloadCodec: p.newPayloadCodec(conn), disconnected: make(chan struct{})}
	return rpc.NewClientWithCodec(codec), codec.disconnected
}

// A payloadCodec is a codec with the preamble and payloads of a Protocol.
type payloadCodec struct {
	*codec
	protocol    Protocol
	hasPreamble bool // the peer's has been read
}

func (p Protocol) newPayloadCodec(conn net.Conn) *payloadCodec {
	c := &payloadCodec{codec: newCodec(conn, p.MaxMessageBytes, p.MaxMessageBytes), protocol: p}
	c.writer.WriteString(p.Preamble) // flushed with the first message
	return c
}

func (c *payloadCodec) checkPreamble() error {
	if c.hasPreamble {
		return nil
	}
	actual := make([]byte, len(c.protocol.Preamble))
	if _, err := io.ReadFull(c.reader, actual); err != nil {
		return err
	}
	if c.hasPreamble = string(actual) == c.protocol.Preamble; !c.hasPreamble {
		return fmt.Errorf("%w: it sent %q, expected %q", ErrProtocolMismatch, actual, c.protocol.Preamble)
	}
	return nil
}

func (c *payloadCodec) writeMessage(header, body any) error {
	var payload []byte
	if carrier, ok := body.(PayloadCarrier); ok {
		payload = carrier.GetPayload()
	}
	if err := checkSize(uint64(len(payload)), c.protocol.MaxPayloadBytes); err != nil {
		return err
	}
	if err := c.encodeMessage(header, body); err != nil {
		return err
	}
	c.writer.Write(binary.LittleEndian.AppendUint32(c.writer.AvailableBuffer(), uint32(len(payload))))
	c.writer.Write(payload)
	return c.writer.Flush() // returns the first write error
}

// readBody decodes body, or discards it if it is nil, and returns its unread payload.
func (c *payloadCodec) readBody(body any) (*io.LimitedReader, error) {
	if err := c.decoder.Decode(body); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(c.reader, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	return &io.LimitedReader{R: c.reader, N: int64(size)}, checkSize(uint64(size), c.protocol.MaxPayloadBytes)
}

var errUnexpectedPayload = errors.New("the message has a payload, expected none")

type pipelinedServerCodec struct {
	*payloadCodec
	receiver     Receiver
	pendingCalls chan struct{} // semaphore: net/rpc writes one response per header
	readErr      error         // net/rpc would continue to read after an error in a body
}

func (c *pipelinedServerCodec) ReadRequestHeader(header *rpc.Request) error {
	if c.readErr == nil {
		if c.readErr = c.decoder.Decode(header); c.readErr == nil {
			c.pendingCalls <- struct{}{}
		}
	}
	return c.readErr
}

func (c *pipelinedServerCodec) ReadRequestBody(body any) error {
	payload, err := c.readBody(body)
	if err == nil {
		err = c.receiver.ReceiveRequest(body, payload)
	}
	if err == nil && payload.N > 0 {
		err = errUnexpectedPayload
	}
	c.readErr = err
	return err
}

func (c *pipelinedServerCodec) WriteResponse(header *rpc.Response, body any) error {
	err := c.writeMessage(header, body)
	if err != nil {
		c.Close()
	}
	<-c.pendingCalls
	return err
}

type pipelinedClientCodec struct {
	*payloadCodec
	disconnected   chan struct{}
	disconnectOnce sync.Once
	disconnectErr  error // set before disconnected is closed
}

func (c *pipelinedClientCodec) WriteRequest(header *rpc.Request, body any) error {
	err := c.writeMessage(header, body)
	if _, isNetworkError := errors.AsType[*net.OpError](err); !isNetworkError {
		return c.disconnectOnError(err)
	}
	// Reading fails too, after the replies that have arrived, and knows the cause.
	<-c.disconnected
	return c.disconnectErr
}

func (c *pipelinedClientCodec) ReadResponseHeader(header *rpc.Response) error {
	err := c.checkPreamble()
	if err == nil {
		err = c.decoder.Decode(header)
	}
	return c.disconnectOnError(err)
}

func (c *pipelinedClientCodec) ReadResponseBody(body any) error {
	payload, err := c.readBody(body)
	if carrier, ok := body.(PayloadCarrier); ok && err == nil {
		buffer := slices.Grow(carrier.GetPayload()[:0], int(payload.N))[:payload.N]
		_, err = io.ReadFull(payload, buffer)
		carrier.SetPayload(buffer)
	} else if err == nil && payload.N > 0 {
		err = errUnexpectedPayload
	}
	return c.disconnectOnError(err)
}

// disconnectOnError closes the connection if err is not nil. That interrupts a blocked
// write, for which net/rpc would wait before it fails the pending calls.
func (c *pipelinedClientCodec) disconnectOnError(err error) error {
	if err != nil {
		c.disconnectOnce.Do(func() {
			c.Close()
			c.disconnectErr = err
			close(c.disconnected)
		})
	}
	return err
}
