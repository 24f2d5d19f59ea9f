package transport

import (
	"crypto/rand"
	"errors"
	"io"
	"net"
	"testing"
)

func TestAbstractSocketRejectsClientOfOtherUser(t *testing.T) {
	listener, endpoint := startListener(t, Endpoint{Addr: "@mrrun-" + rand.Text()})
	var client net.Conn
	runAsNobody(t, func() (err error) { client, err = net.Dial("unix", endpoint.Addr); return err })
	defer client.Close()
	if _, err := client.Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("Read returned %v, expected EOF", err)
	}
	connectPair(t, listener, endpoint)
}

func TestAbstractSocketRejectsServerOfOtherUser(t *testing.T) {
	endpoint := Endpoint{Addr: "@mrrun-" + rand.Text()}
	var server net.Listener
	runAsNobody(t, func() (err error) { server, err = net.Listen("unix", endpoint.Addr); return err })
	defer server.Close()
	if _, err := endpoint.Dial(t.Context()); !errors.Is(err, ErrDenied) {
		t.Errorf("Dial returned %v, expected ErrDenied", err)
	}
}
