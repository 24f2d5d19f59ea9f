package live

import (
	"fmt"
	"sync"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/live/internal/aggregate"
	"mapreduce/mr/live/internal/message"
)

// maxSyncGroupSize is the number of requests that can wait for one sync.
const maxSyncGroupSize = 1024

// An operation is a sender's request in the pipeline.
type operation struct {
	message.Request
	buffer *buffer       // for a batch, until it is committed
	mapped chan struct{} // closed once buffer.delta and err are set
	err    error
	reply  message.Reply
	result chan message.Reply // receives the reply once it is durable, or is closed on failure
}

// A buffer holds one batch, before and after its map.
type buffer struct {
	text  []byte
	delta aggregate.Delta
}

// A pipeline runs the stages that the package comment describes. Its buffers bound the
// memory for batches, independently of the number of senders.
type pipeline struct {
	store       store
	state       *state // nil without Config.State
	memoryLimit int64
	rowType     *message.RowType // nil if the app maps lines

	freeBuffers                      chan *buffer
	mapQueue, commitQueue, syncQueue chan *operation
	stages                           sync.WaitGroup

	// stateMutex is read-locked for each operation on the state, and locked to close
	// it. It is never held during a call of the app.
	stateMutex    sync.RWMutex
	isStateClosed bool
	progress      chan struct{} // signalled when the syncer has finished a group of requests

	failOnce sync.Once
	failed   chan struct{} // closed when an operation on the state has failed
	err      error         // set before failed is closed
}

// startPipeline runs the app's Setup and loads the state. The caller must call
// drainAndClose or shutDown.
func startPipeline(a *app.App, env *apptask.Env, c Config) (*pipeline, error) {
	sharedApp := program.ShareSetup(a)
	newProgram := func() (program.Program, error) {
		p := program.New(sharedApp)
		return p, p.SetUp(env)
	}
	rowType, err := describeRows(a)
	programs := make([]program.Program, c.Mappers)
	for i := 0; i < len(programs) && err == nil; i++ {
		programs[i], err = newProgram()
	}
	if err != nil {
		return nil, err
	}
	values, err := aggregate.New(a, newProgram, c.Reducers)
	if err != nil {
		return nil, err
	}
	buffers := 2*c.Mappers + 2 // per mapper one active and one queued; one being read, one being committed
	p := &pipeline{
		store:       store{Aggregate: values},
		rowType:     rowType,
		memoryLimit: c.Memory,
		freeBuffers: make(chan *buffer, buffers),
		mapQueue:    make(chan *operation, buffers),
		commitQueue: make(chan *operation, buffers),
		syncQueue:   make(chan *operation, maxSyncGroupSize),
		progress:    make(chan struct{}, 1),
		failed:      make(chan struct{}),
	}
	if c.State != "" {
		o, err := newAppIdentity(a, c)
		if err == nil {
			p.state, err = openState(c, o, &p.store)
		}
		if err != nil {
			p.store.Close()
			return nil, err
		}
		c.Log(fmt.Sprintf("the state in %s has %d keys", c.State, p.store.CountKeys()))
	}
	for range buffers {
		p.freeBuffers <- new(buffer)
	}
	for _, mapProgram := range programs {
		p.stages.Go(func() { p.runMapper(mapper{env, mapProgram, p.store.NewCollector(mapProgram)}) })
	}
	p.stages.Go(p.runCommitter)
	p.stages.Go(p.runSyncer)
	return p, nil
}

// submitRequest queues a request, with the buffer that holds its text if it is a batch.
// Requests take effect in the order of the calls.
func (p *pipeline) submitRequest(r message.Request, b *buffer) (done <-chan message.Reply) {
	op := &operation{Request: r, buffer: b, mapped: make(chan struct{}), result: make(chan message.Reply, 1)}
	if b != nil {
		p.mapQueue <- op
	} else {
		close(op.mapped)
	}
	p.commitQueue <- op
	return op.result
}

// releaseBuffer returns a buffer that was taken from p.buffers.
func (p *pipeline) releaseBuffer(b *buffer) {
	if cap(b.text) > 2*message.BatchSize { // enlarged for a long line
		b = new(buffer)
	}
	p.freeBuffers <- b
}

func (p *pipeline) runMapper(m mapper) {
	defer m.collector.Close()
	for op := range p.mapQueue {
		op.err = m.mapBatch(op.Parts, op.buffer)
		close(op.mapped)
	}
}

func (p *pipeline) runCommitter() {
	defer close(p.syncQueue)
	for op := range p.commitQueue {
		if <-op.mapped; p.getFailure() == nil {
			p.commitOperation(op)
		}
		if op.buffer != nil {
			p.releaseBuffer(op.buffer)
			op.buffer = nil
		}
		// A duplicate batch also waits for a sync, because its first copy may not be durable yet.
		p.syncQueue <- op
	}
}

func (p *pipeline) commitOperation(op *operation) {
	var e entry
	op.reply, e = p.store.applyRequest(op, p.memoryLimit)
	op.reply.IsDurable = p.state != nil
	if op.Kind == message.Join {
		op.reply.RowType = p.rowType
	}
	var pairs []aggregate.Pairs
	if e.Kind == entryBatch {
		pairs = op.buffer.delta.Pairs
	}
	if e.Kind != 0 {
		p.updateState(func(s *state) error { return s.appendEntry(e, pairs) })
	}
}

func (p *pipeline) runSyncer() {
	for op := range p.syncQueue {
		group := []*operation{op}
		for range len(p.syncQueue) {
			group = append(group, <-p.syncQueue)
		}
		p.updateState((*state).syncJournal)
		for _, op := range group {
			if p.getFailure() == nil {
				op.result <- op.reply
			}
			close(op.result)
		}
		select {
		case p.progress <- struct{}{}:
		default:
		}
	}
}

// recordFailure records an error of the state, unless it is nil. No request is
// acknowledged afterwards, because the file's content is unknown after a failed write or
// sync.
func (p *pipeline) recordFailure(err error) {
	if err != nil {
		p.failOnce.Do(func() {
			p.err = fmt.Errorf("saving the state in %s: %w; all acknowledged batches are kept: fix the cause and restart the server", p.state.dir, err)
			close(p.failed)
		})
	}
}

func (p *pipeline) getFailure() error {
	select {
	case <-p.failed:
		return p.err
	default:
		return nil
	}
}

// drainAndClose stops the stages after all submitted requests. It compacts the state to a
// snapshot, which any build of the app can adopt without calling its combiner.
func (p *pipeline) drainAndClose() error {
	close(p.mapQueue)
	close(p.commitQueue)
	p.stages.Wait()
	p.stateMutex.Lock()
	defer p.stateMutex.Unlock()
	if p.state != nil && p.getFailure() == nil && p.state.hasChanged {
		p.recordFailure(p.state.compactJournal())
	}
	p.closeState()
	p.store.Close()
	return p.getFailure()
}
