package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/live/internal/message"
)

func addIntegers(a, b int64) int64 { return a + b }

// newWordCountApp fails on the word "bad".
func newWordCountApp() *app.App {
	return &app.App{ID: "wc", Word: unicode.IsLetter, Combine: addIntegers, Map: func(t *app.Task, word []byte) error {
		if string(word) == "bad" {
			return errors.New("no such word")
		}
		t.EmitInt(word, 1)
		return nil
	}}
}

// newConcatApp joins the values of lines such as "key value", in order. It cannot join
// the value "!" to another.
func newConcatApp() *app.App {
	return &app.App{
		ID: "concat",
		Map: func(t *app.Task, line []byte) error {
			key, value, _ := bytes.Cut(line, []byte(" "))
			t.Emit(key, value)
			t.Count("lines", 1)
			return nil
		},
		CombineBytes: func(acc, value []byte) ([]byte, error) {
			if string(value) == "!" {
				clear(acc)
				return nil, errors.New("invalid value")
			}
			return append(acc, value...), nil
		},
	}
}

// newSocketAddress returns an address whose path is short enough, as t.TempDir's may not be.
func newSocketAddress(t testing.TB) Address {
	dir, err := os.MkdirTemp("/tmp", "live")
	requireNoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return Address{Addr: filepath.Join(dir, "s")}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireErrorText(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got the error %v, expected one with %q", err, text)
		}
	}
}

// A testServer is a server in this process, and a client of it.
type testServer struct {
	Client
	t        testing.TB
	shutDown func() error // stops the server, and returns what Run did
}

func startServer(t testing.TB, a *app.App, c Config) *testServer {
	t.Helper()
	r, err := tryStartServer(t, a, c)
	requireNoError(t, err)
	return r
}

func tryStartServer(t testing.TB, a *app.App, c Config) (*testServer, error) {
	if c.Addr == "" {
		c.Address = newSocketAddress(t)
	}
	s, err := Listen(a, c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error)
	go func() { result <- s.Run(ctx) }()
	end := sync.OnceValue(func() error { cancel(); return <-result })
	t.Cleanup(func() { end() })
	return &testServer{Client{Address: c.Address}, t, end}, nil
}

func (r *testServer) sendText(text string) error {
	return r.Send(r.t.Context(), []string{"-"}, strings.NewReader(text))
}

func (r *testServer) showResults(top int) string {
	r.t.Helper()
	var out strings.Builder
	_, err := r.Show(r.t.Context(), &out, top)
	requireNoError(r.t, err)
	return out.String()
}

func (r *testServer) expectResults(text string) {
	r.t.Helper()
	if actual := r.showResults(0); actual != text {
		r.t.Fatalf("show gives %.500q, expected %.500q", actual, text)
	}
}

// dialServer returns a connection on which a test makes a sender's calls itself.
func (r *testServer) dialServer() *connection {
	r.t.Helper()
	conn, err := r.connectToServer(r.t.Context())
	requireNoError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

// dialRaw returns an authenticated connection without a net/rpc client.
func (r *testServer) dialRaw() net.Conn {
	r.t.Helper()
	conn, err := transport.Endpoint(r.Address).Dial(r.t.Context())
	requireNoError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

// submitAndWait sends request with text as its only part, and returns a rejection as an error.
func submitAndWait(conn *connection, request message.Request, text string) (message.Reply, error) {
	if text != "" {
		request.Parts = []message.Part{{From: message.Position{File: "test", Line: 1}, Size: len(text)}}
	}
	call := <-conn.startRequest(request, []byte(text)).Done
	reply := *call.Reply.(*message.Reply)
	return reply, cmp.Or(call.Error, getRejection(reply))
}

func requireErrorIs(t testing.TB, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Fatalf("got the error %v, expected %v", err, expected)
	}
}

func writeFile(t testing.TB, dir, name, text string) string {
	path := filepath.Join(dir, name)
	requireNoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}
