package shuffle

import (
	"encoding/binary"
	"sort"
	"unsafe"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/simd"
)

// A sorter holds groups in one region of memory, and sorts them by partition
// and key. Groups of one key stay in the order in which they were added.
//
// Groups fill the region from the front:
//
//	key length (4 bytes) | list length (4 bytes) | key | list of values
//
// An entry for each fills it from the back, with space below for a second copy
// of the entries. Only entries move in a sort.
type sorter struct {
	region     []byte // a multiple of entrySize, at most MaxMemory
	front      int
	groupCount int
}

// An entry represents a group while it is sorted.
type entry struct {
	prefix   uint64 // see computePrefix; after the sort, sameKey or not
	location uint64 // the partition, above offsetBits bits of offset in the region
}

const offsetBits = 40

func (e *entry) getOffset() int    { return int(e.location & (1<<offsetBits - 1)) }
func (e *entry) getPartition() int { return int(e.location >> offsetBits) }

const (
	headerSize = 8
	entrySize  = int(unsafe.Sizeof(entry{}))
	// padding separates the entries from the bytes that offheap.Append writes beyond a group.
	padding = 16
)

// getGroupSize returns how much of a region a group takes.
func getGroupSize(key []byte, listSize int) int {
	return headerSize + len(key) + listSize + 2*entrySize
}

func (s *sorter) getFreeBytes() int {
	return len(s.region) - s.front - 2*entrySize*s.groupCount - padding
}

// addGroup adds a group, which must fit in getFreeBytes, and returns its list for the caller
// to fill in.
func (s *sorter) addGroup(partition int, key []byte, listSize int) (list []byte) {
	group := s.region[s.front:]
	binary.LittleEndian.PutUint64(group, uint64(len(key))|uint64(listSize)<<32)
	offheap.Append(group[:headerSize], key)
	s.groupCount++
	s.getEntries(1)[0] = entry{computePrefix(key), uint64(partition)<<offsetBits | uint64(s.front)}
	s.front += headerSize + len(key) + listSize
	return group[headerSize+len(key):][:listSize]
}

// getEntries returns the first or second copy of the entries.
func (s *sorter) getEntries(copyNumber int) []entry {
	return offheap.CastSlice[entry](s.region[len(s.region)-copyNumber*s.groupCount*entrySize:])[:s.groupCount]
}

func (s *sorter) getGroup(e *entry) (key, list []byte) {
	sizes := binary.LittleEndian.Uint64(s.region[e.getOffset():])
	group := s.region[e.getOffset()+headerSize:]
	keySize := uint32(sizes)
	return group[:keySize], group[keySize:][:sizes>>32]
}

// sortGroups returns the entries of each partition, in order.
func (s *sorter) sortGroups(partitionCount int, byValue bool, tracker *progress.Tracker) [][]entry {
	added, sorted := s.getEntries(1), s.getEntries(2)
	next := make([]int, partitionCount+1)
	for i := range added {
		next[added[i].getPartition()+1]++
	}
	partitions := make([][]entry, partitionCount)
	for p := range partitions {
		next[p+1] += next[p]
		partitions[p] = sorted[next[p]:next[p+1]]
	}
	for i := len(added) - 1; i >= 0; i-- { // they are stored in reverse order
		e := &added[i]
		sorted[next[e.getPartition()]] = *e
		next[e.getPartition()]++
	}
	r := radixSorter{sorter: s, scratch: added, byValue: byValue, tracker: tracker}
	for _, entries := range partitions {
		r.sortEntries(entries, prefixOffset{})
	}
	return partitions
}

// splitAtBounds divides sorted entries among partitions. Partition p has the keys from
// bounds[p-1] (inclusive) to bounds[p] (exclusive).
func (s *sorter) splitAtBounds(entries []entry, bounds [][]byte) (partitions [][]entry) {
	for _, bound := range bounds {
		end := sort.Search(len(entries), func(i int) bool {
			key, _ := s.getGroup(&entries[i])
			return string(key) >= string(bound)
		})
		partitions, entries = append(partitions, entries[:end]), entries[end:]
	}
	return append(partitions, entries)
}

// sortedBatchLength is small, so that using a batch overlaps with prefetching the next.
const sortedBatchLength = 32

// An entryReader is a [batchSource] of sorted entries.
type entryReader struct {
	*sorter
	entries       []entry // not yet read
	key, list     []byte  // the unread values of the current group
	prefetchBytes int     // of a group that will soon be read
	batch         [sortedBatchLength]kvfile.Pair
}

func (s *sorter) newReader(entries []entry) *entryReader {
	return &entryReader{sorter: s, entries: entries, prefetchBytes: min(s.front/max(s.groupCount, 1)+padding, 256)}
}

func (r *entryReader) NextBatch() []kvfile.Pair {
	entries, key, list, count := r.entries, r.key, r.list, 0
	for ; count < len(r.batch); count++ {
		pair := &r.batch[count]
		if pair.IsFirst = false; len(list) == 0 {
			if len(entries) == 0 {
				break
			}
			if len(entries) > sortedBatchLength {
				simd.PrefetchRange(unsafe.Pointer(&r.region[entries[sortedBatchLength].getOffset()]), r.prefetchBytes)
			}
			key, list = r.getGroup(&entries[0])
			pair.IsFirst, entries = entries[0].prefix != sameKey, entries[1:]
		}
		pair.Key = key
		pair.Value, list = splitFirstValue(list)
	}
	r.entries, r.key, r.list = entries, key, list
	return r.batch[:count]
}

func (r *entryReader) Err() error { return nil }
