package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	handshakeAck         = "\n"
	maxPendingHandshakes = 256
)

// An authListener is a listener that authenticates connections before it yields them.
//
// Handshakes run concurrently. At maxPendingHandshakes, a new one evicts the oldest
// handshake of the host that has the most. Rejecting it instead would let idle
// unauthenticated connections lock out the workers.
type authListener struct {
	net.Listener
	auth          authenticator
	authenticated chan net.Conn
	ctx           context.Context // ends at Close
	cancel        context.CancelFunc
	closeOnce     sync.Once
	wg            sync.WaitGroup

	mu      sync.Mutex
	pending []handshake // oldest first
}

type handshake struct {
	conn net.Conn
	host string
}

func newAuthListener(inner net.Listener, auth authenticator) *authListener {
	l := &authListener{Listener: inner, auth: auth, authenticated: make(chan net.Conn)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.wg.Go(l.acceptConnections)
	return l
}

func (l *authListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.authenticated:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Close also closes the connections that Accept has not returned.
func (l *authListener) Close() error {
	err := net.ErrClosed
	l.closeOnce.Do(func() {
		err = l.Listener.Close() // first, or a disconnected client could reconnect
		l.cancel()
		l.wg.Wait()
	})
	return err
}

func (l *authListener) acceptConnections() {
	for {
		raw, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // for example EMFILE, until a connection ends
			time.Sleep(10 * time.Millisecond)
			continue
		}
		l.addHandshake(raw)
		l.wg.Go(func() { l.authenticateConnection(raw) })
	}
}

func (l *authListener) authenticateConnection(raw net.Conn) {
	stop := context.AfterFunc(l.ctx, func() { raw.Close() })
	raw.SetDeadline(time.Now().Add(handshakeTimeout))
	conn, err := l.auth.server(raw)
	l.removeHandshake(raw)
	if err == nil {
		_, err = io.WriteString(conn, handshakeAck)
	}
	if !stop() || err != nil {
		raw.Close()
		return
	}
	raw.SetDeadline(time.Time{})
	select {
	case l.authenticated <- conn:
	case <-l.ctx.Done():
		raw.Close()
	}
}

func (l *authListener) addHandshake(raw net.Conn) {
	addr, ok := raw.RemoteAddr().(*net.TCPAddr)
	if !ok {
		return // the check on a socket does not wait for the peer
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == maxPendingHandshakes {
		count, maxCount := map[string]int{}, 0
		for _, h := range l.pending {
			count[h.host]++
			maxCount = max(maxCount, count[h.host])
		}
		i := slices.IndexFunc(l.pending, func(h handshake) bool { return count[h.host] == maxCount })
		l.pending[i].conn.Close()
		l.pending = slices.Delete(l.pending, i, i+1)
	}
	l.pending = append(l.pending, handshake{raw, addr.IP.String()})
}

func (l *authListener) removeHandshake(raw net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = slices.DeleteFunc(l.pending, func(h handshake) bool { return h.conn == raw })
}
