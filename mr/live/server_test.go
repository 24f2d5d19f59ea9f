package live

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/live/internal/message"
)

func TestListenRejectsUnsupportedApps(t *testing.T) {
	plain := newWordCountApp()
	plain.Combine = nil
	_, err := Listen(plain, Config{Address: newSocketAddress(t)})
	requireErrorIs(t, err, errNoCombiner)
	_, err = Listen(&app.App{Mapper: "cat", Combiner: "cat"}, Config{Address: newSocketAddress(t)})
	requireErrorIs(t, err, errNotRecordForm)

	broken := newWordCountApp()
	broken.Setup = func(*app.Task) error { return errors.New("no dictionary") }
	config := Config{Address: newSocketAddress(t)}
	_, err = Listen(broken, config)
	requireErrorText(t, err, "no dictionary")
	startServer(t, newWordCountApp(), config) // the address was released
}

func TestMapErrorRejectsBatchAndSuccessors(t *testing.T) {
	server, dir := startServer(t, newWordCountApp(), Config{}), t.TempDir()
	server.batchSize = 8
	err := server.Send(t.Context(), []string{
		writeFile(t, dir, "a", "kept\nkept\n"), writeFile(t, dir, "b", "lost\n"),
		writeFile(t, dir, "c", "lost\na bad one\n"), writeFile(t, dir, "d", "later\nlater\n"),
	}, nil)
	requireErrorText(t, err, dir+"/c:2: no such word", `"a bad one"`, "nothing from "+dir)
	if strings.Contains(err.Error(), "from "+dir+"/b:1 on") {
		server.expectResults("kept 2\n")
	} else { // the sender was slow enough for b to be a batch of its own
		server.expectResults("kept 2\nlost 1\n")
	}
}

func TestLineNumbersSpanBatches(t *testing.T) {
	server := startServer(t, newWordCountApp(), Config{})
	server.batchSize = 1
	err := server.sendText(strings.Repeat("word\n", 200_000) + "bad\n")
	requireErrorText(t, err, "-:200001: no such word")
	var from int
	_, rest, _ := strings.Cut(err.Error(), "nothing from -:")
	fmt.Sscan(rest, &from)
	server.expectResults(fmt.Sprintf("word %d\n", from-1))
}

func TestFailingCombinerChangesNothing(t *testing.T) {
	var others strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&others, "new%d x\nold y\n", i)
	}
	server := startServer(t, newConcatApp(), Config{Reducers: 3})
	requireNoError(t, server.sendText("old x\nkey v\n"))
	requireErrorText(t, server.sendText(others.String()+"key !\n"), `key "key": invalid value`) // in a reducer
	requireErrorText(t, server.sendText("old !\nold !\n"+others.String()), "invalid value")     // in a mapper
	requireNoError(t, server.sendText("key w\n"))
	server.expectResults("key vw\nold x\n")

	a := newConcatApp()
	a.CombineBytes, a.Combine = nil, func(a, b int64) int64 { return a / b }
	server = startServer(t, a, Config{Reducers: 1})
	requireNoError(t, server.sendText("a 8\nb 8\n"))
	requireErrorText(t, server.sendText("a 2\nb 0\nc 1\n"), `key "b": panic`, "divide by zero")
	requireErrorText(t, server.sendText("a 2\na 0\n"), "divide by zero")
	requireErrorText(t, server.sendText("a 2\nb two\n"), "-:2: ", "takes integers")
	requireNoError(t, server.sendText("b 2\n"))
	server.expectResults("a 8\nb 4\n")
}

func TestFailingReduceFailsOnlyTheShow(t *testing.T) {
	a := newWordCountApp()
	a.Reduce = func(*app.Task, []byte, iter.Seq[[]byte]) error { panic("oops") }
	server := startServer(t, a, Config{})
	for top := range 2 {
		requireNoError(t, server.sendText("word\n"))
		_, err := server.Show(t.Context(), io.Discard, top)
		requireErrorText(t, err, `key "word"`, "oops")
	}
}

func TestFullServerRejectsOnlyGrowth(t *testing.T) {
	server := startServer(t, newWordCountApp(), Config{Memory: 250})
	requireNoError(t, server.sendText("a b\n"))
	requireErrorText(t, server.sendText("a c\n"), "2 keys", "-memory of 250 B", "nothing from -:1 on")
	requireNoError(t, server.sendText("b\n"))
	server.expectResults("a 1\nb 2\n")

	server = startServer(t, newConcatApp(), Config{Memory: 1000})
	requireNoError(t, server.sendText("k v\n"))
	requireErrorText(t, server.sendText("k "+strings.Repeat("v", 1000)), "-memory")
	server.expectResults("k v\n")
}

func TestResentBatchCountsOnce(t *testing.T) {
	server := startServer(t, newWordCountApp(), Config{})
	old, current := server.dialServer(), server.dialServer()
	joined, err := submitAndWait(old, message.Request{Kind: message.Join}, "")
	requireNoError(t, err)
	batch := func(conn *connection, n uint64) error {
		_, err := submitAndWait(conn, message.Request{Kind: message.Batch, Sender: joined.Sender, Sequence: n}, "word\n")
		return err
	}
	requireNoError(t, errors.Join(batch(old, 1), batch(current, 1), batch(current, 2), batch(old, 2)))
	requireErrorIs(t, batch(current, 4), errUnknownSender)
	_, err = submitAndWait(current, message.Request{Kind: message.Leave, Sender: joined.Sender}, "")
	requireNoError(t, err)
	requireErrorIs(t, batch(old, 1), errUnknownSender)
	server.expectResults("word 2\n")
}

func TestSendersAreBounded(t *testing.T) {
	var s senderTable
	for id := range uint64(maxSenders + 50) {
		s.recordProgress(id, 0)
		s.recordProgress(0, id)
	}
	_, active := s.isCommitted(0, 1)
	_, silent := s.isCommitted(1, 1)
	if len(s.Known) != maxSenders || active != nil || silent != errUnknownSender {
		t.Errorf("%d senders; the active one gets %v, a silent one %v", len(s.Known), active, silent)
	}
}

func TestInvalidRequestEndsOnlyItsConnection(t *testing.T) {
	server := startServer(t, newWordCountApp(), Config{Mappers: 1})
	for range 5 { // more than there are buffers
		for _, invalid := range []string{"GET / HTTP/1.1\r\n\r\n", message.GetProtocol().Preamble + "\xfc\xff\xff\xff\xff"} {
			conn := server.dialRaw()
			io.WriteString(conn, invalid)
			io.Copy(io.Discard, conn)
		}
		for _, parts := range [][]message.Part{nil, {{Size: -1}}, {{Size: message.MaxTextSize}, {Size: 1}}, {{Size: 4}}} {
			conn := server.dialServer()
			if call := <-conn.startRequest(message.Request{Kind: message.Batch, Parts: parts}, []byte("word\n")).Done; call.Error == nil {
				t.Errorf("the parts %v were accepted for 5 bytes", parts)
			}
			<-conn.disconnected
		}
		conn := server.dialRaw()
		writeTruncatedBatch(t, conn)
		conn.Close()
	}
	requireNoError(t, server.sendText("word\n"))
	server.expectResults("word 1\n")
}

// A truncatingConn omits the last byte of each write.
type truncatingConn struct{ net.Conn }

func (c truncatingConn) Write(data []byte) (int, error) {
	_, err := c.Conn.Write(data[:len(data)-1])
	return len(data), err
}

func writeTruncatedBatch(t *testing.T, conn net.Conn) {
	request := message.Request{Kind: message.Batch, Parts: []message.Part{{Size: 5}}}
	newConnection(t.Context(), truncatingConn{conn}).startRequest(request, []byte("word\n"))
}

func TestClientsRejectOtherProtocolVersion(t *testing.T) {
	client := Client{Address: newSocketAddress(t)}
	listener, err := transport.Endpoint(client.Address).Listen()
	requireNoError(t, err)
	defer listener.Close()
	protocol := message.GetProtocol()
	protocol.Preamble = "mrlive 1\n"
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			protocol.Serve(conn, message.Service, new(session))
		}
	}()
	_, err = client.Show(t.Context(), io.Discard, 0)
	requireErrorIs(t, err, transport.ErrProtocolMismatch)
	requireErrorIs(t, client.Stop(t.Context()), transport.ErrProtocolMismatch)
	requireErrorIs(t, client.Send(t.Context(), []string{"-"}, nil), transport.ErrProtocolMismatch)
}

func TestShowInProgressCompletesDuringShutdown(t *testing.T) {
	server, text := startServer(t, newConcatApp(), Config{}), "k "+strings.Repeat("v", 3*pageSize)+"\n"
	requireNoError(t, server.sendText(text))
	reader, writer := io.Pipe()
	go func() {
		_, err := server.Show(t.Context(), writer, 0)
		writer.CloseWithError(err)
	}()
	reader.Read(make([]byte, 1))
	idle := server.dialServer()
	go server.shutDown()
	<-idle.disconnected
	if rest, err := io.ReadAll(reader); err != nil || string(rest) != text[1:] {
		t.Errorf("got %d more bytes and the error %v, expected %d", len(rest), err, len(text)-1)
	}
}

func TestCompressedAndUTF16Input(t *testing.T) {
	var compressed bytes.Buffer
	z := gzip.NewWriter(&compressed)
	io.WriteString(z, "\xef\xbb\xbfk a\r\nk b")
	requireNoError(t, z.Close())
	const utf16 = "\xff\xfek\x00 \x00\xe9\x00\r\x00\n\x00"

	server, dir := startServer(t, newConcatApp(), Config{}), t.TempDir()
	writeFile(t, dir, "1.gz", compressed.String())
	writeFile(t, dir, "2", utf16)
	writeFile(t, dir, "3", "")
	requireNoError(t, server.Send(t.Context(), []string{dir, "-"}, &compressed))
	requireNoError(t, server.sendText(utf16))
	server.expectResults("k abéabé\n")
	requireErrorText(t, server.sendText("\x1f\x8b\x08\x00"), "truncated")
	requireErrorText(t, server.Send(t.Context(), []string{dir, dir + "/missing"}, nil), "missing")
	server.expectResults("k abéabé\n")
}

func TestLongLineAndManyFiles(t *testing.T) {
	server, dir := startServer(t, newConcatApp(), Config{}), t.TempDir()
	long := strings.Repeat("v", 2*message.BatchSize+1)
	for i := range 2 * maxParts {
		writeFile(t, dir, strconv.Itoa(i), "k v")
	}
	requireNoError(t, server.Send(t.Context(), []string{dir, "-"}, strings.NewReader("long "+long)))
	server.expectResults("k " + long[:2*maxParts] + "\nlong " + long + "\n")
}

// Every line has all four words, so their counts differ if Show sees part of a batch.
func TestShowIsConsistentSnapshot(t *testing.T) {
	server := startServer(t, newWordCountApp(), Config{Mappers: 3, Reducers: 8})
	ctx, cancel := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer cancel()
	for range 3 {
		senders.Go(func() {
			for ctx.Err() == nil {
				server.Send(ctx, []string{"-"}, strings.NewReader("a b c d\n"))
			}
		})
	}
	for i := 1; i <= 50; i++ {
		requireNoError(t, server.sendText("a b c d\n"))
		var n int
		actual := server.showResults(i % 2 * 4)
		fmt.Sscanf(actual, "a %d", &n)
		if n < i || actual != fmt.Sprintf("a %d\nb %[1]d\nc %[1]d\nd %[1]d\n", n) {
			t.Fatalf("after %d lines of its own, show gives %q", i, actual)
		}
	}
}

func TestUnreadShowDoesNotBlockSenders(t *testing.T) {
	server := startServer(t, newConcatApp(), Config{})
	requireNoError(t, server.sendText("k "+strings.Repeat("v", 2*message.BatchSize)))
	for top := range 2 {
		err := server.dialServer().Call(message.MethodShow, &message.ShowRequest{Top: top}, new(message.Page))
		requireNoError(t, err)
	}
	requireNoError(t, server.sendText("other v\n"))
}

// newBlockingApp returns a word count whose Map closes mapStarted, and blocks until
// unblock is called.
func newBlockingApp() (a *app.App, mapStarted <-chan struct{}, unblock func()) {
	a, started, unblocked := newWordCountApp(), make(chan struct{}), make(chan struct{})
	count, begin := a.Map, sync.OnceFunc(func() { close(started) })
	a.Map = func(t *app.Task, word []byte) error {
		begin()
		<-unblocked
		return count(t, word)
	}
	return a, started, sync.OnceFunc(func() { close(unblocked) })
}

func TestStopFinishesPendingWork(t *testing.T) {
	a, mapStarted, unblock := newBlockingApp()
	defer unblock()
	config := Config{Address: newSocketAddress(t), State: t.TempDir()}
	server := startServer(t, a, config)
	sent, stopped := make(chan error), make(chan error)
	go func() { sent <- server.sendText("word\n") }()
	<-mapStarted
	server.expectResults("") // a blocked Map does not block Show
	idle := server.dialServer()
	go func() { stopped <- server.Stop(t.Context()) }()
	<-idle.disconnected // the shutdown has started
	unblock()
	requireNoError(t, errors.Join(<-stopped, <-sent))
	startServer(t, a, config).expectResults("word 1\n")
}

func TestSenderDetectsRestartWithoutState(t *testing.T) {
	for _, rest := range []string{"", "more\n"} {
		config := Config{Address: newSocketAddress(t)}
		server := startServer(t, newWordCountApp(), config)
		stdin, stdinWriter := io.Pipe()
		sent := make(chan error)
		go func() { sent <- server.Send(t.Context(), []string{"-"}, stdin) }()
		io.WriteString(stdinWriter, "word\n")
		for server.showResults(0) == "" {
		}
		requireNoError(t, server.shutDown())
		server = startServer(t, newWordCountApp(), config)
		io.WriteString(stdinWriter, rest)
		stdinWriter.Close()
		requireErrorIs(t, <-sent, errUnknownSender)
		server.expectResults("")
	}
}
