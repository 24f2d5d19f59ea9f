package storage

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"mapreduce/mr/internal/progress"
)

// The ways in which a file can differ from its [Snapshot].
var (
	ErrReplaced  = errors.New("the file was replaced")
	ErrShrunk    = errors.New("the file shrank")
	ErrGrown     = errors.New("the file is compressed, UTF-16 or listed in a _SUCCESS, and grew")
	ErrRewritten = errors.New("the file was rewritten")
)

func newChangeError(change error) error {
	return fmt.Errorf("%w during the job: run the job again, on a copy if the file keeps changing", change)
}

// EdgeSize is the number of bytes at each end of a file that [Snapshot.EdgeChecksum] covers.
const EdgeSize = 4 << 10

const verifyBufferSize = 256 << 10

var edgeBuffers = sync.Pool{New: func() any { return new([EdgeSize]byte) }}

// A Snapshot identifies the content that a file had when a job was planned. It does
// not require equal timestamps, which change without the content.
type Snapshot struct {
	Store        Store
	Path         string
	Inode        uint64
	Size         int64
	EdgeChecksum uint32 // the CRC-32 of the last and the first EdgeSize bytes within Size
	CanGrow      bool   // appending to the file is not a change
	// StableVersion, unless it is zero, is a version that proves the content unchanged.
	StableVersion FileVersion
}

// Inspect returns the version and the [Snapshot.EdgeChecksum] of the file at path. It
// calls checkHead with the first [EdgeSize] bytes and the file, which are valid during the call.
func Inspect(store Store, path string, checkHead func(head []byte, file io.ReaderAt) error) (_ FileVersion, edgeChecksum uint32, _ error) {
	file, version, err := store.Open(path)
	if err != nil {
		return FileVersion{}, 0, err
	}
	defer file.Close()
	buffer := edgeBuffers.Get().(*[EdgeSize]byte)
	defer edgeBuffers.Put(buffer)
	head := buffer[:min(version.Size, EdgeSize)]
	if edgeChecksum, err = computeEdgeChecksum(file, version.Size, head); err == nil {
		err = checkHead(head, file)
	}
	return version, edgeChecksum, err
}

// computeEdgeChecksum reads both ends of the first size bytes of file into edge, the start last.
func computeEdgeChecksum(file io.ReaderAt, size int64, edge []byte) (checksum uint32, _ error) {
	for offset := size - int64(len(edge)); ; offset = 0 {
		if _, err := file.ReadAt(edge, offset); err == io.EOF {
			return 0, newChangeError(ErrShrunk)
		} else if err != nil {
			return 0, err
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, edge)
		if offset == 0 {
			return checksum, nil
		}
	}
}

// compareFile returns an error if file, which has the given version, cannot have the content of s.
func (s *Snapshot) compareFile(file io.ReaderAt, version FileVersion) error {
	switch {
	case version == s.StableVersion:
		return nil
	case version.Inode != s.Inode:
		return newChangeError(ErrReplaced)
	case version.Size < s.Size:
		return newChangeError(ErrShrunk)
	case version.Size > s.Size && !s.CanGrow:
		return newChangeError(ErrGrown)
	}
	buffer := edgeBuffers.Get().(*[EdgeSize]byte)
	defer edgeBuffers.Put(buffer)
	checksum, err := computeEdgeChecksum(file, s.Size, buffer[:min(s.Size, EdgeSize)])
	if err == nil && checksum != s.EdgeChecksum {
		return newChangeError(ErrRewritten)
	}
	return err
}

// Open opens the file if its inode, size and edges match s. The reader adds the bytes
// that it reads to tracker, which may be nil.
func (s Snapshot) Open(tracker *progress.Tracker) (*SnapshotReader, error) {
	defer tracker.BeginActivity(progress.Reading).EndActivity()
	file, version, err := s.Store.Open(s.Path)
	if err != nil {
		return nil, err
	}
	if err := s.compareFile(file, version); err != nil {
		file.Close()
		return nil, err
	}
	return &SnapshotReader{snapshot: s, file: file, tracker: tracker, version: version, openTime: time.Now()}, nil
}

// Check returns the current version of the file, or the error of [Snapshot.Open].
func (s Snapshot) Check() (FileVersion, error) {
	if remote, isRemote := s.Store.(Remote); isRemote {
		return remote.GetVersion(s.Path)
	}
	reader, err := s.Open(nil)
	if err != nil {
		return FileVersion{}, err
	}
	reader.Close()
	return reader.version, nil
}

// A SnapshotReader reads the file of a [Snapshot]. It must be closed.
type SnapshotReader struct {
	snapshot Snapshot
	file     File
	tracker  *progress.Tracker
	version  FileVersion // at openTime
	openTime time.Time
}

// ReadAt implements io.ReaderAt. If the file ends before [Snapshot.Size], it returns
// [ErrShrunk] instead of io.EOF.
func (r *SnapshotReader) ReadAt(buffer []byte, offset int64) (int, error) {
	defer r.tracker.BeginActivity(progress.Reading).EndActivity()
	byteCount, err := r.file.ReadAt(buffer, offset)
	if r.tracker != nil {
		r.tracker.AddBytesRead(byteCount)
	}
	if err == io.EOF && offset+int64(byteCount) < r.snapshot.Size {
		err = newChangeError(ErrShrunk)
	}
	return byteCount, err
}

// Close closes the file.
func (r *SnapshotReader) Close() error { return r.file.Close() }

// Revalidate repeats the check of [Snapshot.Open] after reading. If the version of the
// file has changed since then, it also verifies expected, the range that was read.
// It returns the value for [RangeChecksum.Version].
func (r *SnapshotReader) Revalidate(expected RangeChecksum) (FileVersion, error) {
	current, err := r.snapshot.Store.GetVersion(r.snapshot.Path)
	if stable := r.version.KeepIfStable(r.openTime); err == nil && current == stable {
		return stable, nil // any write since Open would have changed the version
	}
	if err == nil {
		err = r.snapshot.compareFile(r.file, current)
	}
	switch {
	case err != nil:
		return FileVersion{}, err
	case current == r.version:
		return current.KeepIfStable(r.openTime), nil
	}
	verified := current.KeepIfStable(time.Now())
	return verified, r.VerifyRange(context.Background(), expected)
}

// VerifyRange reads the range of expected, and returns [ErrRewritten] if its checksum differs.
func (r *SnapshotReader) VerifyRange(ctx context.Context, expected RangeChecksum) error {
	buffer := make([]byte, min(expected.End-expected.Start, verifyBufferSize))
	var hasher RangeHasher
	for hasher.Reset(expected.Algorithm, expected.Start); hasher.end < expected.End; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		chunk := buffer[:min(int64(len(buffer)), expected.End-hasher.end)]
		if _, err := r.ReadAt(chunk, hasher.end); err != nil {
			return err
		}
		hasher.Write(chunk)
	}
	if hasher.getSum() != expected.Sum {
		return newChangeError(fmt.Errorf("%w between bytes %d and %d", ErrRewritten, expected.Start, expected.End))
	}
	return nil
}
