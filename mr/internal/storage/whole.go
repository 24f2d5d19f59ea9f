package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

// errModified is retryable, since only the times of the file may have changed.
var errModified = errors.New("the file was modified while it was read")

// A WholeReader gives random access to all of a snapshot, and computes its checksum. Bytes
// that are read in order are hashed at once, and so are read only once. It is safe for
// concurrent use.
type WholeReader struct {
	source *SnapshotReader

	mu               sync.Mutex
	hasher           *RangeHasher // nil after Close
	hasUnhashedReads bool
	err              error // the first of source
}

// NewWholeReader returns a reader that writes to hasher, an empty range at offset 0, until it
// is closed.
func (r *SnapshotReader) NewWholeReader(hasher *RangeHasher) *WholeReader {
	return &WholeReader{source: r, hasher: hasher}
}

// ReadAt implements io.ReaderAt for offsets within [Snapshot.Size].
func (w *WholeReader) ReadAt(buffer []byte, offset int64) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasher == nil {
		return 0, fs.ErrClosed
	}
	byteCount, err := w.source.ReadAt(buffer, offset)
	if offset == w.hasher.end {
		w.hasher.Write(buffer[:byteCount])
	} else {
		w.hasUnhashedReads = true
	}
	if err != io.EOF && w.err == nil {
		w.err = err
	}
	return byteCount, err
}

// OpenFile opens the file again, or a temporary copy of an object, for a child process. The
// caller closes it.
func (w *WholeReader) OpenFile() (*os.File, error) {
	if _, isRemote := w.source.snapshot.Store.(Remote); isRemote {
		return w.copyToTemporaryFile()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hasUnhashedReads = true
	return os.Open(w.source.snapshot.Path)
}

func (w *WholeReader) copyToTemporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "mr-input-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(w, 0, w.source.snapshot.Size))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Close ends all reads, and returns the first error of the file.
func (w *WholeReader) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hasher = nil
	return w.err
}

// CompleteChecksum hashes the rest of the file through buffer, calling checkCancelled
// before each read. It must follow all reads, and precede Close.
func (w *WholeReader) CompleteChecksum(buffer []byte, checkCancelled func() error) error {
	snapshot, opened := &w.source.snapshot, w.source.version
	for w.hasher.end < snapshot.Size {
		if err := checkCancelled(); err != nil {
			return err
		}
		if _, err := w.ReadAt(buffer[:min(int64(len(buffer)), snapshot.Size-w.hasher.end)], w.hasher.end); err != nil {
			return err
		}
	}
	if !w.hasUnhashedReads {
		return nil
	}
	// The checksum describes the unhashed reads only if there was no write in between.
	current, err := snapshot.Store.GetVersion(snapshot.Path)
	if err == nil && current != opened {
		if err = snapshot.compareFile(w.source.file, current); err == nil {
			err = &fs.PathError{Op: "read", Path: snapshot.Path, Err: errModified}
		}
	}
	return err
}
