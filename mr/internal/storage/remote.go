package storage

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"sync"
	"time"

	"mapreduce/mr/internal/rclone"
)

const (
	// remoteBlockSize is the unit in which an object is read.
	remoteBlockSize = 256 << 10
	// cachedBlockCount lets a reader go back a little, as after a search for a record boundary.
	cachedBlockCount = 4
)

// NewObjectVersion returns the version of the object that entry describes. Its Inode is a
// hash of the MD5 of the content, or 0 if entry has none.
func NewObjectVersion(entry rclone.Entry) FileVersion {
	version := FileVersion{Size: entry.Size, Modified: entry.ModTime.Unix() * int64(time.Second)}
	if entry.Hashes.MD5 != "" {
		hash := fnv.New64a()
		io.WriteString(hash, entry.Hashes.MD5)
		version.Inode = hash.Sum64()
	}
	return version
}

// AddContentHash returns listed, a version of the object at url, with the hash that a listing lacks.
func AddContentHash(ctx context.Context, url string, listed FileVersion) (FileVersion, error) {
	if listed.Inode != 0 {
		return listed, nil
	}
	entry, err := rclone.Stat(ctx, url)
	if err == nil && entry.GetVersion() != *listed.toObjectVersion() {
		err = rclone.ErrChanged
	}
	return NewObjectVersion(entry), classifyObjectError(err)
}

func (v FileVersion) toObjectVersion() *rclone.Version {
	return &rclone.Version{Size: v.Size, ModTime: v.Modified / int64(time.Second)}
}

// Remote is the [Store] of one version of an object. Any other version is an [ErrReplaced].
type Remote struct {
	Version    FileVersion
	Prefetcher *Prefetcher // may be nil
}

// GetVersion implements [Store].
func (r Remote) GetVersion(url string) (FileVersion, error) {
	if r.Prefetcher.skipsLookup(url) {
		return r.Version, nil
	}
	entry, err := rclone.Stat(context.Background(), url)
	if r.Version.Inode == 0 {
		entry.Hashes.MD5 = ""
	}
	if err == nil && NewObjectVersion(entry) != r.Version {
		err = rclone.ErrChanged
	}
	return r.Version, classifyObjectError(err)
}

func classifyObjectError(err error) error {
	if errors.Is(err, rclone.ErrChanged) {
		return newChangeError(ErrReplaced)
	} else if errors.Is(err, fs.ErrNotExist) {
		return newChangeError(fmt.Errorf("%w or removed", ErrReplaced))
	}
	return err
}

// Open implements [Store]. It sends no request: each read checks the version.
func (r Remote) Open(url string) (File, FileVersion, error) {
	if file, isPrefetched, err := r.Prefetcher.takeObject(url); isPrefetched {
		return file, r.Version, classifyObjectError(err)
	}
	if file := r.Prefetcher.takeRange(url); file != nil {
		return file, r.Version, nil
	}
	return newRemoteFile(url, r.Version, r.Version.Size), r.Version, nil
}

// OpenHead opens the object at url for reading a few bytes at its start.
func (r Remote) OpenHead(url string) File { return newRemoteFile(url, r.Version, remoteBlockSize) }

// A remoteFile serves consecutive reads from one response.
type remoteFile struct {
	url         string
	version     FileVersion
	expectedEnd int64 // up to which a request goes, unless it starts beyond that
	ctx         context.Context
	cancel      context.CancelFunc

	mu                      sync.Mutex
	stream                  *rclone.Reader // nil between requests
	streamOffset, streamEnd int64
	blocks                  [cachedBlockCount]remoteBlock // by block index, modulo their count
}

type remoteBlock struct {
	offset int64
	data   []byte // empty if the block is not loaded
}

func newRemoteFile(url string, version FileVersion, expectedEnd int64) *remoteFile {
	f := &remoteFile{url: url, version: version, expectedEnd: (expectedEnd + remoteBlockSize - 1) / remoteBlockSize * remoteBlockSize}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f
}

func (f *remoteFile) ReadAt(buffer []byte, offset int64) (byteCount int, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for byteCount < len(buffer) {
		position := offset + int64(byteCount)
		if position >= f.version.Size {
			return byteCount, io.EOF
		}
		data, err := f.loadBlock(position - position%remoteBlockSize)
		if err != nil {
			return byteCount, classifyObjectError(err)
		}
		byteCount += copy(buffer[byteCount:], data[position%remoteBlockSize:])
	}
	return byteCount, nil
}

func (f *remoteFile) loadBlock(offset int64) ([]byte, error) {
	block := &f.blocks[offset/remoteBlockSize%cachedBlockCount]
	if block.offset == offset && len(block.data) > 0 {
		return block.data, nil
	}
	if f.stream == nil || f.streamOffset != offset || offset >= f.streamEnd {
		f.closeStream()
		if f.streamEnd = f.version.Size; offset < f.expectedEnd {
			f.streamEnd = min(f.streamEnd, f.expectedEnd)
		}
		f.stream = rclone.NewReader(f.ctx, f.url, offset, f.streamEnd, f.version.toObjectVersion())
	}
	if block.data == nil {
		block.data = make([]byte, min(remoteBlockSize, f.version.Size))
	}
	block.offset, block.data = offset, block.data[:min(remoteBlockSize, f.version.Size-offset)]
	if _, err := io.ReadFull(f.stream, block.data); err != nil {
		block.data = block.data[:0]
		f.closeStream()
		return nil, err
	}
	f.streamOffset = offset + int64(len(block.data))
	return block.data, nil
}

func (f *remoteFile) closeStream() {
	if f.stream != nil {
		f.stream.Close()
		f.stream = nil
	}
}

func (f *remoteFile) Close() error {
	f.cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeStream()
	return nil
}
