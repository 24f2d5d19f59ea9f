package live

import (
	"bytes"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/live/internal/message"
)

// startTestPipeline returns a pipeline with one sender, and a function that submits its next batch.
func startTestPipeline(t *testing.T, a *app.App, stateDirectory string) (_ *pipeline, submitBatch func(text string) <-chan message.Reply) {
	config := Config{State: stateDirectory, Mappers: 1, Reducers: 1, Memory: DefaultMemory, compactionSlack: defaultCompactionSlack, Log: func(string) {}}
	p, err := startPipeline(a, new(apptask.Env), config)
	requireNoError(t, err)
	next := message.Request{Kind: message.Batch, Sender: (<-p.submitRequest(message.Request{Kind: message.Join}, nil)).Sender}
	return p, func(text string) <-chan message.Reply {
		b := <-p.freeBuffers
		b.text, next.Parts = []byte(text), []message.Part{{Size: len(text)}}
		next.Sequence++
		return p.submitRequest(next, b)
	}
}

func TestShutdownAbandonsBlockedApp(t *testing.T) {
	for name, text := range map[string]string{"Map": "block\n", "combiner in a mapper": "new 1\nnew wait\n", "combiner in a reducer": "k wait\n"} {
		t.Run(name, func(t *testing.T) {
			directory := t.TempDir()
			synctest.Test(t, func(t *testing.T) {
				a, original, unblock := newConcatApp(), newConcatApp(), make(chan struct{})
				a.Map = func(task *app.Task, line []byte) error {
					if bytes.Equal(line, []byte("block")) {
						<-unblock
					}
					return original.Map(task, line)
				}
				a.CombineBytes = func(accumulator, value []byte) ([]byte, error) {
					<-unblock
					return original.CombineBytes(accumulator, value)
				}
				p, submitBatch := startTestPipeline(t, a, directory)
				<-submitBatch("k acknowledged\n")
				blocked := submitBatch(text)
				requireNoError(t, p.shutDown(new(sync.WaitGroup), func(string) {}))

				// The state is free, and a call that returns late does not change it.
				successor, _ := startTestPipeline(t, original, directory)
				close(unblock)
				if r, isAcknowledged := <-blocked; isAcknowledged {
					t.Errorf("the abandoned batch got the reply %+v", r)
				}
				requireNoError(t, successor.drainAndClose())
			})
			startServer(t, newConcatApp(), Config{State: directory}).expectResults("k acknowledged\n")
		})
	}
}

func TestShutdownWaitsWhileBatchesFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newWordCountApp()
		a.Map = func(*app.Task, []byte) error { time.Sleep(shutdownTimeout - time.Second); return nil }
		p, submitBatch := startTestPipeline(t, a, "")
		submitBatch("first\n")
		submitBatch("second\n")
		last := submitBatch("third\n")
		requireNoError(t, p.shutDown(new(sync.WaitGroup), func(text string) { t.Error(text) }))
		if r, isAcknowledged := <-last; !isAcknowledged || r.Err != "" {
			t.Errorf("the last batch got %+v, %t", r, isAcknowledged)
		}
	})
}
