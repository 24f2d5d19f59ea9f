// Package progress connects running work with its supervisor: the work reports that it
// is not stalled, how far it is and where its time goes, and learns whether it has been cancelled.
package progress

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Tracker is safe for concurrent use. The zero Tracker is never cancelled, and measures no time.
type Tracker struct {
	marked      atomic.Bool
	isCancelled atomic.Bool // soon after ctx has ended
	bytesRead   atomic.Int64
	ctx         context.Context
	startTime   time.Time

	mu          sync.Mutex
	clock       activityClock
	reassigned  Durations // from App
	inputs      inputMeter
	pipeline    pipelineMeter
	keyBytes    map[string]int64
	measurement Measurement // without Durations and HeavyKeys
}

// NewTracker returns a tracker for work that starts now, and is cancelled when ctx ends.
// ctx refers to the tracker until then.
func NewTracker(ctx context.Context) *Tracker {
	now := time.Now()
	t := &Tracker{ctx: ctx, startTime: now, clock: activityClock{switchTime: now}}
	context.AfterFunc(ctx, func() { t.isCancelled.Store(true) })
	return t
}

// Mark records progress. It is cheap enough to call for each record, since it writes
// only once after each [Tracker.Reset].
func (t *Tracker) Mark() {
	if !t.marked.Load() {
		t.marked.Store(true)
	}
}

// AddBytesRead is Mark for a read of byteCount bytes of input.
func (t *Tracker) AddBytesRead(byteCount int) {
	t.bytesRead.Add(int64(byteCount))
	t.advanceInput(int64(byteCount))
	t.Mark()
}

// GetBytesRead returns the sum of all calls of [Tracker.AddBytesRead].
func (t *Tracker) GetBytesRead() int64 { return t.bytesRead.Load() }

// Tick is Mark, and returns the cause of the cancellation if the work must stop.
func (t *Tracker) Tick() error {
	t.Mark()
	if t.ctx != nil && t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	return nil
}

// IsCancelled becomes true soon after [Tracker.Tick] would fail. It is cheap enough to call for each record.
func (t *Tracker) IsCancelled() bool { return t.isCancelled.Load() }

// Reset reports whether there has been progress since the previous call.
func (t *Tracker) Reset() bool { return t.marked.Swap(false) }
