package transport

import (
	"context"
	"net"
	"sync"
	"time"
)

// A PipeListener is a [net.Listener] for clients in the same process.
type PipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

// NewPipeListener returns an open listener.
func NewPipeListener() *PipeListener {
	l := &PipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// Dial waits until the connection is accepted, l is closed or ctx ends. It ignores the
// timeout, because the server is in this process and certain to start.
func (l *PipeListener) Dial(ctx context.Context, _ time.Duration) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *PipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *PipeListener) Close() error {
	l.close()
	return nil
}

func (l *PipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
