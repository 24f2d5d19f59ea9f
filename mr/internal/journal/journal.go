// Package journal keeps an append-only file of records that survives a crash
// at any moment.
//
// The file is a header line, such as "mapreduce job 1", and then the records,
// each after its length and a CRC-32C of length and content. [Open] and [Read]
// take the records up to the first that is truncated or corrupt, which suits data
// that can be recomputed. [ReadStrict] distinguishes a torn tail from corruption.
package journal

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"sync"

	"mapreduce/mr/internal/disk"
)

const frameSize = 8 // the length and the checksum

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Journal is open for appending, and safe for concurrent use. After an error all calls
// fail, because a record that follows a partial one would be unreadable.
type Journal struct {
	file *disk.File

	mu    sync.Mutex
	size  int64
	frame []byte // reused
	err   error
}

// Create creates an empty journal at path, replacing any file there. It is durable only
// after Sync and a sync of its directory.
func Create(d disk.Disk, path string, format Format) (*Journal, error) {
	file, err := d.Create(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file}
	if err := j.write([]byte(format.formatCurrentHeader())); err != nil {
		file.Close()
		return nil, err
	}
	return j, nil
}

// Open passes each intact record of the journal at path to replay, which must
// copy what it keeps. It then drops all that follows the intact prefix, upgrades
// the header of an older version, and opens the journal for appending. If there
// is no such file, the error is [os.ErrNotExist].
func Open(d disk.Disk, path string, format Format, replay func(record []byte) error) (*Journal, error) {
	intactSize, version, err := readFile(path, format, replay)
	switch {
	case err != nil:
		return nil, err
	case intactSize == 0:
		return Create(d, path, format)
	case version != format.Version:
		if err := upgradeHeader(d, path, format, version); err != nil {
			return nil, err
		}
	}
	return Reopen(d, path, intactSize)
}

// Reopen opens the journal at path for appending after its first intactSize bytes,
// and drops the rest. It does not read or upgrade the header.
func Reopen(d disk.Disk, path string, intactSize int64) (*Journal, error) {
	file, err := d.OpenForAppend(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err == nil && intactSize < info.Size() {
		err = file.Truncate(intactSize)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Journal{file: file, size: intactSize}, nil
}

// Read replays the journal at path as [Open] does, without modifying the file.
func Read(path string, format Format, replay func(record []byte) error) error {
	_, _, err := readFile(path, format, replay)
	return err
}

func readFile(path string, format Format, replay func([]byte) error) (intactSize int64, version int, _ error) {
	in, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return 0, 0, err
	}
	return readRecords(in, info.Size(), path, format, replay)
}

// readRecords replays the size bytes of in, and returns the size of their intact prefix
// and the version in their header.
func readRecords(in io.Reader, size int64, path string, format Format, replay func([]byte) error) (intactSize int64, version int, _ error) {
	r := bufio.NewReaderSize(in, 64<<10)
	line, err := r.ReadSlice('\n')
	if err != nil && err != io.EOF && err != bufio.ErrBufferFull {
		return 0, 0, err
	}
	if version, err = format.parseHeader(string(line), path); version == 0 {
		return 0, 0, err
	}
	intactSize = int64(len(line))
	var record []byte
	for size-intactSize >= frameSize {
		var frame [frameSize]byte
		if _, err := io.ReadFull(r, frame[:]); err != nil {
			return 0, 0, err
		}
		length := int64(binary.LittleEndian.Uint32(frame[:4]))
		if length > size-intactSize-frameSize {
			break
		}
		record = append(record[:0], make([]byte, length)...)
		if _, err := io.ReadFull(r, record); err != nil {
			return 0, 0, err
		}
		if computeChecksum(frame[:4], record) != binary.LittleEndian.Uint32(frame[4:]) {
			break
		}
		if err := replay(record); err != nil {
			return 0, 0, err
		}
		intactSize += frameSize + length
	}
	return intactSize, version, nil
}

// computeChecksum covers the length too, so that a run of zeros is not a valid record.
func computeChecksum(length, record []byte) uint32 {
	return crc32.Update(crc32.Checksum(length, castagnoli), castagnoli, record)
}

// Append adds a record, which may be empty. Once it returns, the record survives a crash
// of the process.
func (j *Journal) Append(record []byte) error {
	if int64(len(record)) > math.MaxUint32 {
		return fmt.Errorf("journal record has %d bytes, expected at most %d", len(record), uint32(math.MaxUint32))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.frame = binary.LittleEndian.AppendUint32(j.frame[:0], uint32(len(record)))
	j.frame = binary.LittleEndian.AppendUint32(j.frame, computeChecksum(j.frame, record))
	j.frame = append(j.frame, record...)
	return j.write(j.frame)
}

func (j *Journal) write(p []byte) error {
	if j.err == nil {
		_, j.err = j.file.Write(p)
		j.size += int64(len(p))
	}
	return j.err
}

// Sync makes the records appended before the call durable. It does not block Append.
func (j *Journal) Sync() error {
	err := j.file.Sync()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = err
	}
	return j.err
}

// Size returns the length of the file in bytes.
func (j *Journal) Size() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size
}

// Close closes the file without syncing it.
func (j *Journal) Close() error { return j.file.Close() }
