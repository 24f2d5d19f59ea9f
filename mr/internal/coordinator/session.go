package coordinator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"sync"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/transport"
)

const (
	// shutdownTimeout is how long a worker gets to receive the job's outcome and disconnect.
	shutdownTimeout = 250 * time.Millisecond
	// A worker sends heartbeatsPerDeadline heartbeats within the job's deadline and
	// timeout, and at least one every maxHeartbeatInterval.
	heartbeatsPerDeadline = 4
	maxHeartbeatInterval  = time.Second
)

var errNotRegistered = errors.New("the worker has not registered")

// A registrar is what sessions use of the [workerRegistry].
type registrar interface {
	countConnection(delta int64)
	getJobConfig() protocol.JobConfig
	reviewRegistration(context.Context, protocol.RegisterArgs) protocol.RegisterReply
	registerWorker(context.Context, protocol.RegisterArgs) *remoteWorker
	unregisterWorker(*remoteWorker)
}

// A dispatcher is what sessions use of the [scheduler].
type dispatcher interface {
	assignTask(*remoteWorker) (protocol.Assignment, error)
	handleReport(*protocol.Report) (isCommitted bool)
	handleHeartbeats(*remoteWorker, []protocol.Heartbeat) (endedIDs []string)
}

// A server runs a session for each connection.
type server struct {
	job        *job
	listener   net.Listener
	registrar  registrar
	dispatcher dispatcher

	outcome   *protocol.JobOutcome
	announced chan struct{} // closed once outcome is set

	shutdownCtx   context.Context
	startShutdown context.CancelFunc
	goroutines    sync.WaitGroup
}

func newServer(j *job, listener net.Listener, r registrar, d dispatcher) *server {
	s := &server{job: j, listener: listener, registrar: r, dispatcher: d, announced: make(chan struct{})}
	s.shutdownCtx, s.startShutdown = context.WithCancel(context.Background())
	return s
}

// acceptConnections serves workers in the background until shutDown.
func (s *server) acceptConnections() {
	s.goroutines.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.goroutines.Go(func() { s.serveConnection(conn) })
		}
	})
}

// announceOutcome answers all waiting and later calls with outcome.
func (s *server) announceOutcome(outcome protocol.JobOutcome) {
	s.outcome = &outcome
	close(s.announced)
}

// shutDown closes the listener and all connections, and returns when no call is running.
// The job's context must have ended.
func (s *server) shutDown() {
	s.listener.Close()
	s.startShutdown()
	s.goroutines.Wait()
}

func (s *server) serveConnection(conn net.Conn) {
	defer context.AfterFunc(s.shutdownCtx, func() {
		if s.outcome != nil {
			conn.SetDeadline(time.Now().Add(shutdownTimeout))
		} else {
			conn.Close()
		}
	})()
	s.registrar.countConnection(+1)
	defer s.registrar.countConnection(-1)
	ctx, cancel := context.WithCancel(s.job.ctx)
	defer cancel()
	handler := &session{server: s, ctx: ctx}
	err := handler.transfer.Serve(conn, func(connectionCtx context.Context, rpcServer *rpc.Server) error {
		handler.disconnected = connectionCtx.Done()
		context.AfterFunc(connectionCtx, cancel)
		return rpcServer.RegisterName(protocol.Service, handler)
	})
	if err != nil {
		s.job.stop(err)
	}
	if w := handler.worker.Load(); w != nil && s.job.ctx.Err() == nil {
		s.registrar.unregisterWorker(w)
	}
}

// A session is the coordinator's side of one connection. Its exported methods are those
// of package protocol, and run concurrently.
type session struct {
	*server
	ctx          context.Context // ends with the connection or the job
	disconnected <-chan struct{}
	transfer     transport.TransferMonitor

	registerOnce sync.Once
	worker       atomic.Pointer[remoteWorker] // nil until it has registered
}

// waitForOutcome returns the reply to a call that the end of s.ctx has interrupted.
func (s *session) waitForOutcome() (*protocol.JobOutcome, error) {
	select {
	case <-s.announced:
		return s.outcome, nil
	case <-s.disconnected:
		return nil, net.ErrClosed
	}
}

func (s *session) Hello(args protocol.HelloArgs, reply *protocol.JobConfig) error {
	if args.Protocol != protocol.Version {
		return fmt.Errorf("the coordinator uses protocol version %d and the worker version %d: install the same release on both", protocol.Version, args.Protocol)
	}
	*reply = s.registrar.getJobConfig()
	return nil
}

func (s *session) RegisterWorker(args protocol.RegisterArgs, reply *protocol.RegisterReply) (err error) {
	*reply = s.registrar.reviewRegistration(s.ctx, args)
	if s.ctx.Err() != nil {
		reply.Outcome, err = s.waitForOutcome()
	} else if reply.RejectionReason == "" {
		s.registerOnce.Do(func() {
			w := s.registrar.registerWorker(s.ctx, args)
			w.transfer = &s.transfer
			s.worker.Store(w)
		})
	}
	return err
}

func (s *session) RequestTask(request protocol.TaskRequest, reply *protocol.Assignment) (err error) {
	w := s.worker.Load()
	if w == nil {
		return errNotRegistered
	}
	if request.Report != nil {
		s.dispatcher.handleReport(request.Report)
	}
	if *reply, err = s.dispatcher.assignTask(w); err != nil {
		reply.Outcome, err = s.waitForOutcome()
	}
	return err
}

func (s *session) ReportAttempt(report *protocol.Report, reply *protocol.ReportReply) error {
	if s.worker.Load() == nil {
		return errNotRegistered
	}
	reply.Committed = s.dispatcher.handleReport(report)
	return nil
}

// RenewDeadlines delays its reply until the next heartbeat is due. That sets the worker's
// interval, and lets the coordinator announce a cancellation or the outcome at once.
func (s *session) RenewDeadlines(args protocol.HeartbeatArgs, reply *protocol.HeartbeatReply) (err error) {
	w := s.worker.Load()
	if w == nil {
		return errNotRegistered
	}
	if reply.CancelledAttempts = s.dispatcher.handleHeartbeats(w, args.Heartbeats); len(reply.CancelledAttempts) > 0 {
		return nil
	}
	select {
	case <-time.After(s.job.capDuration(heartbeatsPerDeadline*maxHeartbeatInterval) / heartbeatsPerDeadline):
	case <-w.attemptCancelled: // the next heartbeat's reply names it
	case <-s.ctx.Done():
		reply.Outcome, err = s.waitForOutcome()
	}
	return err
}
