package shuffle

import (
	"errors"
	"fmt"

	"mapreduce/mr/internal/apptask"
)

// ErrInvalidPartition means that [Options.Partition] returned an index out of range.
var ErrInvalidPartition = errors.New("the app's Partition returned an invalid index")

// getPartition returns the partition with which key enters the sorter. Without
// [Options.Partition] that is 0: keys are hashed before sorting or, with total order, split
// at the bounds afterwards.
func (c *Collector) getPartition(key []byte) int {
	if c.options.Partition == nil {
		return 0
	}
	return c.callPartitioner(key)
}

// The parameters of FNV-1a, for which hash/fnv would cost several interface calls a key.
const fnvOffsetBasis, fnvPrime = 2166136261, 16777619

// partitionByHash sets the partition of each entry, which must be 0, from the hash of its key.
// Each byte of a hash waits for a multiplication, so it hashes four keys at a time.
func (s *sorter) partitionByHash(partitionCount uint32) {
	entries := s.getEntries(1)
	finishEntry := func(e *entry, hash uint32, suffix []byte) {
		for _, b := range suffix {
			hash = (hash ^ uint32(b)) * fnvPrime
		}
		e.location |= uint64(hash&0x7FFFFFFF%partitionCount) << offsetBits
	}
	for ; len(entries) >= 4; entries = entries[:len(entries)-4] { // in the order of the groups in memory
		batch := (*[4]entry)(entries[len(entries)-4:])
		var keys [4][]byte
		for i := range keys {
			keys[i], _ = s.getGroup(&batch[i])
		}
		hashes, length := hashCommonLength(&keys)
		for i := range keys {
			finishEntry(&batch[i], hashes[i], keys[i][length:])
		}
	}
	for i := range entries {
		key, _ := s.getGroup(&entries[i])
		finishEntry(&entries[i], fnvOffsetBasis, key)
	}
}

// hashCommonLength returns the hash of the first length bytes of each key, where length is
// that of the shortest.
func hashCommonLength(keys *[4][]byte) (hashes [4]uint32, length int) {
	length = min(len(keys[0]), len(keys[1]), len(keys[2]), len(keys[3]))
	k0, k1, k2, k3 := keys[0][:length], keys[1][:length], keys[2][:length], keys[3][:length]
	var h0, h1, h2, h3 uint32 = fnvOffsetBasis, fnvOffsetBasis, fnvOffsetBasis, fnvOffsetBasis
	for i := range length {
		h0, h1 = (h0^uint32(k0[i]))*fnvPrime, (h1^uint32(k1[i]))*fnvPrime
		h2, h3 = (h2^uint32(k2[i]))*fnvPrime, (h3^uint32(k3[i]))*fnvPrime
	}
	return [4]uint32{h0, h1, h2, h3}, length
}

func (c *Collector) callPartitioner(key []byte) int {
	c.task.Tracker.Mark()
	n := c.task.Partitions
	var p int
	err := apptask.CallApp(func() error {
		if p = c.options.Partition(key[:len(key):len(key)], n); p < 0 || p >= n {
			return fmt.Errorf("%w: %d for key %.200q, expected 0 to %d", ErrInvalidPartition, p, key, n-1)
		}
		return nil
	})
	if err != nil {
		c.recordError(err)
		return 0
	}
	return p
}
