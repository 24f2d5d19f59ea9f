package shuffle

import (
	"reflect"
	"unsafe"

	"mapreduce/mr/internal/adapter"
	"mapreduce/mr/internal/hashtable"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/simd"
	"mapreduce/mr/internal/typecodec"
)

const (
	// maxBatchValueBytes shortens the batches of large values.
	maxBatchValueBytes = 64 << 10
	// minPrefetchedBytes is the size from which accumulators exceed the second-level cache.
	minPrefetchedBytes = 512 << 10
	// heapOverhead is the ratio of the heap's peak size to its live bytes. Slices that
	// grow leave garbage, and partly used spans in each size class.
	heapOverhead = 3
)

// A TypedTable is the first stage of a [Collector] that has a [TypedCombiner]. The hash
// table maps each key to an index in an array of accumulators, which are encoded only when
// the table is drained into the sorter.
//
// Values without pointers are stored off the heap. Any other value is copied through its
// encoding, since the app may reuse its slices, and the memory that it references is
// counted against the limit.
type TypedTable struct {
	*TypedCombiner
	collector *Collector
	keys      *hashtable.Table
	sizer     typecodec.Sizer // nil for values without pointers
	valueSize int
	limit     int // in bytes, of keys, accumulators and what those reference

	batch      unsafe.Pointer // the values of the batch of keys
	batchLimit int

	accumulators    unsafe.Pointer // the start of offHeapArray or heapArray
	offHeapArray    []byte
	heapArray       reflect.Value
	referencedBytes int // an upper bound, since the last drain
	encoding        []byte
}

func newTypedTable(collector *Collector, limit int) *TypedTable {
	combiner := collector.options.CombineTyped
	t := &TypedTable{
		TypedCombiner: combiner, collector: collector, keys: collector.table, limit: limit,
		sizer: typecodec.CompileSizer(combiner.valueType), valueSize: int(combiner.valueType.Size()),
	}
	t.batchLimit = min(max(maxBatchValueBytes/max(t.valueSize, 1), 1), hashtable.MaxBatchLength)
	if t.sizer == nil {
		t.offHeapArray = offheap.Alloc[byte](limit + t.batchLimit*t.valueSize)
	}
	t.reset()
	return t
}

// GetTypedTable returns the stage that takes the pairs of a typed app, or nil without
// [Options.CombineTyped].
func (c *Collector) GetTypedTable() *TypedTable { return c.typed }

// GetNextValue returns the address at which to store a value before its key is added.
func (t *TypedTable) GetNextValue() unsafe.Pointer {
	return unsafe.Add(t.batch, t.keys.GetBatchLength()*t.valueSize)
}

// allowsFastPath reports whether [hashtable.Table.AddShort] is equivalent to Add.
func (t *TypedTable) allowsFastPath() bool {
	return t.sizer == nil && t.batchLimit == hashtable.MaxBatchLength
}

// Add adds the pair of the encoded key and the value at [TypedTable.GetNextValue].
func (t *TypedTable) Add(key []byte) {
	value := t.GetNextValue()
	if len(key) > kvfile.MaxBuffered { // the table would make two more copies of it
		t.collector.addToSorter(key, t.encodeValue(value))
		return
	}
	if t.sizer != nil {
		if err := t.codec.Decode(t.encodeValue(value), value); err != nil {
			t.collector.recordError(err)
		}
		t.referencedBytes += t.sizer(value, true)
	}
	if t.keys.Add(key, 0) || t.keys.GetBatchLength() == t.batchLimit || heapOverhead*t.referencedBytes > t.limit {
		t.foldBatch()
	}
}

// NewStage returns a stage whose Flush adds its pairs to t, or nil if the values have
// pointers or are large. While a stage is in use, no other pair may be added.
func (t *TypedTable) NewStage() *adapter.Stage {
	if !t.allowsFastPath() {
		return nil
	}
	stage := &adapter.Stage{Values: t.batch, Marked: t.collector.task.Tracker.GetFlag()}
	stage.Flush = func() {
		t.addStagedPairs(stage.Keys[:stage.Length])
		stage.Length = 0
	}
	return stage
}

// addStagedPairs adds keys, whose values are in t.batch, and leaves the batch empty.
func (t *TypedTable) addStagedPairs(keys []string) {
	values := unsafe.Slice((*byte)(t.batch), len(keys)*t.valueSize)
	for len(keys) > 0 {
		previousKeyCount := t.keys.Len()
		indexes := t.keys.IndexStrings(keys, kvfile.MaxBuffered)
		count := len(indexes)
		if count > 0 {
			t.foldIndexedValues(indexes, uint32(previousKeyCount))
		} else {
			t.Add(unsafe.Slice(unsafe.StringData(keys[0]), len(keys[0])))
			count = 1
		}
		keys, values = keys[count:], values[:copy(values, values[count*t.valueSize:])]
	}
}

func (t *TypedTable) encodeValue(value unsafe.Pointer) []byte {
	t.encoding = t.codec.Append(t.encoding[:0], value)
	return t.encoding
}

// foldBatch indexes the batch of keys, and folds their values.
func (t *TypedTable) foldBatch() {
	count := uint32(t.keys.Len())
	t.foldIndexedValues(t.keys.IndexBatch(), count)
}

// foldIndexedValues folds t.batch into the accumulators at indexes, of which count were in
// use before, and drains the table if it exceeds its limit.
func (t *TypedTable) foldIndexedValues(indexes []uint32, count uint32) {
	c := t.collector
	c.callRecovering(func() {
		if t.sizer != nil {
			t.foldReferencingValues(indexes, count)
			return
		}
		if int(count)*t.valueSize >= minPrefetchedBytes {
			simd.Prefetch(t.accumulators, indexes, uintptr(t.valueSize))
		}
		t.operations.FoldValues(t.function, t.accumulators, t.batch, indexes, count, c.task.Tracker.GetFlag())
	})
	if c.err != nil {
		c.resetTable()
	} else if t.getValueBytes()+t.keys.GetMemoryBytes() > t.limit {
		c.drainTable()
	}
}

func (t *TypedTable) getValueBytes() int {
	if t.sizer == nil {
		return t.keys.Len() * t.valueSize
	}
	return heapOverhead * (t.heapArray.Len()*t.valueSize + t.referencedBytes)
}

// foldReferencingValues folds one value at a time, to count the memory that Combine allocates.
func (t *TypedTable) foldReferencingValues(indexes []uint32, count uint32) {
	if length := t.keys.Len(); length > t.heapArray.Len() {
		grown := t.allocateValues(length + length/2)
		reflect.Copy(grown, t.heapArray)
		t.heapArray, t.accumulators = grown, grown.UnsafePointer()
	}
	for i, index := range indexes {
		accumulator := t.getAccumulator(int(index))
		previousBytes := t.sizer(accumulator, false)
		t.operations.FoldValues(t.function, t.accumulators, unsafe.Add(t.batch, i*t.valueSize), indexes[i:i+1], count, t.collector.task.Tracker.GetFlag())
		if index == count {
			count++
		} else {
			t.referencedBytes += max(t.sizer(accumulator, false)-previousBytes, 0)
		}
	}
}

func (t *TypedTable) getAccumulator(index int) unsafe.Pointer {
	return unsafe.Add(t.accumulators, index*t.valueSize)
}

func (t *TypedTable) allocateValues(length int) reflect.Value {
	return reflect.MakeSlice(reflect.SliceOf(t.valueType), length, length)
}

// copyToSorter adds each key with its encoded accumulator to the sorter. It delays each
// pair by a few others, during which the accumulator is prefetched.
func (t *TypedTable) copyToSorter() {
	var pending [8]struct {
		key         []byte
		accumulator unsafe.Pointer
	}
	addPending := func(index int) {
		if pair := &pending[index%len(pending)]; pair.accumulator != nil {
			t.collector.addToSorter(pair.key, t.encodeValue(pair.accumulator))
		}
	}
	pairCount := 0
	for key, index := range t.keys.All() {
		addPending(pairCount)
		pair := &pending[pairCount%len(pending)]
		pair.key, pair.accumulator = offheap.Append(pair.key[:0], key), t.getAccumulator(int(index))
		simd.PrefetchRange(pair.accumulator, min(t.valueSize, 128))
		pairCount++
	}
	for index := range pending {
		addPending(index)
	}
}

// reset releases all values.
func (t *TypedTable) reset() {
	t.referencedBytes, t.encoding = 0, nil
	if t.sizer != nil || t.batch == nil {
		t.batch, t.heapArray = t.allocateValues(t.batchLimit).UnsafePointer(), t.allocateValues(0)
		t.accumulators = unsafe.Pointer(unsafe.SliceData(t.offHeapArray))
	}
}
