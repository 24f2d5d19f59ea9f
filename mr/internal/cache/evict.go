package cache

import (
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"mapreduce/mr/internal/eviction"
)

const (
	tempSuffix = "-tmp"
	// tempFileMaxAge is how long after its last write a temporary file counts as abandoned.
	tempFileMaxAge = time.Hour
	// evictionsPerCapacity is how often Store evicts while it adds as many bytes as
	// the capacity. Each eviction lists the whole cache.
	evictionsPerCapacity = 16
)

// EvictEntries removes abandoned temporary files, and the least recently used entries that
// exceed the capacity. It removes no other file. A job that is reading a removed
// entry finishes it or, on NFS, has a miss.
func (c *Cache) EvictEntries() error {
	c.bytesSinceEviction = 0
	files, err := eviction.ListEntries(c.directory)
	if err != nil {
		return err
	}
	var entries, tempFiles []eviction.Entry
	for _, file := range files {
		switch key, suffix, _ := strings.Cut(file.Name(), "."); {
		case !file.Mode().IsRegular() || !isKey(key):
		case key == file.Name():
			entries = append(entries, file)
		case strings.HasSuffix(suffix, tempSuffix):
			tempFiles = append(tempFiles, file)
		}
	}
	return errors.Join(eviction.RemoveExpired(tempFiles, tempFileMaxAge, c.disk.Remove),
		eviction.RemoveLeastRecentlyUsed(entries, c.capacity, c.disk.Remove))
}

func isKey(name string) bool {
	key, err := hex.DecodeString(name)
	return err == nil && len(key) == len(Key{})
}
