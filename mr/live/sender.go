package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"reflect"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/live/internal/message"
)

// maxConnectAttempts is the number of consecutive connections that may end without
// a reply. It bounds the retries of a batch that crashes the server.
const maxConnectAttempts = 20

var errRowTypeChanged = errors.New("the server was restarted with an app that reads other records, and nothing is counted: send the input again")

// Send streams inputs to the server: files, directories, patterns, or "-" for stdin,
// read as in a batch job. It returns nil once every line is acknowledged. If the
// connection is lost it reconnects, and no line is counted twice. An input that
// cannot be read to its end causes an [*InputError].
//
// After an early return, a read of stdin may still be in progress.
func (c Client) Send(ctx context.Context, inputs []string, stdin io.Reader) error {
	files, err := input.ListFiles(ctx, inputs, input.ListOptions{Include: c.Include, Hidden: c.Hidden})
	if err == nil {
		err = input.CheckDecodable(files, c.Decoder != "")
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &sender{client: c}
	if err := s.joinServer(ctx); err != nil {
		return err
	}
	source := startBatcher(ctx, files, stdin, c.Decoder, s.rowType, cmp.Or(c.batchSize, message.BatchSize))
	if err := s.streamBatches(ctx, source); err != nil {
		return err
	}
	return source.err
}

// A sender is the state of one call of [Client.Send].
type sender struct {
	client    Client
	id        uint64
	isDurable bool
	rowType   *message.RowType

	acknowledgedCount uint64
	pending           []*batch    // unacknowledged, in sequence order
	calls             []*rpc.Call // on conn, for a prefix of pending

	conn         *connection // nil after a failed call, until a batch needs it
	attemptCount int         // connections since the last reply
	callErr      error       // of the last failed call
}

// joinServer obtains a sender ID on a new connection.
func (s *sender) joinServer(ctx context.Context) error {
	for {
		if err := s.openConnection(ctx); err != nil {
			return err
		}
		call := <-s.conn.startRequest(message.Request{Kind: message.Join}, nil).Done
		if call.Error == nil {
			reply := call.Reply.(*message.Reply)
			s.id, s.isDurable, s.rowType, s.attemptCount = reply.Sender, reply.IsDurable, reply.RowType, 0
			return nil
		}
		s.closeConnection(call.Error)
	}
}

func (s *sender) openConnection(ctx context.Context) (err error) {
	if s.attemptCount++; s.attemptCount > maxConnectAttempts || errors.Is(s.callErr, transport.ErrProtocolMismatch) {
		return explainCallError(ctx, s.callErr)
	}
	s.conn, err = s.client.connectToServer(ctx)
	return err
}

func (s *sender) closeConnection(cause error) {
	s.conn.Close()
	s.conn, s.calls, s.callErr = nil, nil, cause
}

// streamBatches sends all batches of source, and waits until they are acknowledged.
func (s *sender) streamBatches(ctx context.Context, source *batcher) error {
	for batches := source.batches; batches != nil || len(s.pending) > 0; {
		if err := s.sendPending(ctx); err != nil {
			return s.addUnacknowledgedPosition(err)
		}
		nextBatch := batches
		if len(s.pending) == message.MaxPendingBatches {
			nextBatch = nil
		}
		var oldestCall <-chan *rpc.Call // replies can arrive out of order
		if len(s.calls) > 0 {
			oldestCall = s.calls[0].Done
		}
		select {
		case <-ctx.Done():
			return s.addUnacknowledgedPosition(context.Cause(ctx))
		case b, ok := <-nextBatch:
			if err := s.enqueueBatch(ctx, b); err != nil {
				return err
			}
			if !ok {
				batches = nil
			}
		case call := <-oldestCall:
			if call.Error != nil {
				s.closeConnection(call.Error)
			} else if err := s.handleReply(*call.Reply.(*message.Reply), source); err != nil {
				return err
			}
		}
	}
	if ctx.Err() != nil { // the batcher may have dropped lines
		return context.Cause(ctx)
	}
	// If this request is lost, the server evicts the sender when it has maxSenders.
	s.conn.startRequest(message.Request{Kind: message.Leave, Sender: s.id}, nil)
	return nil
}

// enqueueBatch appends b to s.pending. A nil b marks the end of the input.
func (s *sender) enqueueBatch(ctx context.Context, b *batch) error {
	isFirst := s.acknowledgedCount == 0 && len(s.pending) == 0
	switch {
	case b == nil && (isFirst || s.isDurable):
		return nil
	case b == nil:
		// An empty batch verifies that the server still has the earlier ones.
		b = new(batch)
	case isFirst && s.conn.isDisconnected():
		// No batch can have been lost, so a restarted server is acceptable.
		rowType := s.rowType
		if err := s.joinServer(ctx); err != nil {
			return err
		}
		if !reflect.DeepEqual(rowType, s.rowType) {
			return errRowTypeChanged
		}
	}
	s.pending = append(s.pending, b)
	return nil
}

// sendPending starts a call for each pending batch that has none, reconnecting if necessary.
func (s *sender) sendPending(ctx context.Context) error {
	if s.conn == nil {
		if err := s.openConnection(ctx); err != nil {
			return err
		}
	}
	for i := len(s.calls); i < len(s.pending); i++ {
		request := message.Request{Kind: message.Batch, Sender: s.id, Sequence: s.acknowledgedCount + uint64(i) + 1, Parts: s.pending[i].parts}
		s.calls = append(s.calls, s.conn.startRequest(request, s.pending[i].text))
	}
	return nil
}

// handleReply applies the reply to the oldest pending batch, and returns its buffer to source.
func (s *sender) handleReply(reply message.Reply, source *batcher) error {
	b := s.pending[0]
	switch err := getRejection(reply); {
	case reply.IsSenderUnknown:
		return s.addUnacknowledgedPosition(err)
	case err != nil && len(b.parts) > 0:
		return fmt.Errorf("%w\nnothing from %v on is counted, and all before it is", err, b.parts[0].From)
	case err != nil:
		return err
	}
	s.acknowledgedCount++
	s.pending, s.calls, s.attemptCount = s.pending[1:], s.calls[1:], 0
	source.recycleBatch(b)
	return nil
}

// addUnacknowledgedPosition adds to err the first line that is not acknowledged, if any.
func (s *sender) addUnacknowledgedPosition(err error) error {
	if len(s.pending) == 0 || len(s.pending[0].parts) == 0 {
		return err
	}
	return fmt.Errorf("%w\nthe lines from %v on are not acknowledged", err, s.pending[0].parts[0].From)
}
