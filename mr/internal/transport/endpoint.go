// Package transport provides authenticated connections, and net/rpc over them.
//
// On a Unix socket, each side asks the kernel whether the other is the same
// user. On TCP, each side proves in a TLS 1.3 handshake that it has the key.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var (
	// ErrInUse means that another server listens at the address.
	ErrInUse = errors.New("the address is in use")
	// ErrDenied marks a connection failure that is not retryable.
	ErrDenied = errors.New("access denied")
)

const (
	handshakeTimeout = 5 * time.Second
	maxBackoff       = 250 * time.Millisecond
)

// An Endpoint is where a server listens.
type Endpoint struct {
	Addr    string // host:port, or else the path of a socket
	KeyFile string // the shared secret for host:port; a socket does not use it
}

// GetNetwork returns "tcp" or "unix". An address with a slash is always a path.
func (e Endpoint) GetNetwork() string {
	if strings.Contains(e.Addr, ":") && !strings.Contains(e.Addr, "/") {
		return "tcp"
	}
	return "unix"
}

// Validate returns an error if e.Addr or e.KeyFile is invalid. It does not use the
// network.
func (e Endpoint) Validate() error {
	_, err := e.newAuthenticator()
	return err
}

// An authenticator verifies the peer of a new connection, and returns the connection to
// use instead of it.
type authenticator interface {
	client(net.Conn) (net.Conn, error)
	server(net.Conn) (net.Conn, error)
}

func (e Endpoint) newAuthenticator() (authenticator, error) {
	if e.GetNetwork() == "unix" {
		return sameUserAuthenticator{}, checkSocketPath(e.Addr)
	}
	if _, port, err := net.SplitHostPort(e.Addr); err != nil || !isPort(port) {
		return nil, fmt.Errorf("address %q is not host:port with a port up to 65535; for a socket, give a path with a slash", e.Addr)
	}
	if e.KeyFile == "" {
		return nil, fmt.Errorf("address %s needs a shared secret: give -key FILE or set MR_KEY_FILE; %s", e.Addr, keyCreationHint)
	}
	return loadKey(e.KeyFile)
}

func isPort(s string) bool {
	_, err := strconv.ParseUint(s, 10, 16)
	return err == nil
}

// Listen returns a listener whose Accept yields authenticated connections only,
// and fails only after Close. A socket replaces a stale one, and Close removes it.
func (e Endpoint) Listen() (net.Listener, error) {
	auth, err := e.newAuthenticator()
	if err != nil {
		return nil, err
	}
	listen := listenUnix
	if e.GetNetwork() == "tcp" {
		listen = listenTCP
	}
	l, err := listen(e.Addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w by another job or server: wait for that to end, stop it, or choose another address with -addr", ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", e.Addr, err)
	}
	return newAuthListener(l, auth), nil
}

// Dial tries once to make an authenticated connection. The end of ctx does not
// affect a connection that has been returned.
func (e Endpoint) Dial(ctx context.Context) (net.Conn, error) {
	auth, err := e.newAuthenticator()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDenied, err)
	}
	conn, err := e.dialAndAuthenticate(ctx, auth)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case e.GetNetwork() == "unix" && errors.Is(err, syscall.EACCES):
		err = errOtherUser
	}
	return nil, fmt.Errorf("connecting to %s: %w", e.Addr, err)
}

func (e Endpoint) dialAndAuthenticate(ctx context.Context, auth authenticator) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, e.GetNetwork(), e.Addr)
	if err != nil {
		return nil, stripAddress(err)
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	conn, err := auth.client(raw)
	if err == nil {
		// The server's handshakeAck confirms that it has authenticated the client.
		_, err = io.ReadFull(conn, make([]byte, len(handshakeAck)))
	}
	if !stop() {
		err = errors.New("the server does not answer")
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

// DialWithRetry calls Dial until it succeeds, returns ErrDenied, or timeout has elapsed. It makes
// at least one attempt, and the timeout does not interrupt an attempt.
func (e Endpoint) DialWithRetry(ctx context.Context, timeout time.Duration) (net.Conn, error) {
	deadline := time.Now().Add(timeout)
	for backoff := time.Millisecond; ; backoff = min(2*backoff, maxBackoff) {
		conn, err := e.Dial(ctx)
		if err == nil || errors.Is(err, ErrDenied) || ctx.Err() != nil {
			return conn, err
		}
		left := time.Until(deadline)
		if left <= 0 {
			return nil, fmt.Errorf("timed out after %v: %w", timeout, err)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(backoff, left)):
		}
	}
}

// stripAddress removes the operation and address from an error of package net, because the
// caller's message has them.
func stripAddress(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
