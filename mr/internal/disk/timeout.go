package disk

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrSyncTimeout means that a sync has not returned within [Disk.SyncTimeout].
var ErrSyncTimeout = errors.New("no reply from the file system")

// syncWithTimeout is do for a sync. The system call cannot be interrupted, so after
// a timeout its goroutine remains until it returns.
func (d Disk) syncWithTimeout(path string, sync func() error) error {
	if d.SyncTimeout == 0 {
		return d.runOperation("sync", path, sync)
	}
	result := make(chan error, 1)
	go func() { result <- d.runOperation("sync", path, sync) }()
	select {
	case err := <-result:
		return err
	case <-time.After(d.SyncTimeout):
		return &os.PathError{Op: "sync", Path: path, Err: fmt.Errorf("%w within %v; increase -timeout if it is merely slow", ErrSyncTimeout, d.SyncTimeout)}
	}
}
