package live

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/live/internal/message"
)

// startPipeServer returns a function that connects to a server by net.Pipe. A socket would
// stop the clock of a synctest bubble.
func startPipeServer(t *testing.T, a *app.App) (dial func() net.Conn) {
	p, err := startPipeline(a, new(apptask.Env), Config{Mappers: 1, Reducers: 1, Memory: DefaultMemory})
	requireNoError(t, err)
	t.Cleanup(func() {
		synctest.Wait()
		p.drainAndClose()
	})
	s := &Server{pipeline: p}
	return func() net.Conn {
		client, server := net.Pipe()
		t.Cleanup(func() { client.Close() })
		go s.serveConnection(context.Background(), server, nil)
		return client
	}
}

func TestBackpressureBlocksSenders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _, unblock := newBlockingApp()
		dial := startPipeServer(t, a)
		text := []byte(strings.Repeat(" ", 10_000) + "word\n") // more than a connection reads ahead
		senders := make(map[*connection]uint64)
		for range 20 {
			conn := newConnection(t.Context(), dial())
			joined, err := submitAndWait(conn, message.Request{Kind: message.Join}, "")
			requireNoError(t, err)
			senders[conn] = joined.Sender
		}
		var accepted atomic.Int32
		for conn, id := range senders {
			go func() {
				for n := range uint64(10) {
					conn.startRequest(message.Request{Kind: message.Batch, Sender: id, Sequence: n + 1, Parts: []message.Part{{Size: len(text)}}}, text)
					accepted.Add(1)
				}
			}()
		}
		synctest.Wait()
		if n := accepted.Load(); n != 4 {
			t.Errorf("a stuck server has accepted %d batches, but has 4 buffers", n)
		}
		unblock()
		synctest.Wait()
		if n := accepted.Load(); n != 200 {
			t.Errorf("the server has accepted %d of 200 batches", n)
		}
	})
}

func TestStalledSendersAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := startPipeServer(t, newWordCountApp())
		for range 4 {
			writeTruncatedBatch(t, dial())
		}
		conn, startTime := newConnection(t.Context(), dial()), time.Now()
		joined, err := submitAndWait(conn, message.Request{Kind: message.Join}, "")
		requireNoError(t, err)
		synctest.Wait()
		_, err = submitAndWait(conn, message.Request{Kind: message.Batch, Sender: joined.Sender, Sequence: 1}, "word\n")
		if elapsed := time.Since(startTime); err != nil || elapsed != peerTimeout {
			t.Errorf("got %v after %v", err, elapsed)
		}
	})
}

func TestSlowInputIsSentPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, stdinWriter := io.Pipe()
		defer stdinWriter.Close()
		b := startBatcher(t.Context(), []input.File{{Name: "-", IsSpooled: true}}, stdin, "", nil, message.BatchSize)
		for _, step := range []struct{ write, expected, from string }{
			{"one\ntw", "one\n", "-:1"},
			{"o\nthree\n", "two\nthree\n", "-:2"},
		} {
			startTime := time.Now()
			io.WriteString(stdinWriter, step.write)
			actual := <-b.batches
			if elapsed := time.Since(startTime); string(actual.text) != step.expected || actual.parts[0].From.String() != step.from || elapsed > 100*time.Millisecond {
				t.Errorf("got %q from %v after %v, expected %+v", actual.text, actual.parts, elapsed, step)
			}
		}
	})
}

func TestClientsWaitForAServer(t *testing.T) {
	client := Client{Address: newSocketAddress(t)}
	synctest.Test(t, func(t *testing.T) {
		startTime := time.Now()
		_, err := client.Show(t.Context(), io.Discard, 0)
		requireErrorIs(t, err, errNoServer)
		requireErrorIs(t, client.Stop(t.Context()), errNoServer)
		requireErrorIs(t, client.Send(t.Context(), []string{"-"}, nil), errNoServer)
		if elapsed := time.Since(startTime); elapsed != 3*peerTimeout {
			t.Errorf("three clients waited for %v", elapsed)
		}
	})
}
