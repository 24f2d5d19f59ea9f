// Package cache stores the results of map tasks for later jobs, each under a digest of
// everything that determined it.
//
//	DIR/.mr-cache/
//	    KEY                an entry; its modification time is that of its last use
//	    KEY.RANDOM-tmp     an entry that is being written
//	    secret             is an input of every key; see [Hasher]
//
// The directory is hidden so that no job lists it as input.
//
// An entry is a journal: the record of its commit, then the bytes of each of its files.
// It is created by a rename and is immutable, so any number of jobs can share a cache
// without a lock. Like map output, it is not synced but verified when read. Files are
// copied, not linked, so that corruption of a result cannot affect an entry.
package cache

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"mapreduce/mr/internal/commitrecord"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/eviction"
	"mapreduce/mr/internal/journal"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/taskresult"
)

// Version must change with the format of an entry or of the files in it, and with the
// map output for a given app and input. It is an input of every key.
const Version = 1

const (
	directoryName = ".mr-cache"
	chunkSize     = 256 << 10 // the maximum number of file bytes in a record
)

// A Key is the digest under which an entry is kept.
type Key [sha256.Size]byte

// A entryHeader is the first record of an entry. It is stored with gob, so its field names and
// types are frozen.
type entryHeader struct {
	Key    [32]byte
	Commit *commitrecord.Record
}

// A Cache is an open cache directory. It is not safe for concurrent use.
type Cache struct {
	disk               disk.Disk
	directory          string
	mac                cipher.AEAD
	capacity           int64
	bytesSinceEviction int64 // bytes stored since the last Trim
	chunk              []byte
}

// Open opens the cache in dir, with a capacity of limit bytes. The directories that it
// creates have mode 0700.
func Open(d disk.Disk, dir string, capacity int64) (*Cache, error) {
	dir = filepath.Join(dir, directoryName)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	// A user who can write entries controls the results of a job.
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to another user", dir)
	}
	mac, err := openMAC(dir)
	if err != nil {
		return nil, err
	}
	return &Cache{disk: d, directory: dir, mac: mac, capacity: capacity, chunk: make([]byte, chunkSize)}, nil
}

func getEntryFormat() journal.Format { return journal.Format{Name: "cache", Version: Version} }

func (c *Cache) getEntryPath(key Key) string {
	return filepath.Join(c.directory, hex.EncodeToString(key[:]))
}

// Files locates the files of a commit outside the cache.
type Files struct {
	GetPath func(partition int) string
	// OnProgress is called after each chunk is copied. Its error aborts the copy.
	OnProgress func() error
}

// NamedOutputs is the partition for which [Files.GetPath] returns the file of a commit's named outputs.
const NamedOutputs = taskresult.AllPartitions - 1

// listFiles returns the files of the entry for commit, in order.
func listFiles(commit *taskresult.Commit) []taskresult.File {
	files := commit.ListStoredFiles()
	if pack := commit.NamedOutputs; pack.Bytes > 0 {
		return append(slices.Clip(files), taskresult.File{Partition: NamedOutputs, Info: kvfile.Info{Sum: pack.Sum}})
	}
	return files
}

// Store saves commit and its files, replacing any entry with that key. It skips an entry
// that is larger than the capacity.
func (c *Cache) Store(key Key, commit taskresult.Commit, source Files) error {
	size := int64(eviction.BlockSize)
	for _, f := range listFiles(&commit) {
		size += f.Bytes
	}
	if size > c.capacity {
		return nil
	}
	tempPath := c.getEntryPath(key) + "." + rand.Text() + tempSuffix
	err := c.writeEntry(tempPath, key, &commit, source)
	if err == nil {
		eviction.MarkUsed(tempPath)
		err = c.disk.Rename(tempPath, c.getEntryPath(key))
	}
	if err != nil {
		c.disk.Remove(tempPath) // if this fails, Trim removes the file after tempFileMaxAge
		return err
	}
	if c.bytesSinceEviction += size; c.bytesSinceEviction > c.capacity/evictionsPerCapacity {
		return c.EvictEntries()
	}
	return nil
}

func (c *Cache) writeEntry(path string, key Key, commit *taskresult.Commit, from Files) (err error) {
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(entryHeader{key, commitrecord.New(commit)}); err != nil {
		return err
	}
	j, err := journal.Create(c.disk, path, getEntryFormat())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if err := j.Append(record.Bytes()); err != nil {
		return err
	}
	for _, f := range listFiles(commit) {
		if err := c.appendFile(j, from.GetPath(f.Partition), f.Bytes, from.OnProgress); err != nil {
			return err
		}
	}
	return nil
}

// appendFile adds a file as one record or, if it is long, several.
func (c *Cache) appendFile(j *journal.Journal, path string, size int64, onProgress func() error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		chunk := c.chunk[:min(size, chunkSize)]
		if _, err := io.ReadFull(f, chunk); err != nil {
			return fmt.Errorf("reading %s: %w", path, err)
		}
		if err := errors.Join(j.Append(chunk), onProgress()); err != nil {
			return err
		}
		if size -= int64(len(chunk)); size == 0 {
			return nil
		}
	}
}

// errMiss aborts the reading of an entry that is corrupt or unusable.
var errMiss = errors.New("cache entry is corrupt or unusable")

// Load returns the commit stored under key and writes its files, if usable is true for
// it. Any error is reported as a miss, and leaves no file.
func (c *Cache) Load(key Key, isUsable func(*taskresult.Commit) bool, destination Files) (_ taskresult.Commit, hit bool) {
	var r *restorer
	err := journal.Read(c.getEntryPath(key), getEntryFormat(), func(record []byte) error {
		if r != nil {
			return r.writeRecord(record)
		}
		var h entryHeader
		if gob.NewDecoder(bytes.NewReader(record)).Decode(&h) != nil || h.Key != key || h.Commit == nil {
			return errMiss
		}
		commit := h.Commit.ToCommit()
		if !isUsable(commit) {
			return errMiss
		}
		r = &restorer{disk: c.disk, commit: *commit, files: listFiles(commit), destination: destination}
		return nil
	})
	if r == nil {
		return taskresult.Commit{}, false
	}
	if err != nil || r.restoredCount < len(r.files) {
		r.removeFiles()
		return taskresult.Commit{}, false
	}
	eviction.MarkUsed(c.getEntryPath(key)) // fails in a read-only cache, which is still usable
	return r.commit, true
}

// A restorer writes the records that follow an entry's header to files.
type restorer struct {
	disk        disk.Disk
	commit      taskresult.Commit
	files       []taskresult.File // that commit stores
	destination Files

	restoredCount int        // the number of complete files
	file          *disk.File // the file being written, or nil
	sum           kvfile.Sum // of the bytes written to file
}

func (r *restorer) writeRecord(record []byte) (err error) {
	if r.restoredCount == len(r.files) {
		return errMiss
	}
	expected := r.files[r.restoredCount]
	if r.file == nil {
		if r.file, err = r.disk.Create(r.destination.GetPath(expected.Partition)); err != nil {
			return err
		}
	}
	if _, err := io.MultiWriter(r.file, &r.sum).Write(record); err != nil {
		return err
	}
	if r.sum.Bytes >= expected.Bytes {
		if r.sum != expected.Sum {
			return errMiss
		}
		err = r.file.Close()
		r.restoredCount, r.file, r.sum = r.restoredCount+1, nil, kvfile.Sum{}
	}
	return errors.Join(err, r.destination.OnProgress())
}

func (r *restorer) removeFiles() {
	if r.file != nil {
		r.file.Close()
	}
	for _, f := range r.files {
		r.disk.Remove(r.destination.GetPath(f.Partition))
	}
}
