package transport

import (
	"context"
	"net"
	"net/rpc"
)

const (
	// maxRequestBytes holds a report with 1 GiB of skipped lines, the limit of a task.
	maxRequestBytes = 1<<30 + 64<<20
	maxReplyBytes   = 256 << 20
)

// Serve answers calls on conn with a new rpc.Server, to which register adds the receivers.
// Their ctx is canceled as soon as the connection fails or the peer sends an invalid
// message, so a handler may block on it.
//
// Serve returns when all handlers have finished and conn is closed. Its only
// error is that of register.
func Serve(conn net.Conn, register func(ctx context.Context, s *rpc.Server) error) error {
	return new(TransferMonitor).Serve(conn, register)
}

// Serve is [Serve] for the one connection that m monitors.
func (m *TransferMonitor) Serve(conn net.Conn, register func(ctx context.Context, s *rpc.Server) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	codec := serverCodec{newCodec(monitoredConn{conn, m}, maxRequestBytes, maxReplyBytes), cancel, m}
	defer codec.Close()
	server := rpc.NewServer()
	if err := register(ctx, server); err != nil {
		return err
	}
	server.ServeCodec(codec)
	return nil
}

// NewClient returns a client of the server at the other end of conn. A request
// of more than maxRequestBytes bytes, or a reply of more than maxReplyBytes, ends the connection.
func NewClient(conn net.Conn) *rpc.Client {
	return rpc.NewClientWithCodec(clientCodec{newCodec(conn, maxReplyBytes, maxRequestBytes)})
}

// Call calls a method and returns its reply. An error of the method itself is an
// [rpc.ServerError]. If ctx is canceled first, Call returns its cause; the call may then
// still run, and read args, until c is closed.
func Call[A, R any](ctx context.Context, c *rpc.Client, method string, args A) (R, error) {
	var reply, none R
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan *rpc.Call, 1)
	go c.Go(method, args, &reply, done) // Go itself blocks if the peer does not read
	select {
	case call := <-done:
		if call.Error != nil {
			return none, call.Error
		}
		return reply, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

type serverCodec struct {
	*codec
	cancel  context.CancelFunc
	monitor *TransferMonitor
}

// ReadRequestHeader closes the codec on an error, which cancels the handlers. net/rpc
// would call Close only after they have returned.
func (c serverCodec) ReadRequestHeader(r *rpc.Request) error {
	err := c.decoder.Decode(r)
	if err != nil {
		c.Close()
	}
	return err
}

func (c serverCodec) ReadRequestBody(body any) error {
	defer c.monitor.recordRequestEnd()
	return c.decoder.Decode(body)
}

func (c serverCodec) WriteResponse(r *rpc.Response, body any) error { return c.sendMessage(r, body) }

func (c serverCodec) Close() error {
	c.cancel()
	return c.codec.Close()
}

type clientCodec struct{ *codec }

func (c clientCodec) WriteRequest(r *rpc.Request, body any) error { return c.sendMessage(r, body) }
func (c clientCodec) ReadResponseHeader(r *rpc.Response) error    { return c.decoder.Decode(r) }
func (c clientCodec) ReadResponseBody(body any) error             { return c.decoder.Decode(body) }
