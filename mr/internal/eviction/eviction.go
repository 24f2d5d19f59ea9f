// Package eviction removes entries from a cache directory by age or by total size.
// The modification time of an entry is the time of its last use.
package eviction

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// BlockSize is the unit to which the size of an entry is rounded up, as on disk.
const BlockSize = 4 << 10

// An Entry is a file or directory in a cache directory.
type Entry struct {
	Path string
	fs.FileInfo
}

// MarkUsed records that the entry at path is used now.
func MarkUsed(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

// ListEntries returns the entries of directory, except those that another process
// removes during the call.
func ListEntries(directory string) ([]Entry, error) {
	children, err := os.ReadDir(directory)
	var entries []Entry
	for _, child := range children {
		if info, err := child.Info(); err == nil {
			entries = append(entries, Entry{filepath.Join(directory, child.Name()), info})
		}
	}
	return entries, err
}

// RemoveExpired calls remove for each entry that has been unused for more than maxAge.
func RemoveExpired(entries []Entry, maxAge time.Duration, remove func(path string) error) (err error) {
	for _, entry := range entries {
		if time.Since(entry.ModTime()) > maxAge {
			err = errors.Join(err, remove(entry.Path))
		}
	}
	return err
}

// RemoveLeastRecentlyUsed calls remove for all but the most recently used entries
// that fit in capacity bytes. It sorts entries, and stops at the first error.
func RemoveLeastRecentlyUsed(entries []Entry, capacity int64, remove func(path string) error) error {
	slices.SortFunc(entries, func(a, b Entry) int { return b.ModTime().Compare(a.ModTime()) })
	var totalSize int64
	for _, entry := range entries {
		if totalSize += (entry.Size() + BlockSize - 1) / BlockSize * BlockSize; totalSize > capacity {
			if err := remove(entry.Path); err != nil {
				return err
			}
		}
	}
	return nil
}
