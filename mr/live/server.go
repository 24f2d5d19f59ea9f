package live

import (
	"cmp"
	"context"
	"net"
	"runtime"
	"sync"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
)

// A Server keeps the aggregate of one app.
type Server struct {
	env      *apptask.Env
	listener net.Listener
	pipeline *pipeline
	log      func(string)

	stopped chan struct{} // closed when the shutdown is complete
	stopErr error         // its result
}

// Listen binds the address, runs the app's Setup and loads the state. The caller must call
// [Server.Run], which releases them.
func Listen(a *app.App, c Config) (*Server, error) {
	if err := CheckApp(a); err != nil {
		return nil, err
	}
	cores := runtime.GOMAXPROCS(0)
	c.Mappers, c.Reducers = cmp.Or(max(c.Mappers, 0), cores), cmp.Or(max(c.Reducers, 0), cores)
	c.Memory, c.compactionSlack = cmp.Or(c.Memory, DefaultMemory), cmp.Or(c.compactionSlack, defaultCompactionSlack)
	if c.Log == nil {
		c.Log = func(string) {}
	}
	endpoint, err := c.getEndpoint()
	if err != nil {
		return nil, err
	}
	sideInputs, listErr := input.ListSideInputs(c.Files)
	if listErr != nil {
		return nil, listErr
	}
	c.Files = sideInputs
	s := &Server{env: &apptask.Env{Params: c.Params, Files: c.Files}, log: c.Log, stopped: make(chan struct{})}
	// Listening precedes loading, so that clients do not time out during a long replay.
	if s.listener, err = endpoint.Listen(); err != nil {
		return nil, err
	}
	if s.pipeline, err = startPipeline(a, s.env, c); err != nil {
		s.listener.Close()
		return nil, err
	}
	return s, nil
}

// Addr returns the address at which s listens.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Run serves until a client stops it or ctx ends, and then finishes the batches
// that it has received. If none finishes for five seconds, as when the app loops,
// it returns without acknowledging the rest, and leaves the app's calls running.
// Its only error is a failure to save the state.
func (s *Server) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-ctx.Done():
		case <-s.pipeline.failed:
		}
		s.listener.Close()
	}()

	// Connections end only after the listener is closed, or their clients would reconnect.
	readContext, stopReading := context.WithCancel(context.Background())
	connectionContext, closeConnections := context.WithCancel(context.Background())
	defer closeConnections()
	var sessions, stopSessions sync.WaitGroup // the latter wait for the shutdown
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			break
		}
		sessions.Add(1)
		go func() {
			defer context.AfterFunc(connectionContext, func() { conn.Close() })()
			group := &sessions
			s.serveConnection(readContext, conn, sync.OnceFunc(func() {
				group = &stopSessions
				stopSessions.Add(1)
				sessions.Done()
				stop()
			}))
			group.Done()
		}()
	}
	s.listener.Close() // waits for the call above
	stopReading()
	s.stopErr = s.pipeline.shutDown(&sessions, s.log)
	close(s.stopped)
	stopSessions.Wait()
	return s.stopErr
}
