package hashtable

import "unsafe"

// MaxBatchLength is the number of pairs at which a batch is full.
const MaxBatchLength = batchPairs

// GetBatchLength returns the number of pairs in the batch.
func (t *Table) GetBatchLength() int { return t.batchLength }

// IndexStrings is [Table.IndexBatch] for a prefix of keys, whose length is that of the
// result. The prefix ends when the batch, which must be empty, is full, and before a key of
// more than maxLength bytes.
func (t *Table) IndexStrings(keys []string, maxLength int) []uint32 {
	keys = keys[:min(len(keys), batchPairs)]
	if t.keyCount > maxCachedKeyCount {
		t.addStrings(keys, maxLength)
		return t.IndexBatch()
	}
	if t.cache == nil {
		t.cache = &keyCache{multipliers: [2]uint64{t.seed[0] | 1, t.seed[1] | 1}}
	}
	// The keys that are not cached form a batch.
	indexes := t.foundIndexes[:len(keys)]
	var missed [batchPairs]uint8
	missedCount := t.cache.findKeys(keys, &t.foundIndexes, &missed)
	for _, i := range missed[:missedCount] {
		if len(keys[i]) > maxLength {
			indexes = indexes[:i]
			break
		}
		if t.Add(unsafe.Slice(unsafe.StringData(keys[i]), len(keys[i])), 0) {
			indexes = indexes[:int(i)+1]
			break
		}
	}
	previousKeyCount := uint32(t.keyCount)
	for i, index := range t.IndexBatch() {
		if indexes[missed[i]] = index; index >= previousKeyCount {
			t.cache.addKey(t.batch[i].key, index)
		}
	}
	return indexes
}

// addStrings adds to the empty batch the prefix of keys that [Table.IndexStrings] describes.
//
//go:nocheckptr
//go:norace
func (t *Table) addStrings(keys []string, maxLength int) {
	for i, text := range keys {
		if data := unsafe.Pointer(unsafe.StringData(text)); canLoadShortKeyAt(data, len(text)) {
			t.batch[uint8(i)].key = encodeShortKey((*[16]byte)(data), len(text))
			continue
		}
		if t.batchLength = i; len(text) > maxLength || t.addSlowPath(unsafe.Slice(unsafe.StringData(text), len(text)), 0) {
			return
		}
	}
	t.batchLength = len(keys)
}

// IndexBatch is an alternative to [Table.FoldBatch] for values that the caller stores in an
// array. It inserts each new key of the batch with the value [Table.Len], and returns the
// value of each key of the batch. The result is valid until the next batch is processed.
func (t *Table) IndexBatch() []uint32 {
	// A small table is kept sparse, since each collision is a mispredicted branch.
	const maxSparseSlotCount, sparseSlotsPerKey = 1 << 15, 8
	if 2*(t.keyCount+t.batchLength) > len(t.slots) || len(t.slots) < min(sparseSlotsPerKey*t.keyCount, maxSparseSlotCount) {
		t.resizeSlots(2 * len(t.slots))
	}
	batch, indexes, slots := t.batch[:t.batchLength], t.prefetchHomeSlots(), t.slots
	mask := uint32(len(slots) - 1)
	for i, index := range indexes {
		pair := &batch[i]
		for ; ; index = (index + 1) & mask {
			s := &slots[index]
			if s.lo == pair.lo && (s.hi == pair.hi && !s.isLong() || t.equalLongKeys(s.key, pair.key)) {
				indexes[i] = uint32(s.value)
				break
			}
			if s.hi == 0 {
				pair.value, indexes[i] = int64(t.keyCount), uint32(t.keyCount)
				t.insertPair(s, pair, nil)
				break
			}
		}
	}
	t.batchLength, t.batchLongKeys = 0, t.batchLongKeys[:0]
	return indexes
}
