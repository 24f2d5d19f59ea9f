package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

var (
	// ErrClosed is returned by [Pool.Submit] once [Pool.Close] has been called.
	ErrClosed = errors.New("pool: closed to new work")
	// ErrStopped is the cause with which [Pool.Stop] cancels a pool.
	ErrStopped = errors.New("pool: stopped")

	errGoexit = errors.New("pool: a function called runtime.Goexit")
)

// A PanicError reports a panic in a function that a pool ran.
type PanicError struct {
	Value any    // the argument of panic
	Stack []byte // of the goroutine that panicked
}

func (e *PanicError) Error() string { return fmt.Sprintf("pool: panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A Pool runs functions on a fixed number of goroutines, which take them from a FIFO
// queue.
//
// A pool is cancelled by its context, by [Pool.Stop], or by the first function that
// fails or panics. It then starts no function, and the context of the running functions
// is done. Without cancellation, each accepted function runs exactly once.
//
// Its methods are safe for concurrent use. Calling them from a submitted function can
// deadlock.
type Pool struct {
	ctx     context.Context // its cause is the first failure
	cancel  context.CancelCauseFunc
	queue   chan func(context.Context) error
	workers sync.WaitGroup
	drained chan struct{} // closed once err is set
	err     error         // the result of Close

	// The queue is closed only when no send is in progress and none can start.
	mu      sync.Mutex
	closed  bool
	senders sync.WaitGroup // incremented only under mu, while !closed
}

// defaultQueueCapacity holds all tasks of a default job, so that no worker spends time
// waking the submitter.
const defaultQueueCapacity = defaultTaskCount

// New starts a pool with workers goroutines and a queue of capacity queue. A value below
// 1 selects the default: GOMAXPROCS goroutines, a capacity of 1,024. The caller must
// call [Pool.Close] or [Pool.Stop].
func New(ctx context.Context, workers, queue int) *Pool {
	p := &Pool{queue: make(chan func(context.Context) error, getPositiveOrDefault(queue, defaultQueueCapacity)), drained: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	for range getPositiveOrDefault(workers, runtime.GOMAXPROCS(0)) {
		p.workers.Go(p.runWorker)
	}
	return p
}

func getPositiveOrDefault(n, fallback int) int {
	if n > 0 {
		return n
	}
	return fallback
}

// Submit queues f, and blocks while the queue is full. If it returns an
// error, which is [ErrClosed] or the cause of the pool's cancellation, f will
// not run.
func (p *Pool) Submit(f func(context.Context) error) error {
	if err := p.registerSender(); err != nil {
		return err
	}
	defer p.senders.Done()
	select {
	case p.queue <- f:
		return nil
	case <-p.ctx.Done():
		return context.Cause(p.ctx)
	}
}

// registerSender increments p.senders, unless the pool is cancelled or closed.
func (p *Pool) registerSender() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ctx.Err() != nil:
		return context.Cause(p.ctx)
	case p.closed:
		return ErrClosed
	}
	p.senders.Add(1)
	return nil
}

// Close shuts the pool down gracefully. It rejects new functions, and waits for those
// that are running, queued, or blocked in Submit. It returns nil if all succeeded, or
// else the cause of the pool's cancellation. Later calls return the same result.
func (p *Pool) Close() error {
	p.mu.Lock()
	isFirstCall := !p.closed
	p.closed = true
	p.mu.Unlock()
	if isFirstCall {
		p.senders.Wait()
		close(p.queue)
		p.workers.Wait()
		p.err = context.Cause(p.ctx)
		p.cancel(ErrClosed) // releases the context's resources
		close(p.drained)
	}
	<-p.drained
	return p.err
}

// Stop shuts the pool down immediately. It discards the queue, cancels the running
// functions and waits for them to return. It returns the earlier failure, if any. A
// concurrent Close returns [ErrStopped].
func (p *Pool) Stop() error {
	p.cancel(ErrStopped)
	if err := p.Close(); err != ErrStopped {
		return err
	}
	return nil
}

func (p *Pool) runWorker() {
	for {
		select {
		case f, ok := <-p.queue:
			if !ok || p.ctx.Err() != nil {
				return
			}
			p.callFunction(f)
		case <-p.ctx.Done():
			return
		}
	}
}

// callFunction runs f, and cancels the pool unless f returns nil.
func (p *Pool) callFunction(f func(context.Context) error) {
	err := errGoexit // the result if f neither returns nor panics
	defer func() {
		if v := recover(); v != nil {
			err = &PanicError{Value: v, Stack: debug.Stack()}
		}
		if err != nil {
			p.cancel(err)
		}
	}()
	err = f(p.ctx)
}
