// Package biased provides a mutex that costs the goroutine that owns it no
// atomic write, until another goroutine first locks it.
package biased

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Mutex is biased towards one goroutine, its owner. The owner locks it with
// TryLockBiased: it sets held, and then reads revoked. The first Lock by another
// goroutine sets revoked, and then waits until held is false. This is Dekker's
// algorithm, in which each side needs a memory barrier between its write and its
// read. The revoking side executes the barrier on all processors, so that the
// owner needs none. From then on, all goroutines use Lock.
//
// A Mutex needs a call of Init before its first use.
type Mutex struct {
	owner   uintptr
	held    uint32 // 1 while the owner holds the lock through the bias; only the owner writes it
	revoked atomic.Bool
	mu      sync.Mutex
}

// Init makes the calling goroutine the owner.
func (m *Mutex) Init() {
	m.owner = GetGoroutineID()
	// The race detector does not model the barrier.
	m.revoked.Store(m.owner == 0 || raceEnabled)
}

// IsOwner reports whether the caller is the owner. It is true for all goroutines
// on a platform without goroutine IDs.
func (m *Mutex) IsOwner() bool { return GetGoroutineID() == m.owner }

// TryLockBiased locks m if callerID, the result of [GetGoroutineID], is the
// owner's and the bias is not revoked. The parameter keeps it inlinable.
//
//go:norace
func (m *Mutex) TryLockBiased(callerID uintptr) bool {
	if callerID != m.owner {
		return false
	}
	m.held = 1
	if m.revoked.Load() {
		m.held = 0
		return false
	}
	return true
}

// UnlockBiased undoes a successful TryLockBiased.
func (m *Mutex) UnlockBiased() { m.held = 0 }

// GetHeldFlag returns the word that UnlockBiased clears, for code that is compiled into a
// plugin and cannot import this package.
func (m *Mutex) GetHeldFlag() *uint32 { return &m.held }

// Lock locks m from any goroutine.
func (m *Mutex) Lock() {
	m.mu.Lock()
	if m.revoked.Load() || m.IsOwner() {
		return
	}
	m.revoked.Store(true)
	executeGlobalBarrier()
	for atomic.LoadUint32(&m.held) != 0 {
		runtime.Gosched()
	}
	executeGlobalBarrier() // UnlockBiased is no release operation
}

// Unlock undoes Lock.
func (m *Mutex) Unlock() { m.mu.Unlock() }

// Revoke makes all later calls of TryLockBiased fail. The caller must have
// locked m with Lock.
func (m *Mutex) Revoke() { m.revoked.Store(true) }

// executeGlobalBarrier synchronizes with every goroutine, by stopping the world.
func executeGlobalBarrier() { runtime.ReadMemStats(new(runtime.MemStats)) }
