package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"

	"mapreduce/mr/internal/transport"
	"mapreduce/mr/live/internal/message"
)

var errNoServer = errors.New("no server")

// A Client calls the server at an address. Each method waits about ten seconds for
// a server to listen there.
type Client struct {
	Address

	// These select and decode the inputs of [Client.Send], as in a batch job.
	Include []string
	Hidden  bool
	Decoder string

	batchSize int // overrides message.BatchSize if not 0
}

// Show writes to w the lines that a batch job would produce for all committed batches,
// which include all acknowledged ones. The lines are in key order or, if top is
// positive, the top lines with the largest values in descending order. It returns the
// app's counters.
func (c Client) Show(ctx context.Context, w io.Writer, top int) (counters map[string]int64, err error) {
	conn, err := c.connectToServer(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var page message.Page
	for !page.IsLast {
		if err := conn.Call(message.MethodShow, &message.ShowRequest{Top: top}, &page); err != nil {
			return nil, explainCallError(ctx, err)
		}
		if _, err := w.Write(page.GetPayload()); err != nil {
			return nil, err
		}
	}
	if page.Err != "" {
		return nil, errors.New(page.Err)
	}
	return page.Counters, nil
}

// Stop makes the server finish the batches that it has received, and exit. When it
// returns, the address and the state are free for another server.
func (c Client) Stop(ctx context.Context) error {
	conn, err := c.connectToServer(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var reply message.Reply
	if err := conn.Call(message.MethodStop, &message.StopRequest{}, &reply); err != nil {
		return explainCallError(ctx, err)
	}
	return getRejection(reply)
}

// A connection is a net/rpc client that is closed when its context is canceled.
type connection struct {
	*rpc.Client
	disconnected <-chan struct{}
}

func newConnection(ctx context.Context, conn net.Conn) *connection {
	client, disconnected := message.GetProtocol().NewClient(conn)
	go func() {
		select {
		case <-ctx.Done():
			conn.Close()
		case <-disconnected:
		}
	}()
	return &connection{client, disconnected}
}

func (c *connection) isDisconnected() bool {
	select {
	case <-c.disconnected:
		return true
	default:
		return false
	}
}

// startRequest writes request. The Reply of the call is a *message.Reply.
func (c *connection) startRequest(request message.Request, text []byte) *rpc.Call {
	request.SetPayload(text)
	return c.Go(message.MethodSubmit, &request, new(message.Reply), make(chan *rpc.Call, 1))
}

func (c Client) connectToServer(ctx context.Context) (*connection, error) {
	endpoint, err := c.getEndpoint()
	if err != nil {
		return nil, err
	}
	conn, err := endpoint.DialWithRetry(ctx, peerTimeout)
	if err != nil && ctx.Err() == nil && !errors.Is(err, transport.ErrDenied) {
		err = fmt.Errorf("%w: %w; run `mrlive serve APP` in this directory, or give both the same -addr", errNoServer, err)
	}
	if err != nil {
		return nil, err
	}
	return newConnection(ctx, conn), nil
}

// getRejection returns the error in reply, or nil for an acknowledgement.
func getRejection(reply message.Reply) error {
	switch {
	case reply.IsSenderUnknown:
		return errUnknownSender
	case reply.Err != "":
		return errors.New(reply.Err)
	}
	return nil
}

// explainCallError returns the error to report for a call that has failed with err.
func explainCallError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, transport.ErrProtocolMismatch):
		return fmt.Errorf("%w; use the same version of mrlive for the server and its clients", err)
	}
	return fmt.Errorf("the connection ended before the server replied (%w): check the server's log, and that -addr is the address of mrlive", err)
}
