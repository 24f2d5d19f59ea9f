package transport

import (
	"io"
	"sync"
	"time"
)

// largeRequestBytes is the size from which a request can delay those behind it noticeably.
const largeRequestBytes = 64 << 10

// A TransferMonitor tells whether a server is receiving a large request. Later requests
// of the connection wait behind that one, so their absence does not mean that the client is
// dead. The zero TransferMonitor is ready for use, and is safe for concurrent use.
type TransferMonitor struct {
	mu           sync.Mutex
	byteCount    int       // received since the end of the previous request
	isWaiting    bool      // for the client to send more
	transferTime time.Time // when a large request last advanced
}

// GetLastTransferTime returns when bytes of a large request last arrived or were being
// decoded, or the zero time.
func (m *TransferMonitor) GetLastTransferTime() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updateTransferTime()
	return m.transferTime
}

func (m *TransferMonitor) updateTransferTime() {
	if m.byteCount >= largeRequestBytes && !m.isWaiting {
		m.transferTime = time.Now()
	}
}

// recordEvent calls change under the lock, at the end of the period that it changes.
func (m *TransferMonitor) recordEvent(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updateTransferTime()
	change()
}

func (m *TransferMonitor) recordRequestEnd() { m.recordEvent(func() { m.byteCount = 0 }) }

// A monitoredConn reports its reads to monitor.
type monitoredConn struct {
	io.ReadWriteCloser
	monitor *TransferMonitor
}

func (c monitoredConn) Read(buffer []byte) (int, error) {
	m := c.monitor
	m.recordEvent(func() { m.isWaiting = true })
	byteCount, err := c.ReadWriteCloser.Read(buffer)
	m.recordEvent(func() { m.isWaiting, m.byteCount = err != nil, m.byteCount+byteCount })
	return byteCount, err
}
