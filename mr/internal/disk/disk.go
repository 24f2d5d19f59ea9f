// Package disk is the fault-injection seam for a job's file operations: a test can fail,
// or crash at, each operation in turn.
package disk

import (
	"os"
	"syscall"
	"time"
)

// A Disk performs file operations. The zero Disk injects no fault.
type Disk struct {
	// BeforeOperation, if set, is called before each operation. If it returns an error,
	// the operation fails with it and has no effect.
	BeforeOperation func(op, path string) error
	// SyncTimeout, if not zero, is how long a sync may take before it fails.
	SyncTimeout time.Duration

	fence fence
}

func (d Disk) runOperation(op, path string, f func() error) error {
	if d.BeforeOperation != nil {
		if err := d.BeforeOperation(op, path); err != nil {
			return &os.PathError{Op: op, Path: path, Err: err}
		}
	}
	return d.fence.restoreErrorPath(f())
}

// Mkdir creates a directory whose parent exists.
func (d Disk) Mkdir(path string) error {
	return d.runOperation("mkdir", path, func() error { return os.Mkdir(d.fence.rewritePath(path), 0o777) })
}

// Rename moves a file or directory, replacing any file at to.
func (d Disk) Rename(from, to string) error {
	return d.runOperation("rename", from, func() error { return d.rename(from, to) })
}

// rename is os.Rename without its lstat of the destination, which would take a tenth of
// a busy coordinator's CPU time.
func (d Disk) rename(from, to string) error {
	fencedFrom, fencedTo := d.fence.rewritePath(from), d.fence.rewritePath(to)
	err := syscall.Rename(fencedFrom, fencedTo)
	for err == syscall.EINTR {
		err = syscall.Rename(fencedFrom, fencedTo)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// Remove removes path recursively. A missing path is not an error.
func (d Disk) Remove(path string) error {
	return d.runOperation("remove", path, func() error { return os.RemoveAll(d.fence.rewritePath(path)) })
}

// Sync makes a file's content, or a directory's entries, durable.
func (d Disk) Sync(path string) error {
	return d.syncWithTimeout(path, func() error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return f.Sync()
	})
}

// Create opens an empty file for writing.
func (d Disk) Create(path string) (*File, error) {
	return d.openForWriting(path, os.O_CREATE|os.O_TRUNC)
}

// OpenForAppend opens an existing file for writing at its end.
func (d Disk) OpenForAppend(path string) (*File, error) { return d.openForWriting(path, os.O_APPEND) }

func (d Disk) openForWriting(path string, flags int) (file *File, err error) {
	err = d.runOperation("open", path, func() error {
		f, err := os.OpenFile(d.fence.rewritePath(path), os.O_WRONLY|flags, 0o666)
		if err == nil {
			file = &File{disk: d, f: f, path: path}
		}
		return err
	})
	return file, err
}

// A File is open for writing.
type File struct {
	disk Disk
	f    *os.File
	path string

	// WritesBackEarly is for a file that will be synced. Its writeback then overlaps with writing it.
	WritesBackEarly bool
	dirtySize       int
}

// writebackSize is the size of dirty data after which [File.WritesBackEarly] starts a writeback.
const writebackSize = 4 << 20

// Write implements io.Writer.
func (f *File) Write(p []byte) (n int, err error) {
	if f.dirtySize >= writebackSize && f.WritesBackEarly {
		f.startWriteback()
		f.dirtySize = 0
	}
	f.dirtySize += len(p)
	err = f.disk.runOperation("write", f.path, func() (err error) {
		n, err = f.f.Write(p)
		return err
	})
	return n, err
}

// Truncate sets the length of the file to size bytes.
func (f *File) Truncate(size int64) error {
	return f.disk.runOperation("truncate", f.path, func() error { return f.f.Truncate(size) })
}

// Sync makes the written bytes durable.
func (f *File) Sync() error { return f.disk.syncWithTimeout(f.path, f.f.Sync) }

// Close closes the file. A network file system may report a failed write here.
func (f *File) Close() error { return f.f.Close() }
