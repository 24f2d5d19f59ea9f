package transport

import (
	"net"
	"testing"
)

// A hookedListener calls beforeClose at the start of Close.
type hookedListener struct {
	net.Listener
	beforeClose func()
}

func (s hookedListener) Close() error {
	s.beforeClose()
	return s.Listener.Close()
}

// If a closing listener authenticated clients and then dropped them, a client that
// reconnects immediately would exhaust its attempts.
func TestListenerAcceptsUntilClosed(t *testing.T) {
	t.Chdir(t.TempDir())
	l, err := listenUnix("s")
	if err != nil {
		t.Fatal(err)
	}
	var g *authListener
	g = newAuthListener(hookedListener{l, func() {
		client, err := Endpoint{Addr: "./s"}.Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		server, err := g.Accept()
		if err != nil {
			t.Fatal(err)
		}
		server.Close()
	}}, sameUserAuthenticator{})
	g.Close()
}
