package live

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"mapreduce/mr/live/internal/message"
)

// pageSize is the maximum payload of a [message.Page], in bytes.
const pageSize = 256 << 10

var errNotAcknowledged = errors.New("the server has failed or is stopping, and does not acknowledge the request")

// A session is the net/rpc receiver for one connection.
type session struct {
	ctx    context.Context // canceled when the server starts to shut down
	server *Server
	conn   net.Conn

	cancelInterrupt func() bool // keeps the connection readable during the shutdown
	onStop          func()      // excludes the session from those that the shutdown waits for

	showMutex sync.Mutex
	results   *io.PipeReader // nil before the first Show
	printer   sync.WaitGroup // the goroutine that writes to results
	counters  map[string]int64
}

// serveConnection answers the calls on conn. When ctx is canceled it reads no further
// request, except for the pages of a Show in progress. A StopRequest calls onStop.
func (s *Server) serveConnection(ctx context.Context, conn net.Conn, onStop func()) {
	session := &session{ctx: ctx, server: s, conn: conn, onStop: onStop}
	session.cancelInterrupt = context.AfterFunc(ctx, func() {
		conn.SetReadDeadline(time.Now())
		conn.SetWriteDeadline(time.Now().Add(peerTimeout))
	})
	defer session.cancelInterrupt()
	if err := message.GetProtocol().Serve(conn, message.Service, session); err != nil {
		s.log("serving a connection: " + err.Error())
	}
	if session.results != nil {
		session.results.Close()
		session.printer.Wait()
	}
}

// ReceiveRequest submits a sender's requests to the pipeline in their order of arrival.
func (s *session) ReceiveRequest(request any, payload *io.LimitedReader) (err error) {
	switch request := request.(type) {
	case *message.Request:
		var b *buffer
		if request.Kind == message.Batch {
			if b, err = s.readBatch(request, payload); err != nil {
				return err
			}
		}
		request.Result = s.server.pipeline.submitRequest(*request, b)
	case *message.ShowRequest:
		s.cancelInterrupt()
	}
	return nil
}

// readBatch waits for a free buffer and reads payload into it. Until then the payload
// stays in the connection, which blocks the sender.
func (s *session) readBatch(request *message.Request, payload *io.LimitedReader) (b *buffer, err error) {
	size := int(payload.N)
	if err := request.CheckParts(size); err != nil {
		return nil, err
	}
	select {
	case b = <-s.server.pipeline.freeBuffers:
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
	if cap(b.text) < size {
		b.text = make([]byte, size+size/4)
	}
	b.text = b.text[:size]

	// A sender that is suspended within a batch must not hold the buffer indefinitely.
	// It reconnects when it resumes.
	idleTimer := time.AfterFunc(peerTimeout, func() { s.conn.Close() })
	defer idleTimer.Stop()
	for unread := b.text; len(unread) > 0; idleTimer.Reset(peerTimeout) {
		n, err := payload.Read(unread)
		if unread = unread[n:]; err != nil && len(unread) > 0 {
			s.server.pipeline.releaseBuffer(b)
			return nil, err
		}
	}
	return b, nil
}

// Submit waits until the request that ReceiveRequest has submitted is durable.
func (s *session) Submit(request *message.Request, reply *message.Reply) error {
	var ok bool
	if *reply, ok = <-request.Result; !ok {
		return errNotAcknowledged
	}
	return nil
}

// Show returns the next page of the results.
func (s *session) Show(request *message.ShowRequest, page *message.Page) error {
	s.showMutex.Lock()
	defer s.showMutex.Unlock()
	if s.results == nil {
		var writer *io.PipeWriter
		s.results, writer = io.Pipe()
		s.printer.Go(func() {
			var err error
			s.counters, err = s.server.pipeline.store.PrintResults(writer, s.server.env, request.Top)
			writer.CloseWithError(err)
		})
	}
	text := make([]byte, pageSize) // net/rpc reads it after Show returns
	size, err := io.ReadFull(s.results, text)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		page.IsLast, page.Counters = true, s.counters
	} else if err != nil {
		page.IsLast, page.Err = true, err.Error()
	}
	page.SetPayload(text[:size])
	return nil
}

// Stop starts the shutdown, and waits for its result.
func (s *session) Stop(_ *message.StopRequest, reply *message.Reply) error {
	s.onStop()
	<-s.server.stopped
	s.conn.SetWriteDeadline(time.Now().Add(peerTimeout))
	*reply = newReply(s.server.stopErr)
	return nil
}

// newReply returns a rejection for err, or an acknowledgement if err is nil.
func newReply(err error) message.Reply {
	if err == nil {
		return message.Reply{}
	}
	return message.Reply{Err: err.Error(), IsSenderUnknown: errors.Is(err, errUnknownSender)}
}
