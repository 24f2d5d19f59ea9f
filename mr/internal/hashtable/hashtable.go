// Package hashtable is the hash table that groups pairs by key.
//
// It maps byte strings to int64 values, and is optimized for one operation: combining a
// value with the stored value of its key. Two techniques make that several times faster
// than a Go map (see BenchmarkAdd). Keys of up to 15 bytes are stored inline, so they
// compare as two words. Pairs are processed in batches, whose slots are prefetched
// together.
package hashtable

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/simd"
)

const (
	batchPairs       = 256      // Add indexes the batch with a uint8
	batchBytes       = 64 << 10 // the length of batchLongKeys at which the batch is full
	initialSlotCount = 1 << 12
	slotSize         = int(unsafe.Sizeof(slot{}))
	// minPrefetchedKeyBytes is the length from which longKeys exceeds the second-level cache.
	minPrefetchedKeyBytes = 512 << 10
)

// A slot holds a key and its value. The zero slot is empty.
type slot struct {
	key
	value int64
}

// A Table is an open-addressing hash table with linear probing and a load factor of at
// most 0.5. It is not safe for concurrent use, and must be closed.
type Table struct {
	// Progress is marked after each call of combine by Fold. It is never nil.
	Progress *progress.Tracker

	slots    []slot // the length is a power of two
	keyCount int
	// previousKeyCount is the number of keys that the latest Reset of a nonempty table has removed.
	previousKeyCount int
	longKeys         []byte // length-prefixed keys of more than maxShortLength bytes

	batch         [batchPairs]slot
	homeIndexes   [batchPairs]uint32
	foundIndexes  [batchPairs]uint32 // the result of IndexStrings
	batchLength   int
	batchLongKeys []byte // like longKeys, for the keys of the batch

	cache *keyCache // nil until IndexStrings needs it

	fastPathLimit int // CanAddShort is false if pending has reached it

	seed     [2]uint64
	longSeed maphash.Seed
}

// New returns an empty table.
func New() *Table {
	return &Table{
		Progress: new(progress.Tracker),
		slots:    offheap.Alloc[slot](initialSlotCount),
		seed:     [2]uint64{rand.Uint64(), rand.Uint64()},
		longSeed: maphash.MakeSeed(),
	}
}

// Add appends the pair (k, n) to the batch. If isFull is true, Fold must be called
// before the next Add.
func (t *Table) Add(k []byte, n int64) (isFull bool) {
	if !canLoadShortKey(k) {
		return t.addSlowPath(k, n)
	}
	t.AddShort(k, n)
	return t.batchLength == batchPairs
}

// canLoadShortKey reports whether k has 1 to maxShortLength bytes, and the 16 bytes
// from its start are in one page.
func canLoadShortKey(k []byte) bool {
	return canLoadShortKeyAt(unsafe.Pointer(unsafe.SliceData(k)), len(k))
}

func canLoadShortKeyAt(data unsafe.Pointer, length int) bool {
	return uint(length-1) < maxShortLength && uintptr(data)%pageSize <= pageSize-16
}

// SetFastPath enables or disables [Table.CanAddShort]. A new table has it disabled.
func (t *Table) SetFastPath(isEnabled bool) {
	if t.fastPathLimit = 0; isEnabled {
		t.fastPathLimit = batchPairs - 1
	}
}

// CanAddShort reports whether the fast path is enabled, and AddShort can add k
// without filling the batch. Unlike Add, both methods are inlinable.
func (t *Table) CanAddShort(k []byte) bool {
	return t.batchLength < t.fastPathLimit && canLoadShortKey(k)
}

// AddShort is Add for a key that [Table.CanAddShort] has accepted.
//
// It encodes k without a branch on its length, which the processor could not predict: it
// loads 16 bytes and masks off those past len(k).
//
//go:nocheckptr
//go:norace
func (t *Table) AddShort(k []byte, n int64) {
	t.batch[uint8(t.batchLength)] = slot{encodeShortKey((*[16]byte)(unsafe.Pointer(unsafe.SliceData(k))), len(k)), n}
	t.batchLength++
}

// addSlowPath is Add for a key that is empty, long, or near the end of a page.
func (t *Table) addSlowPath(k []byte, n int64) (isFull bool) {
	s := &t.batch[t.batchLength]
	t.batchLength++
	s.value = n
	if len(k) > maxShortLength {
		s.key = encodeLongKey(maphash.Bytes(t.longSeed, k), len(t.batchLongKeys))
		t.batchLongKeys = appendLongKey(t.batchLongKeys, k)
		return t.batchLength == batchPairs || len(t.batchLongKeys) >= batchBytes
	}
	var padded [16]byte
	s.key = encodeShortKey(&padded, copy(padded[:], k))
	return t.batchLength == batchPairs
}

// FoldBatch merges the batch into the table, in order, and returns its pair count. For a pair
// with value n, a new key gets initialize(n), or n if initialize is nil; an existing key
// gets combine(old, n). If either function panics, only Reset or Close may be called
// afterwards.
func (t *Table) FoldBatch(initialize func(n int64) int64, combine func(old, n int64) int64) (pairCount int) {
	if 2*(t.keyCount+t.batchLength) > len(t.slots) {
		t.resizeSlots(2 * len(t.slots))
	}
	batch, homes, slots := t.batch[:t.batchLength], t.prefetchHomeSlots(), t.slots
	mask, tracker := uint32(len(slots)-1), t.Progress
	for i := range batch {
		pair := &batch[i]
		for index := homes[i]; ; index = (index + 1) & mask {
			s := &slots[index]
			if s.lo == pair.lo && (s.hi == pair.hi && !s.isLong() || t.equalLongKeys(s.key, pair.key)) {
				s.value = combine(s.value, pair.value)
				tracker.Mark()
				break
			}
			if s.hi == 0 {
				t.insertPair(s, pair, initialize)
				break
			}
		}
	}
	t.batchLength, t.batchLongKeys = 0, t.batchLongKeys[:0]
	return len(batch)
}

// prefetchHomeSlots returns the index of the first slot to probe for each key of the
// batch, and prefetches those slots.
func (t *Table) prefetchHomeSlots() []uint32 {
	homes, mask := t.homeIndexes[:t.batchLength], uint32(len(t.slots)-1)
	for i := range homes {
		homes[i] = t.hashKey(t.batch[i].key) & mask
	}
	simd.Prefetch(unsafe.Pointer(&t.slots[0]), homes, uintptr(slotSize))
	if len(t.batchLongKeys) > 0 && len(t.longKeys) > minPrefetchedKeyBytes {
		t.prefetchLongKeys(homes)
	}
	return homes
}

// prefetchLongKeys prefetches the stored bytes of each long key of the batch that is in its
// home slot. It has no branch that depends on a slot, so the loads overlap.
func (t *Table) prefetchLongKeys(homes []uint32) {
	var offsets [batchPairs]uint32
	count := 0
	for i, home := range homes {
		stored := t.slots[home].key
		isLong := stored.hi >> 63
		if stored.lo != t.batch[uint8(i)].lo {
			isLong = 0
		}
		offsets[uint8(count)] = uint32(stored.hi)
		count += int(isLong)
	}
	simd.Prefetch(unsafe.Pointer(&t.longKeys[0]), offsets[:count], 1)
}

// listOccupied returns the indexes of the occupied slots of chunk, which has at most
// batchPairs, in buffer. It has no branch on occupancy, which is unpredictable.
func listOccupied(chunk []slot, buffer *[batchPairs]uint8) []uint8 {
	count := 0
	for i := range chunk {
		buffer[uint8(count)] = uint8(i)
		count += int((chunk[i].hi>>56 + 0xFF) >> 8)
	}
	return buffer[:count]
}

func (t *Table) hashKey(k key) uint32 {
	if k.isLong() {
		k.hi = 0 // the buffer offset differs between equal keys
	}
	hi, lo := bits.Mul64(k.lo^t.seed[0], k.hi^t.seed[1])
	return uint32((hi ^ lo) * 0x9E3779B97F4A7C15 >> 32)
}

func (t *Table) equalLongKeys(stored, staged key) bool {
	return stored.isLong() && staged.isLong() && bytes.Equal(stored.getLongBytes(t.longKeys), staged.getLongBytes(t.batchLongKeys))
}

func (t *Table) insertPair(s, pair *slot, initialize func(int64) int64) {
	*s = *pair
	t.keyCount++
	if s.isLong() {
		k := pair.getLongBytes(t.batchLongKeys)
		if requiredBytes := len(t.longKeys) + lengthSize + len(k); requiredBytes > cap(t.longKeys) {
			grown := append(offheap.Alloc[byte](max(2*requiredBytes, batchBytes))[:0], t.longKeys...)
			offheap.Free(t.longKeys)
			t.longKeys = grown
		}
		s.key = encodeLongKey(s.lo, len(t.longKeys))
		t.longKeys = appendLongKey(t.longKeys, k)
	}
	if initialize != nil {
		s.value = initialize(s.value)
	}
}

func (t *Table) resizeSlots(size int) {
	slots, mask := offheap.Alloc[slot](size), uint32(size-1)
	var buffer [batchPairs]uint8
	for chunk := range slices.Chunk(t.slots, batchPairs) {
		for _, i := range listOccupied(chunk, &buffer) {
			s := &chunk[i]
			index := t.hashKey(s.key) & mask
			for slots[index].hi != 0 {
				index = (index + 1) & mask
			}
			slots[index] = *s
		}
	}
	offheap.Free(t.slots)
	t.slots = slots
}

// Len returns the number of keys, not counting the batch.
func (t *Table) Len() int { return t.keyCount }

// GetKeyBytes returns an upper bound of the total length of the keys.
func (t *Table) GetKeyBytes() int { return maxShortLength*t.keyCount + len(t.longKeys) }

// GetMemoryBytes returns the table's memory use in bytes after the next Fold, excluding the long
// keys of that batch.
func (t *Table) GetMemoryBytes() int {
	slots := len(t.slots)
	if 2*(t.keyCount+batchPairs) > slots {
		slots *= 2
	}
	return slots*slotSize + len(t.longKeys)
}

// All yields each key and its value in unspecified order, excluding the batch. A key is
// valid only until the next iteration.
func (t *Table) All() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		var short [16]byte
		var buffer [batchPairs]uint8
		var longOffsets [batchPairs]uint32
		for chunk := range slices.Chunk(t.slots, batchPairs) {
			occupied := listOccupied(chunk, &buffer)
			if len(t.longKeys) > minPrefetchedKeyBytes {
				count := 0
				for _, i := range occupied {
					longOffsets[uint8(count)] = uint32(chunk[i].hi)
					count += int(chunk[i].hi >> 63)
				}
				simd.Prefetch(unsafe.Pointer(&t.longKeys[0]), longOffsets[:count], 1)
			}
			for _, i := range occupied {
				s := &chunk[i]
				var k []byte
				if s.isLong() {
					k = s.getLongBytes(t.longKeys)
				} else {
					binary.LittleEndian.PutUint64(short[:], s.lo)
					binary.LittleEndian.PutUint64(short[8:], s.hi)
					k = short[:s.getShortLength()]
				}
				if !yield(k, s.value) {
					return
				}
			}
		}
	}
}

// Reset empties the table and the batch. It keeps the slots for reuse, unless fewer than
// 1 in 32 were occupied both now and the time before.
func (t *Table) Reset() {
	if t.cache != nil && t.keyCount > 0 {
		clear(t.cache.entries[:])
	}
	switch {
	case t.keyCount == 0:
	case len(t.slots) > max(32*t.keyCount, 32*t.previousKeyCount, initialSlotCount):
		offheap.Free(t.slots)
		t.slots = offheap.Alloc[slot](initialSlotCount)
	default:
		clear(t.slots)
	}
	t.previousKeyCount = cmp.Or(t.keyCount, t.previousKeyCount)
	t.keyCount, t.longKeys, t.batchLength, t.batchLongKeys = 0, t.longKeys[:0], 0, t.batchLongKeys[:0]
}

// Close frees the table's memory.
func (t *Table) Close() {
	offheap.Free(t.slots)
	offheap.Free(t.longKeys)
	t.slots, t.longKeys = nil, nil
}
