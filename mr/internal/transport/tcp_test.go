package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const secret = "0123456789abcdefghijklmnopqrstuv"

func writeKeyFile(t *testing.T, content string, mode fs.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	if err := errors.Join(os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

func newTCPEndpoint(t *testing.T) Endpoint {
	return Endpoint{"127.0.0.1:0", writeKeyFile(t, secret, 0o600)}
}

// startListener listens until the test ends, and returns the actual endpoint.
func startListener(t *testing.T, e Endpoint) (net.Listener, Endpoint) {
	t.Helper()
	l, err := e.Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	e.Addr = l.Addr().String()
	return l, e
}

// connectPair returns both ends of a new connection, and checks that no other was
// accepted before it.
func connectPair(t *testing.T, l net.Listener, e Endpoint) (client, server net.Conn) {
	t.Helper()
	client, err := e.DialWithRetry(t.Context(), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	if server, err = l.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close(); server.Close() })
	io.WriteString(client, "me")
	actual := make([]byte, 2)
	if _, err := io.ReadFull(server, actual); err != nil || string(actual) != "me" {
		t.Fatalf("the server accepted another client: %q, %v", actual, err)
	}
	return client, server
}

// dialPlain connects without authenticating.
func dialPlain(t *testing.T, e Endpoint) net.Conn {
	t.Helper()
	conn, err := net.Dial(e.GetNetwork(), e.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func expectErrorText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, expected an error with %q", err, text)
	}
}

func expectErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Errorf("got %v, expected %v", err, expected)
	}
}

func TestValidate(t *testing.T) {
	const addr = "127.0.0.1:0"
	good := writeKeyFile(t, secret, 0o400)
	for e, expected := range map[Endpoint]string{
		{addr, ""}:                "needs a shared secret",
		{addr, good + ".missing"}: "no such file",
		{addr, t.TempDir()}:       "not a small regular file",
		{addr, writeKeyFile(t, secret[1:]+"\n", 0o600)}: "it has 31 bytes and needs 32",
		{addr, writeKeyFile(t, secret, 0o640)}:          "chmod 600",
		{addr, writeKeyFile(t, secret, 0o604)}:          "chmod 600",
		{"host:http", good}:                             "not host:port",
		{"host:70000", good}:                            "not host:port",
		{"7000", good}:                                  "ambiguous",
		{"@abstract", ""}:                               "ambiguous",
		{"", ""}:                                        "empty",
	} {
		expectErrorText(t, e.Validate(), expected)
	}
	raw := writeKeyFile(t, "\n\xff"+secret[3:]+" ", 0o600) // as head -c 32 /dev/urandom may write it
	for _, e := range []Endpoint{{"[::1]:7000", good}, {":7000", raw}, {"./a:1", ""}, {"job.sock", "unused"}} {
		if err := e.Validate(); err != nil {
			t.Errorf("%v: %v", e, err)
		}
	}
}

func TestCopiedKeyConnectsWithTLS13(t *testing.T) {
	l, e := startListener(t, newTCPEndpoint(t))
	client, _ := connectPair(t, l, Endpoint{e.Addr, writeKeyFile(t, secret+"\r\n", 0o600)})
	if version := client.(*tls.Conn).ConnectionState().Version; version != tls.VersionTLS13 {
		t.Error(tls.VersionName(version))
	}
	if _, err := e.Listen(); !errors.Is(err, ErrInUse) {
		t.Errorf("a second server: %v", err)
	}
}

func TestAWrongKeyIsDeniedWithoutWaiting(t *testing.T) {
	l, e := startListener(t, newTCPEndpoint(t))
	_, err := Endpoint{e.Addr, writeKeyFile(t, secret+"!", 0o600)}.DialWithRetry(t.Context(), time.Hour)
	expectErrorIs(t, err, errKeyMismatch)
	connectPair(t, l, e)
}

// Dial disconnects first if its key is wrong, so this test uses tls.Client directly.
func TestTheServerChecksItsClients(t *testing.T) {
	l, e := startListener(t, newTCPEndpoint(t))
	validKey, _ := loadKey(e.KeyFile)
	other, _ := loadKey(writeKeyFile(t, secret+"!", 0o600))
	mismatched := validKey.clientConfig.Certificates[0]
	mismatched.PrivateKey = other.clientConfig.Certificates[0].PrivateKey
	for name, config := range map[string]*tls.Config{
		"no certificate":        {},
		"another key":           {Certificates: other.clientConfig.Certificates},
		"the server's role":     {Certificates: validKey.serverConfig.Certificates},
		"only the public half":  {Certificates: []tls.Certificate{mismatched}},
		"an older TLS protocol": {Certificates: validKey.clientConfig.Certificates, MaxVersion: tls.VersionTLS12},
	} {
		config.InsecureSkipVerify = true
		if _, err := tls.Client(dialPlain(t, e), config).Read(make([]byte, 1)); err == nil {
			t.Errorf("a client with %s was accepted", name)
		}
	}
	connectPair(t, l, e)
}

func TestAnotherKindOfServerIsDenied(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			defer conn.Close()
			io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			io.Copy(io.Discard, conn)
		}
	}()
	_, err = Endpoint{l.Addr().String(), writeKeyFile(t, secret, 0o600)}.Dial(t.Context())
	expectErrorIs(t, err, errNotTLS)
}

func TestIdleConnectionsDoNotStarveWorkers(t *testing.T) {
	l, e := startListener(t, newTCPEndpoint(t))
	for range maxPendingHandshakes + 50 {
		dialPlain(t, e)
	}
	conn, err := e.Dial(t.Context()) // at the first try
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	g := l.(*authListener)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.pending) > maxPendingHandshakes {
		t.Errorf("%d connections are held", len(g.pending))
	}
}

func TestManyConcurrentClientsConnect(t *testing.T) {
	_, e := startListener(t, newTCPEndpoint(t))
	var wg sync.WaitGroup
	for range maxPendingHandshakes + 50 {
		wg.Go(func() {
			if conn, err := e.DialWithRetry(t.Context(), time.Minute); err != nil {
				t.Error(err)
			} else {
				conn.Close()
			}
		})
	}
	wg.Wait()
}

// A fakeListener is an in-memory listener, and an authenticator that accepts any client
// that sends a byte.
type fakeListener struct {
	net.Listener
	authenticator
	connections chan net.Conn
}

type fakeConnection struct {
	net.Conn
	host byte
}

func (v fakeConnection) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, v.host)} }

func (l fakeListener) dialFromHost(host byte) net.Conn {
	client, server := net.Pipe()
	l.connections <- fakeConnection{server, host}
	return client
}

func (l fakeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.connections; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l fakeListener) Close() error { close(l.connections); return nil }

func (fakeListener) server(conn net.Conn) (net.Conn, error) {
	_, err := conn.Read(make([]byte, 1))
	return conn, err
}

func TestExcessHandshakesAreEvictedOrTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := fakeListener{connections: make(chan net.Conn)}
		defer newAuthListener(l, l).Close()
		start, slowWorker := time.Now(), l.dialFromHost(1)
		var silent []net.Conn
		for range 3 * maxPendingHandshakes {
			silent = append(silent, l.dialFromHost(2))
		}
		slowWorker.Write([]byte{0})
		if _, err := slowWorker.Read(make([]byte, 1)); err != nil {
			t.Errorf("the worker was not accepted: %v", err)
		}
		io.ReadAll(silent[0])
		first := time.Since(start)
		io.ReadAll(silent[len(silent)-1])
		if last := time.Since(start); first != 0 || last != handshakeTimeout {
			t.Errorf("the first was dropped after %v, the last after %v", first, last)
		}
	})
}

func TestCloseEndsAcceptAndHandshakes(t *testing.T) {
	l, e := startListener(t, newTCPEndpoint(t))
	silent := dialPlain(t, e)
	client, server := connectPair(t, l, e)
	l.Close()
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept: %v", err)
	}
	if _, err := silent.Read(make([]byte, 1)); err == nil {
		t.Error("an unauthenticated client got a reply")
	}
	io.WriteString(server, "x")
	if _, err := client.Read(make([]byte, 1)); err != nil {
		t.Errorf("an accepted connection ended too: %v", err)
	}
}

func TestAwait(t *testing.T) {
	e := newUnixEndpoint(t)
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := e.DialWithRetry(t.Context(), 10*time.Second)
		expectErrorText(t, err, "timed out after 10s: connecting to job.sock")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := e.DialWithRetry(ctx, time.Hour); err != context.DeadlineExceeded || time.Since(start) != 11*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}
