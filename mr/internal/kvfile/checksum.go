package kvfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/progress"
)

// ErrCorrupt is wrapped by the error for a file that is missing or differs from
// what was written.
var ErrCorrupt = errors.New("corrupt")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Sum is the length and checksum of a file. The zero Sum is that of an empty file.
type Sum struct {
	Bytes int64
	CRC   uint32 // CRC-32C
}

// Write adds p to the bytes that s describes.
func (s *Sum) Write(p []byte) (int, error) {
	s.Bytes += int64(len(p))
	s.CRC = crc32.Update(s.CRC, castagnoli, p)
	return len(p), nil
}

// Verify reads the file at path. The error is [ErrCorrupt] if it is missing or
// does not match s.
func (s Sum) Verify(path string) error {
	return s.verifyRange(Source{Tracker: new(progress.Tracker)}, path, 0, math.MaxInt64, 0)
}

// VerifyFrom is [Sum.Verify] through source, for the bytes of s, which others may follow in the file.
func (s Segment) VerifyFrom(source Source) error {
	return s.verifyRange(source, s.Path, s.Offset, s.Bytes, s.InitialCRC)
}

func (s Sum) verifyRange(source Source, path string, offset, maxLength int64, initialCRC uint32) error {
	f, err := openFile(source.Disk, path)
	if err != nil {
		return err
	}
	defer f.Close()
	actual := Sum{CRC: initialCRC}
	for buf := make([]byte, 32<<10); err != io.EOF && actual.Bytes < maxLength; {
		if err := source.Tracker.Tick(); err != nil {
			return err
		}
		var n int
		if n, err = f.ReadAt(buf[:min(int64(len(buf)), maxLength-actual.Bytes)], offset+actual.Bytes); err != nil && err != io.EOF {
			return err
		}
		actual.Write(buf[:n])
	}
	return s.checkEqual(actual, path)
}

func (s Sum) checkEqual(actual Sum, path string) error {
	switch {
	case actual.Bytes != s.Bytes:
		return fmt.Errorf("%s is %w: it has %d bytes, expected %d", path, ErrCorrupt, actual.Bytes, s.Bytes)
	case actual.CRC != s.CRC:
		return fmt.Errorf("%s is %w: its checksum is %08x, expected %08x", path, ErrCorrupt, actual.CRC, s.CRC)
	}
	return nil
}

func openFile(d disk.Disk, path string) (*disk.ReadOnlyFile, error) {
	f, err := d.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w: it is missing", path, ErrCorrupt)
	}
	return f, err
}
