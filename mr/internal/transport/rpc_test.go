package transport

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/rpc"
	"runtime"
	"testing"
	"testing/iotest"
)

type service struct {
	ctx     context.Context
	blocked chan struct{}
}

func (s *service) Echo(text string, reply *string) error { *reply = text; return nil }
func (s *service) Fail(text string, _ *string) error     { return errors.New(text) }

func (s *service) Block(string, *string) error {
	s.blocked <- struct{}{}
	<-s.ctx.Done()
	return s.ctx.Err()
}

// A session is a served connection.
type session struct {
	conn    net.Conn
	blocked chan struct{} // gets a value when Block has begun
	served  chan error    // gets Serve's result
}

// runOnBothNetworks runs a test on a socket and on TCP.
func runOnBothNetworks(t *testing.T, test func(t *testing.T, s session)) {
	for name, endpoint := range map[string]func(*testing.T) Endpoint{"unix": newUnixEndpoint, "tcp": newTCPEndpoint} {
		t.Run(name, func(t *testing.T) {
			l, e := startListener(t, endpoint(t))
			client, server := connectPair(t, l, e)
			s := session{client, make(chan struct{}), make(chan error, 1)}
			go func() {
				s.served <- Serve(server, func(ctx context.Context, r *rpc.Server) error {
					return r.RegisterName("S", &service{ctx, s.blocked})
				})
			}()
			test(t, s)
		})
	}
}

func TestBlockedHandlerAllowsOtherCallsAndSeesDisconnect(t *testing.T) {
	runOnBothNetworks(t, func(t *testing.T, s session) {
		c := NewClient(s.conn)
		ctx, cancel := context.WithCancelCause(t.Context())
		errCanceled := errors.New("canceled by the test")
		go func() { <-s.blocked; cancel(errCanceled) }()
		if _, err := Call[string, string](ctx, c, "S.Block", ""); err != errCanceled {
			t.Errorf("Block: %v", err)
		}
		if _, err := Call[string, string](t.Context(), c, "S.Fail", "no"); err != rpc.ServerError("no") {
			t.Errorf("Fail: %v", err)
		}
		_, err := Call[string, string](t.Context(), c, "S.Unknown", "")
		expectErrorText(t, err, "can't find method")
		if actual, err := Call[string, string](t.Context(), c, "S.Echo", "\xff\x00"); actual != "\xff\x00" {
			t.Errorf("Echo: %q, %v", actual, err)
		}
		c.Close()
		if err := <-s.served; err != nil { // so Block has returned
			t.Error(err)
		}
	})
}

// encodeMessageLength returns the prefix of a gob message of byteCount bytes.
func encodeMessageLength(byteCount uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{0xfc}, byteCount)
}

func TestDeclaredLengthIsNotAllocatedUpFront(t *testing.T) {
	runOnBothNetworks(t, func(t *testing.T, s session) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.conn.Write(encodeMessageLength(maxRequestBytes))
		s.conn.Close()
		<-s.served
		runtime.ReadMemStats(&after)
		if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > 32<<20 {
			t.Errorf("the server allocated %d bytes for a message without content", allocatedBytes)
		}
	})
}

func TestServerDisconnectsAtOversizeLength(t *testing.T) {
	runOnBothNetworks(t, func(t *testing.T, s session) {
		s.conn.Write(encodeMessageLength(maxRequestBytes + 1))
		if n, err := s.conn.Read(make([]byte, 1)); err == nil {
			t.Errorf("the server sent %d bytes", n)
		}
		<-s.served
	})
}

func TestOversizeRequestFailsCall(t *testing.T) {
	runOnBothNetworks(t, func(t *testing.T, s session) {
		c := rpc.NewClientWithCodec(clientCodec{newCodec(s.conn, maxReplyBytes, 1<<20)})
		_, err := Call[string, string](t.Context(), c, "S.Echo", string(make([]byte, 1<<20)))
		expectErrorIs(t, err, errMessageTooLarge)
		<-s.served
	})
}

// boundedReader must find the same message boundaries as gob.
func TestBoundedReaderStopsAtTheFirstLongMessage(t *testing.T) {
	const limit = 100_000
	r := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		var stream bytes.Buffer
		enc, good := gob.NewEncoder(&stream), r.IntN(10)
		for range good {
			enc.Encode(struct{ Data []byte }{make([]byte, r.IntN(min(1<<r.IntN(19), limit-20)))})
		}
		enc.Encode(struct{ Data []byte }{make([]byte, limit)})
		c := newCodec(struct {
			io.Reader
			io.WriteCloser
		}{Reader: iotest.HalfReader(&stream)}, limit, limit)
		var into struct{ Data []byte }
		for range good {
			if err := c.decoder.Decode(&into); err != nil {
				t.Fatal(err)
			}
		}
		expectErrorIs(t, c.decoder.Decode(&into), errMessageTooLarge)
	}
}
