// Package storage reads byte ranges of one version of a file, and detects a file that
// changes while a job reads it. It does not interpret the bytes.
//
// A [Tree] finds local files and remote objects, and a [Store] reads them.
// A [Snapshot] identifies the version that a job planned to read,
// and a [RangeChecksum] the bytes that a task did read.
package storage

import (
	"io"
	"os"

	"mapreduce/mr/internal/disk"
)

// A Store provides read access to files. It returns an [*fs.PathError] for an operation
// that may succeed on a retry.
type Store interface {
	// GetVersion returns the current version of the file at path, following symbolic links.
	GetVersion(path string) (FileVersion, error)
	// Open opens the file at path, and returns the version that it opened.
	Open(path string) (File, FileVersion, error)
}

// A File is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
}

// Local is the [Store] of the host's file systems. The zero Local is ready for use.
type Local struct {
	Disk disk.Disk // opens and reads the files; tests inject faults through it
}

// GetVersion implements [Store].
func (Local) GetVersion(path string) (FileVersion, error) {
	info, err := os.Stat(path)
	if err != nil {
		return FileVersion{}, err
	}
	return NewFileVersion(info), nil
}

// Open implements [Store].
func (l Local) Open(path string) (File, FileVersion, error) {
	file, err := l.Disk.Open(path)
	if err != nil {
		return nil, FileVersion{}, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, FileVersion{}, err
	}
	return file, NewFileVersion(info), nil
}
