package transport

import (
	"io"
	"net"
	"net/rpc"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// Block is exported because net/rpc requires that of argument types.
type Block struct {
	Index   int
	payload []byte
}

func (b *Block) GetPayload() []byte        { return b.payload }
func (b *Block) SetPayload(payload []byte) { b.payload = payload }

// An echoReceiver records the order of its requests, and answers once unblocked is closed.
type echoReceiver struct {
	indexes   []int
	unblocked chan struct{}
}

func (r *echoReceiver) ReceiveRequest(request any, payload *io.LimitedReader) (err error) {
	block := request.(*Block)
	r.indexes = append(r.indexes, block.Index)
	block.payload, err = io.ReadAll(payload)
	return err
}

func (r *echoReceiver) Echo(request, reply *Block) error {
	<-r.unblocked
	*reply = *request
	return nil
}

func startEchoServer(t *testing.T) (_ *rpc.Client, _ *echoReceiver, serverConn net.Conn) {
	protocol := Protocol{Preamble: "test 1\n", MaxMessageBytes: 1 << 10, MaxPayloadBytes: 8, MaxPendingCalls: 2}
	receiver := &echoReceiver{unblocked: make(chan struct{})}
	clientConn, serverConn := net.Pipe()
	go protocol.Serve(serverConn, "S", receiver)
	client, _ := protocol.NewClient(clientConn)
	t.Cleanup(func() { client.Close() })
	return client, receiver, serverConn
}

func TestPendingCallsAreLimitedAndAnsweredAfterReadDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, receiver, serverConn := startEchoServer(t)
		var calls []*rpc.Call
		for index := range 3 {
			calls = append(calls, client.Go("S.Echo", &Block{index, []byte{byte(index)}}, new(Block), nil))
		}
		synctest.Wait()
		if expected := []int{0, 1}; !slices.Equal(receiver.indexes, expected) {
			t.Errorf("received the requests %v, expected %v", receiver.indexes, expected)
		}
		serverConn.SetReadDeadline(time.Now())
		close(receiver.unblocked)
		for index, call := range calls {
			<-call.Done
			if reply := call.Reply.(*Block); call.Error != nil || !slices.Equal(reply.payload, []byte{byte(index)}) {
				t.Errorf("call %d returned %v, %v", index, reply, call.Error)
			}
		}
	})
}

func TestOversizePayloadFailsCall(t *testing.T) {
	client, _, _ := startEchoServer(t)
	expectErrorIs(t, client.Call("S.Echo", &Block{payload: make([]byte, 9)}, new(Block)), errMessageTooLarge)
}
