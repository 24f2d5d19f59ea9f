package pool

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Tests that run under synctest fail if they leak a goroutine.

var errInjected = errors.New("injected failure")

func expectError(t *testing.T, operation string, actual, expected error) {
	t.Helper()
	if !errors.Is(actual, expected) {
		t.Errorf("%s: error %v, expected %v", operation, actual, expected)
	}
}

// A saturatedPool has one function running, one queued and one blocked in Submit.
type saturatedPool struct {
	*Pool
	release   chan func() error // the running function calls the received function and returns its result
	submitted chan error        // from the waiting Submit
	callCount atomic.Int32      // of the other two functions
}

func newSaturatedPool(ctx context.Context, t *testing.T) *saturatedPool {
	p := &saturatedPool{Pool: New(ctx, 1, 1), release: make(chan func() error), submitted: make(chan error, 1)}
	expectError(t, "first Submit", p.Submit(func(ctx context.Context) error {
		select {
		case end := <-p.release:
			return end()
		case <-ctx.Done():
			time.Sleep(time.Second) // simulated cleanup
			return ctx.Err()
		}
	}), nil)
	expectError(t, "second Submit", p.Submit(p.countCall), nil)
	go func() { p.submitted <- p.Submit(p.countCall) }()
	synctest.Wait()
	if len(p.submitted) > 0 {
		t.Fatal("Submit returned while the queue was full")
	}
	return p
}

func (p *saturatedPool) countCall(context.Context) error {
	p.callCount.Add(1)
	return nil
}

func (p *saturatedPool) closeInBackground() <-chan error {
	closed := make(chan error, 1)
	go func() { closed <- p.Close() }()
	synctest.Wait()
	return closed
}

func (p *saturatedPool) expectCallCount(t *testing.T, expected int32) {
	t.Helper()
	if actual := p.callCount.Load(); actual != expected {
		t.Errorf("%d of the waiting functions ran, expected %d", actual, expected)
	}
}

func TestCloseFinishesWaitingWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newSaturatedPool(t.Context(), t)
		closed := p.closeInBackground()
		expectError(t, "Submit during Close", p.Submit(p.countCall), ErrClosed)
		p.release <- func() error { return nil }
		expectError(t, "Close", <-closed, nil)
		p.expectCallCount(t, 2)
		expectError(t, "waiting Submit", <-p.submitted, nil)
		expectError(t, "Submit after Close", p.Submit(p.countCall), ErrClosed)
		expectError(t, "Stop after Close", p.Stop(), nil)
		expectError(t, "second Close", p.Close(), nil)
	})
}

func TestStopDiscardsWaitingWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newSaturatedPool(t.Context(), t)
		closed, start := p.closeInBackground(), time.Now()
		expectError(t, "Stop", p.Stop(), nil)
		if elapsed := time.Since(start); elapsed != time.Second {
			t.Errorf("Stop took %v, expected 1s, the cleanup time of the running function", elapsed)
		}
		expectError(t, "interrupted Close", <-closed, ErrStopped)
		expectError(t, "waiting Submit", <-p.submitted, ErrStopped)
		expectError(t, "Submit after Stop", p.Submit(p.countCall), ErrStopped)
		p.expectCallCount(t, 0)
	})
}

func TestContextCancelsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		p := newSaturatedPool(ctx, t)
		cancel(errInjected)
		expectError(t, "waiting Submit", <-p.submitted, errInjected)
		expectError(t, "Close", p.Close(), errInjected)
		p.expectCallCount(t, 0)
	})
}

func TestFailureCancelsPool(t *testing.T) {
	for _, c := range []struct {
		name     string
		end      func() error
		expected error
	}{
		{"error", func() error { return errInjected }, errInjected},
		{"panic", func() error { panic(errInjected) }, errInjected},
		{"Goexit", func() error { runtime.Goexit(); return nil }, errGoexit},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newSaturatedPool(t.Context(), t)
			p.release <- c.end
			expectError(t, c.name+": waiting Submit", <-p.submitted, c.expected)
			expectError(t, c.name+": Stop", p.Stop(), c.expected)
			expectError(t, c.name+": Close", p.Close(), c.expected)
			p.expectCallCount(t, 0)
		})
	}
}

func TestPanicKeepsValueAndStack(t *testing.T) {
	p := New(t.Context(), 0, 0)
	expectError(t, "Submit", p.Submit(func(context.Context) error { panic(42) }), nil)
	err := p.Close()
	if e, ok := errors.AsType[*PanicError](err); !ok || e.Value != 42 || !strings.Contains(e.Error(), t.Name()) {
		t.Errorf("Close: %v, expected a PanicError of 42 with the function's stack", err)
	}
}

func TestAcceptedWorkRunsOnceDespiteClose(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		p, threshold := New(t.Context(), 1+rng.IntN(4), 1+rng.IntN(3)), 1+rng.Int32N(50)
		var accepted, ran atomic.Int32
		thresholdReached := make(chan struct{})
		count := func(context.Context) error {
			if ran.Add(1) == threshold {
				close(thresholdReached)
			}
			return nil
		}
		var submitters sync.WaitGroup
		for range 4 {
			submitters.Go(func() {
				for i := 0; i < 100 && p.Submit(count) == nil; i++ {
					accepted.Add(1)
				}
			})
		}
		<-thresholdReached
		expectError(t, "Close", p.Close(), nil)
		ranByClose := ran.Load()
		submitters.Wait()
		if ranByClose != accepted.Load() {
			t.Fatalf("%d functions ran of %d accepted", ranByClose, accepted.Load())
		}
	}
}
