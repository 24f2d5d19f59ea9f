package coordinator

// A sequential source (a large compressed file, an archive, a stream) cannot be divided
// before it is decoded. So a feeder decodes it while the stage runs, and adds a task for each
// chunk. A chunk's files are released when its task is done. If the task must run again,
// the feeder makes another pass over the source, which stores only the requested chunks.
//
// Chunks are deterministic, so a task's index identifies its input in every run: after the
// planned splits, the sources take the indexes in turn. Each commit has the digest of its
// chunk, with which every later pass is compared.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"mapreduce/mr/internal/input"
)

// maxWaitingChunks is how many stored chunks of one source may be waiting for a worker,
// including the one that is being written.
const maxWaitingChunks = 3

var errPassComplete = errors.New("no later chunk is requested")

// A feeder supplies the tasks of one stage with the chunks of one source.
type feeder struct {
	*taskServices
	stage                   *stage
	source                  *input.SequentialSource
	firstIndex, indexStride int           // of its tasks
	waitingChunks           chan struct{} // a semaphore of maxWaitingChunks

	mu             sync.Mutex
	tasks          map[int]*task // by chunk index
	requested      map[int]bool  // the chunks of idle tasks that are not stored
	isComplete     bool          // tasks has, or is about to have, every chunk
	needsDiscovery bool          // the next pass must read the whole source
	isRunning      bool
}

// A taskChunk is the input of a task that a feeder has added.
type taskChunk struct {
	feeder *feeder
	index  int

	// Guarded by the task's lock.
	decoded   input.DecodedChunk // from the latest pass that stored it
	isStored  bool
	isWaiting bool // it is counted in waitingChunks
}

// addTask creates the unscheduled task of a chunk.
func (f *feeder) addTask(chunkIndex int, size int64, digest string) *task {
	t := &task{
		taskServices: f.taskServices, stage: f.stage, index: f.firstIndex + chunkIndex*f.indexStride,
		inputSize: size, inputDigest: digest, chunk: &taskChunk{feeder: f, index: chunkIndex},
	}
	f.observer.recordNewTask(t)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tasks[chunkIndex] = t
	return t
}

// listTasks returns the tasks in input order.
func (f *feeder) listTasks() []*task {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.tasks), func(a, b *task) int { return a.index - b.index })
}

// requestDiscovery makes the next pass add all missing tasks, and keeps the stage pending
// until then. It returns false if none can be missing.
func (f *feeder) requestDiscovery() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isComplete {
		return false
	}
	f.isComplete, f.needsDiscovery = true, true
	f.queue.addPending(f.stage, +1)
	return true
}

// requestChunks stores the chunks of those of tasks that belong to f, in the background,
// and offers each task when its chunk is ready.
func (f *feeder) requestChunks(tasks []*task) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range tasks {
		if t.chunk != nil && t.chunk.feeder == f {
			f.requested[t.chunk.index] = true
		}
	}
	if !f.isRunning && (f.needsDiscovery || len(f.requested) > 0) {
		f.isRunning = true
		f.job.background.Go(f.runPasses)
	}
}

func (f *feeder) runPasses() {
	for pass := f.beginPass(); pass != nil; pass = f.beginPass() {
		if pass.isDiscovery {
			f.observer.recordDiscoveryStart(f)
		}
		if err := pass.readSource(); err != nil {
			f.job.stop(err)
			return
		}
		if pass.isDiscovery {
			f.observer.recordDiscoveryEnd(f)
			f.queue.addPending(f.stage, -1)
		}
	}
}

// beginPass returns nil if there is nothing to read.
func (f *feeder) beginPass() *sourcePass {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isRunning = f.needsDiscovery || len(f.requested) > 0; !f.isRunning {
		return nil
	}
	pass := &sourcePass{feeder: f, isDiscovery: f.needsDiscovery, lastIndex: -1}
	for index := range f.requested {
		pass.lastIndex = max(pass.lastIndex, index)
	}
	f.needsDiscovery = false
	return pass
}

// A sourcePass is one pass of a feeder over its source. It is an [input.ChunkConsumer].
type sourcePass struct {
	*feeder
	isDiscovery bool
	lastIndex   int // of the chunks that were requested when it began

	index     int   // of the current chunk
	task      *task // of the current chunk; nil if it has none yet
	isStoring bool  // the current chunk is counted in waitingChunks
}

func (p *sourcePass) readSource() error {
	err := p.source.ReadChunks(p.job.ctx, p.job.Stdin, p)
	switch {
	case errors.Is(err, errPassComplete):
		return nil
	case err == nil && p.index < p.lastIndex:
		return p.newChangeError()
	}
	return err
}

func (p *sourcePass) BeginChunk(index int) (mustStore bool, _ error) {
	if p.isStoring { // the pass has started again after a transient error
		<-p.waitingChunks
	}
	p.mu.Lock()
	p.index, p.task = index, p.tasks[index]
	p.isStoring = p.requested[index] || p.task == nil && p.isDiscovery
	p.mu.Unlock()
	if p.isStoring {
		select {
		case p.waitingChunks <- struct{}{}:
		case <-p.job.ctx.Done():
		}
	}
	return p.isStoring, context.Cause(p.job.ctx)
}

func (p *sourcePass) EndChunk(chunk input.DecodedChunk) error {
	t := p.task
	if t != nil && t.inputDigest != chunk.Digest {
		return p.newChangeError()
	}
	if p.isStoring {
		if t == nil {
			t = p.addTask(chunk.Index, chunk.Size, chunk.Digest)
			t.schedule(false)
			p.queue.addPending(p.stage, +1)
		}
		p.mu.Lock()
		delete(p.requested, chunk.Index)
		p.mu.Unlock()
		p.isStoring = false
		t.attachChunk(chunk)
	}
	if !p.isDiscovery && chunk.Index >= p.lastIndex {
		return errPassComplete
	}
	return nil
}

func (p *sourcePass) newChangeError() error {
	return &input.Error{Name: p.source.GetName(), Err: fmt.Errorf("chunk %d differs from an earlier read: %w", p.index, ErrSourceChanged)}
}

// attachChunk gives an idle task its stored chunk, and queues it.
func (t *task) attachChunk(chunk input.DecodedChunk) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chunk.decoded, t.chunk.isStored, t.chunk.isWaiting = chunk, true, true
	t.chunkName.Store(new(chunk.Split.String()))
	t.queue.offerTask(t, false)
}

// claimInput returns whether an attempt can read the input now. The caller holds the
// task's lock. A nil c, of a task without a chunk, is always readable.
func (c *taskChunk) claimInput() bool {
	if c != nil && c.isWaiting {
		c.isWaiting = false
		<-c.feeder.waitingChunks
	}
	return c == nil || c.isStored
}

// releaseFiles is called, under the task's lock, when a task is done and has no running attempt.
func (c *taskChunk) releaseFiles() {
	if c != nil {
		c.isStored = false
		c.feeder.source.ReleaseChunk(c.decoded)
	}
}
