// Package flock provides an exclusive file lock among the processes of all hosts that
// share the file. The kernel releases the lock of a process that exits.
package flock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mapreduce/mr/internal/disk"
)

// ErrHeld means that the lock has another holder, or had one during the call.
var ErrHeld = errors.New("the lock is held")

// A Lock is held until it is released. Its holder may remove the file before that.
type Lock struct{ file *os.File }

// Acquire locks the file at path without waiting, and creates it with perm if it is
// missing. If the file cannot be opened, the error is an [*fs.PathError].
func Acquire(path string, perm fs.FileMode) (*Lock, error) {
	// NFS grants the lock only on a file that is open for writing.
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, perm)
	if err != nil {
		return nil, err
	}
	return lockFile(f)
}

// lockFile locks f, or closes it.
func lockFile(f *os.File) (*Lock, error) {
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		if err == syscall.EWOULDBLOCK {
			return nil, ErrHeld
		}
		return nil, fmt.Errorf("locking %s: %w; the file system must support flock", f.Name(), err)
	}
	l := &Lock{f}
	// The last holder, perhaps on another host, may have removed the file since it
	// was opened, and a lock on a removed file excludes no other process.
	directory, _ := filepath.Split(f.Name()) // not cleaned, unlike filepath.Dir
	disk.Revalidate(directory)
	lockedInfo, _ := f.Stat()
	pathInfo, _ := os.Lstat(f.Name())
	if !os.SameFile(lockedInfo, pathInfo) {
		l.Release()
		return nil, ErrHeld
	}
	return l, nil
}

// Release frees the lock at once. Closing the file would not: the lock lasts as
// long as any copy of the descriptor, and each child process has one from its fork
// to its exec.
func (l *Lock) Release() {
	syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	l.file.Close()
}
