package disk

import "syscall"

// startWriteback starts the writeback of the written bytes without waiting for it, which
// shortens a later Sync. It is only a hint.
func (f *File) startWriteback() {
	const write = 2 // SYNC_FILE_RANGE_WRITE
	syscall.SyncFileRange(int(f.f.Fd()), 0, 0, write)
}
