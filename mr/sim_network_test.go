package mr

import (
	"context"
	"errors"
	"net"
	"net/rpc"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/transport"
)

// A simulatedProxy lies between a worker and the coordinator, and passes on whole calls.
// Its exported methods are those of a session.
type simulatedProxy struct {
	p          *simulatedWorker
	upstream   *rpc.Client
	ctx        context.Context
	disconnect func()
	silent     atomic.Bool // it is broken, though neither end has noticed
}

// dial is the worker's [worker.Dialer].
func (p *simulatedWorker) dial(ctx context.Context, timeout time.Duration) (net.Conn, error) {
	if err := p.beginOperation("dial"); err != nil {
		return nil, err
	}
	p.mu.Lock()
	listener := p.listener
	p.mu.Unlock()
	upstream, err := listener.Dial(ctx, timeout)
	if err != nil {
		time.Sleep(p.random.drawDuration(time.Second))
		return nil, err
	}
	workerConn, proxyConn := net.Pipe()
	w := &simulatedProxy{p: p, upstream: transport.NewClient(upstream)}
	connectionCtx, cancel := context.WithCancel(p.ctx)
	w.ctx, w.disconnect = connectionCtx, func() { proxyConn.Close(); cancel() }
	context.AfterFunc(connectionCtx, func() { proxyConn.Close(); w.upstream.Close() })
	go transport.Serve(proxyConn, func(connected context.Context, server *rpc.Server) error {
		context.AfterFunc(connected, cancel)
		return server.RegisterName(protocol.Service, w)
	})
	return workerConn, nil
}

// transmitMessage delivers a message, and reports whether it has arrived. A stream that
// loses one message loses all that follow, until it breaks.
func (w *simulatedProxy) transmitMessage(operation string) bool {
	p := w.p
	switch {
	case p.beginOperation(operation) != nil, w.ctx.Err() != nil, w.silent.Load():
	case p.shouldInjectFault(p.random, lateMessage, operation):
		time.Sleep(p.random.drawDuration(2 * DefaultDeadline))
	case p.shouldInjectFault(p.random, lostMessage, operation):
		w.silent.Store(true)
		time.AfterFunc(p.random.drawDuration(2*DefaultDeadline), w.disconnect)
	}
	if w.silent.Load() {
		<-w.ctx.Done()
	}
	return w.ctx.Err() == nil
}

func relayCall[A, R any](w *simulatedProxy, method string, args A, reply *R) (err error) {
	p := w.p
	send := func() (R, error) { return transport.Call[A, R](w.ctx, w.upstream, method, args) }
	if w.transmitMessage(method) {
		if p.shouldInjectFault(p.random, repeatedMessage, method) {
			time.AfterFunc(p.random.drawDuration(time.Millisecond<<p.random.drawInt(14)), func() { send() })
		}
		*reply, err = send()
		if _, isRejected := errors.AsType[rpc.ServerError](err); (err == nil || isRejected) && w.transmitMessage("the reply to "+method) {
			return err
		}
	}
	w.disconnect()
	return net.ErrClosed
}

func (w *simulatedProxy) Hello(args protocol.HelloArgs, reply *protocol.JobConfig) error {
	return relayCall(w, protocol.Hello, args, reply)
}

func (w *simulatedProxy) RegisterWorker(args protocol.RegisterArgs, reply *protocol.RegisterReply) error {
	args.WorkerName = w.p.random.owner
	return relayCall(w, protocol.RegisterWorker, args, reply)
}

func (w *simulatedProxy) RenewDeadlines(args protocol.HeartbeatArgs, reply *protocol.HeartbeatReply) error {
	return relayCall(w, protocol.RenewDeadlines, args, reply)
}

func (w *simulatedProxy) RequestTask(args protocol.TaskRequest, reply *protocol.Assignment) error {
	err := relayCall(w, protocol.RequestTask, args, reply)
	if err == nil && reply.Outcome == nil {
		w.recordReport(args.Report)
		w.p.tracef("%s: gets %s %d", w.p.random.owner, reply.Stage, reply.TaskIndex)
		w.p.corruptInput(w.p.random, *reply)
	}
	return err
}

func (w *simulatedProxy) ReportAttempt(r *protocol.Report, reply *protocol.ReportReply) error {
	err := relayCall(w, protocol.ReportAttempt, r, reply)
	if err == nil {
		w.recordReport(r)
		w.p.tracef("%s: has reported a result; committed: %v", w.p.random.owner, reply.Committed)
	}
	return err
}

func (w *simulatedProxy) recordReport(r *protocol.Report) {
	if r != nil && r.Failure == nil {
		w.p.mu.Lock()
		defer w.p.mu.Unlock()
		w.p.reported[r.AttemptID] = true
	}
}
