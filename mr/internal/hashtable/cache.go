package hashtable

import "unsafe"

const (
	// maxCachedKeyCount is the number of keys up to which a table uses its keyCache.
	maxCachedKeyCount = 1 << 13
	cacheHashBits     = 15
)

// A keyCache is a direct-mapped cache of the indexes of short keys. It takes half as much
// of the processor's caches as the occupied slots do, and a lookup has no branch on its
// result, so the loads of many lookups overlap. A key whose entry is taken is never cached.
type keyCache struct {
	multipliers [2]uint64                  // odd
	entries     [1 << cacheHashBits]uint16 // 1 + the index of a key, or 0
	keys        [1 + maxCachedKeyCount]key // by entry; keys[0] equals no key
	batch       [batchPairs]key
}

func (c *keyCache) locateEntry(k key) *uint16 {
	return &c.entries[(k.lo*c.multipliers[0]+k.hi*c.multipliers[1])>>(64-cacheHashBits)]
}

// addKey caches the index of k, if that is possible.
func (c *keyCache) addKey(k key, index uint32) {
	if entry := c.locateEntry(k); *entry == 0 && !k.isLong() && index < maxCachedKeyCount {
		*entry, c.keys[index+1] = uint16(index+1), k
	}
}

// findKeys stores in indexes[i] the index of each keys[i] that is cached and that
// [canLoadShortKeyAt] accepts. It stores every other i in missed, and returns their count.
//
// Each pass has at most one load that may miss the first-level cache, and no store whose
// address depends on it, so the processor overlaps many iterations.
func (c *keyCache) findKeys(keys []string, indexes *[batchPairs]uint32, missed *[batchPairs]uint8) (missedCount int) {
	c.loadEntries(keys, indexes)
	c.verifyEntries(indexes[:len(keys)])
	for i, index := range indexes[:len(keys)] {
		missed[uint8(missedCount)] = uint8(i)
		missedCount += int(index >> 31)
	}
	return missedCount
}

// loadEntries encodes keys into c.batch, and stores the entry of each in entries.
//
//go:nocheckptr
//go:norace
func (c *keyCache) loadEntries(keys []string, entries *[batchPairs]uint32) {
	for i, text := range keys {
		k := key{hi: longKeyTag} // equals no cached key
		if data := unsafe.Pointer(unsafe.StringData(text)); canLoadShortKeyAt(data, len(text)) {
			k = encodeShortKey((*[16]byte)(data), len(text))
		}
		c.batch[uint8(i)], entries[uint8(i)] = k, uint32(*c.locateEntry(k))
	}
}

// verifyEntries replaces each entry by the index of its key if that is the key in c.batch,
// and otherwise by the largest uint32.
func (c *keyCache) verifyEntries(entries []uint32) {
	for i, entry := range entries {
		cached, k := &c.keys[entry], &c.batch[uint8(i)]
		if (cached.lo^k.lo)|(cached.hi^k.hi) != 0 {
			entry = 0
		}
		entries[i] = entry - 1
	}
}
