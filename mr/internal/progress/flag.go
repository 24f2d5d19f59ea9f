package progress

import "sync/atomic"

// GetFlag returns the flag that [Tracker.Mark] sets, for code that is compiled into a
// plugin and cannot import this package.
func (t *Tracker) GetFlag() *atomic.Bool { return &t.marked }
