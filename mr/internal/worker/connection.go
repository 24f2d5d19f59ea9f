package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"

	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/status"
)

// A Connection is a worker's side of one connection to the coordinator. It ends when a
// call fails or the job ends, and its attempts are then cancelled.
type Connection struct {
	client   *rpc.Client
	ctx      context.Context
	cancel   context.CancelCauseFunc
	attempts attemptSet
}

// NewConnection takes ownership of conn. The connection ends with ctx at the latest.
func NewConnection(ctx context.Context, conn net.Conn) *Connection {
	c := &Connection{client: transport.NewClient(conn)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	return c
}

// Err returns why the connection has ended, or nil.
func (c *Connection) Err() error { return context.Cause(c.ctx) }

// Close closes the network connection.
func (c *Connection) Close() error { return c.client.Close() }

// callMethod makes an RPC, and ends c if it fails.
func callMethod[R, A any](c *Connection, method string, args A) (reply R, ok bool) {
	reply, err := transport.Call[A, R](c.ctx, c.client, method, args)
	if serverError, ok := errors.AsType[rpc.ServerError](err); ok {
		c.cancel(fmt.Errorf("%w: %w", ErrRejected, serverError))
	} else if err != nil {
		c.cancel(errDisconnected)
	}
	return reply, err == nil
}

// handleOutcome ends c unless outcome is nil, and returns whether it did.
func (c *Connection) handleOutcome(outcome *protocol.JobOutcome) (hasEnded bool) {
	switch {
	case outcome == nil:
		return false
	case outcome.State == status.Succeeded:
		c.cancel(errJobSucceeded)
	default:
		c.cancel(fmt.Errorf("%w: %s", ErrJobFailed, outcome.Error))
	}
	return true
}

// RequestTask sends report, which may be nil, and waits for the next attempt. It returns
// nil if c has ended.
func (c *Connection) RequestTask(report *protocol.Report) *ActiveAttempt {
	assignment, ok := callMethod[protocol.Assignment](c, protocol.RequestTask, protocol.TaskRequest{Report: report})
	if !ok || c.handleOutcome(assignment.Outcome) {
		return nil
	}
	return c.attempts.add(c.ctx, assignment)
}

// SendReport returns whether the reported attempt is committed.
func (c *Connection) SendReport(report *protocol.Report) (isCommitted bool) {
	reply, _ := callMethod[protocol.ReportReply](c, protocol.ReportAttempt, report)
	return reply.Committed
}

// SendHeartbeats returns when c has ended. The coordinator's replies set the interval.
func (c *Connection) SendHeartbeats() {
	for {
		args := protocol.HeartbeatArgs{Heartbeats: c.attempts.collectHeartbeats()}
		reply, ok := callMethod[protocol.HeartbeatReply](c, protocol.RenewDeadlines, args)
		if !ok || c.handleOutcome(reply.Outcome) {
			return
		}
		for _, attemptID := range reply.CancelledAttempts {
			c.attempts.remove(attemptID)
		}
	}
}
