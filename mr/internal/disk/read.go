package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// Open opens an existing file for reading. Its operations are "open-read" and "read".
func (d Disk) Open(path string) (file *ReadOnlyFile, err error) {
	err = d.runOperation("open-read", path, func() error {
		f, err := openForReading(path)
		if err == nil {
			file = &ReadOnlyFile{d, f}
		}
		return err
	})
	return file, err
}

// openForReading is os.Open without the attempt to add the file to the poller, which
// fails for a regular file and takes five more system calls.
func openForReading(path string) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if err != syscall.EINTR {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// A ReadOnlyFile is open for reading.
type ReadOnlyFile struct {
	disk Disk
	f    *os.File
}

// ReadAt implements io.ReaderAt.
func (f *ReadOnlyFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.runOperation("read", f.f.Name(), func() (err error) {
		n, err = f.f.ReadAt(p, offset)
		return err
	})
	return n, err
}

// Stat returns the metadata of the open file, whatever its path names now.
func (f *ReadOnlyFile) Stat() (fs.FileInfo, error) { return f.f.Stat() }

// Close closes the file.
func (f *ReadOnlyFile) Close() error { return f.f.Close() }
