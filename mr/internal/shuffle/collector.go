package shuffle

import (
	"math"
	"strconv"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/hashtable"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/offheap"
	"mapreduce/mr/internal/progress"
)

const (
	minMemory = 64 << 10
	// MaxMemory is the largest budget, for which the sorter's offsets suffice.
	MaxMemory = 1 << offsetBits
	// maxTableBytes keeps the offsets in the table and the value log within 32
	// bits. The sorter gets the rest of a larger budget.
	maxTableBytes = 800 << 20

	// Grouping keys that never repeat has no benefit. If the first probeKeyCount keys
	// are nearly all distinct, the next bypassPairCount pairs bypass the table.
	probeKeyCount   = 1 << 14
	bypassPairCount = 1 << 20
	// A large table costs more than it saves unless it gets minPairsPerKey. After one that did
	// not, bypassFactor times as many pairs bypass the table, in that task and the next.
	minPairsPerKey = 1.5
	bypassFactor   = 8
)

// A Collector is an [apptask.Sink] that sorts and groups pairs. It keeps
// its memory from one task to the next, and must be closed.
type Collector struct {
	workspace
	err error

	table          *hashtable.Table
	tableLimit     int // in bytes
	tablePairCount int
	bypassCount    int // of further pairs that go directly to the sorter
	values         valueLog
	uniform        uniformValue // replaces values while all values are equal
	// The arguments of [hashtable.Table.FoldBatch].
	initialize func(n int64) int64
	combine    func(old, n int64) int64

	typed    *TypedTable   // nil without options.CombineTyped
	integers *integerCodec // nil without options.IntValues

	sorter sorter
	spills []spillFile
	digits [20]byte
}

// NewCollector returns a collector that uses about memory bytes.
func NewCollector(options Options, memory int64) *Collector {
	budget := int(min(max(memory, minMemory), MaxMemory))
	tableBytes := min(budget/5, maxTableBytes)
	c := &Collector{table: hashtable.New(), tableLimit: tableBytes, workspace: workspace{
		options:      options,
		garbageLimit: max(budget/8, minGarbageLimit),
	}}
	if options.IntValues {
		c.integers = newIntegerCodec()
	}
	regionBytes := budget - 2*tableBytes
	if options.CombineTyped != nil {
		c.typed = newTypedTable(c, 2*tableBytes) // it also has the share of the value log
		if c.typed.sizer != nil {                // the heap keeps freed pages resident while the sorter fills
			regionBytes -= tableBytes * 3 / 2
		}
	} else if options.Combine == nil {
		c.values.log = offheap.Alloc[byte](tableBytes)[:0]
	}
	c.region = offheap.Alloc[byte](regionBytes / entrySize * entrySize)
	return c
}

// Clean releases the long records and removes the scratch files of the task.
func (c *Collector) Clean() error {
	c.sorter = sorter{}
	c.releaseLongRecords()
	return c.removeScratchFiles()
}

// Close frees the collector's memory.
func (c *Collector) Close() {
	c.table.Close()
	offheap.Free(c.region)
	offheap.Free(c.values.log)
	if c.typed != nil {
		offheap.Free(c.typed.offHeapArray)
	}
}

// Start discards all pairs and begins t.
func (c *Collector) Start(t Task) {
	if t.Tracker == nil {
		t.Tracker = new(progress.Tracker)
	}
	c.task, c.err, c.spills, c.table.Progress = t, nil, nil, t.Tracker
	c.sorter = sorter{region: c.region}
	c.resetTable()
	if c.options.CombineBytes != nil { // it may be inexact, and then its results depend on the spills
		c.bypassCount = 0
	}
	c.initialize, c.combine = nil, c.options.Combine
	if c.uniform.isEnabled = c.options.Combine == nil; c.uniform.isEnabled {
		c.combine = func(a, b int64) int64 { return a + b }
	}
	if c.options.SortValues || c.typed != nil { // the table cannot take encoded values
		c.bypassCount = math.MaxInt
	}
	c.updateFastPath()
}

// GetTable returns the table to which an [apptask.Task] adds the pairs of EmitInt
// directly, whenever [hashtable.Table.CanAddShort] accepts them.
func (c *Collector) GetTable() *hashtable.Table { return c.table }

// updateFastPath must be called when c.bypassCount becomes positive.
func (c *Collector) updateFastPath() {
	c.table.SetFastPath(c.options.Combine != nil && c.bypassCount == 0 || c.typed != nil && c.typed.allowsFastPath())
}

// Err returns the first error of the task. Pairs after it are dropped.
func (c *Collector) Err() error { return c.err }

// Emit implements [apptask.Sink].
func (c *Collector) Emit(key, value []byte) {
	switch {
	case c.options.Combine != nil:
		c.EmitInt(key, ParseInteger(value))
	case c.bypassCount > 0:
		if c.bypassCount--; c.integers != nil {
			value = c.integers.encodeInteger(ParseInteger(value))
		}
		c.addToSorter(key, value)
	case len(key) > kvfile.MaxBuffered:
		c.sortLongPair(key, value)
	case c.uniform.isEnabled:
		c.countUniformPair(key, value)
	case !c.values.hasCapacity(value):
		c.sortLongPair(key, value)
	case c.table.Add(key, c.values.addValue(value)):
		c.foldBatch()
	}
}

// countUniformPair adds a pair while all values of the task have been equal.
func (c *Collector) countUniformPair(key, value []byte) {
	if c.uniform.countValue(value, cap(c.values.log)) {
		if c.table.Add(key, 1) {
			c.foldBatch()
		}
		return
	}
	isLogFull := c.uniform.equalsValue(value) // so only the capacity was exceeded
	c.foldBatch()
	c.drainTable()
	if !isLogFull {
		c.uniform.isEnabled, c.initialize, c.combine = false, c.values.assignToNewKey, c.values.assignToKey
	}
	c.Emit(key, value)
}

// EmitInt implements [apptask.Sink].
func (c *Collector) EmitInt(key []byte, n int64) {
	switch {
	case c.options.Combine == nil && uint64(n) < 10: // as in a word count
		c.digits[0] = '0' + byte(n)
		c.Emit(key, c.digits[:1])
	case c.options.Combine == nil:
		c.Emit(key, strconv.AppendInt(c.digits[:0], n, 10))
	case c.bypassCount > 0:
		c.bypassCount--
		c.addToSorter(key, strconv.AppendInt(c.digits[:0], n, 10))
	case len(key) > kvfile.MaxBuffered:
		c.sortLongPair(key, strconv.AppendInt(c.digits[:0], n, 10))
	case c.table.Add(key, n):
		c.foldBatch()
	}
}

// foldBatch folds the table's pending batch, and drains the table if it exceeds
// tableLimit or is bypassed.
func (c *Collector) foldBatch() {
	if c.typed != nil {
		c.typed.foldBatch()
		return
	}
	before := c.table.Len()
	c.callRecovering(func() { c.tablePairCount += c.table.FoldBatch(c.initialize, c.combine) })
	if c.err != nil {
		c.resetTable()
	}
	keys := c.table.Len()
	if before < probeKeyCount && keys >= probeKeyCount && c.tablePairCount-keys < keys/200 {
		c.bypassCount = bypassPairCount
	}
	c.updateFastPath()
	if c.bypassCount > 0 || c.table.GetMemoryBytes() > c.tableLimit {
		c.drainTable()
	}
}

// drainTable moves the table's groups to the sorter. The batch must be empty.
func (c *Collector) drainTable() {
	if keyCount := c.table.Len(); keyCount >= probeKeyCount && float64(c.tablePairCount) < minPairsPerKey*float64(keyCount) {
		c.bypassCount = max(c.bypassCount, bypassFactor*c.tablePairCount)
		c.updateFastPath()
	}
	if c.typed != nil {
		c.typed.copyToSorter()
	} else if c.options.Combine != nil {
		var digits [20]byte
		for key, n := range c.table.All() {
			c.addToSorter(key, strconv.AppendInt(digits[:0], n, 10))
		}
	} else if c.uniform.isEnabled {
		for key, n := range c.table.All() {
			c.uniform.fillList(c.reserveList(key, int(n)*len(c.uniform.list)))
		}
	} else if c.table.Len() > 0 {
		// The lists are filled in last, so the sorter must not spill meanwhile.
		c.ensureCapacity(len(c.values.log) + c.table.GetKeyBytes() + c.table.Len()*getGroupSize(nil, 0))
		starts, base := c.values.sizes, c.sorter.front // each start, relative to base, replaces its size
		for key, keyIndex := range c.table.All() {
			list := c.sorter.addGroup(c.getPartition(key), key, int(c.values.sizes[keyIndex]))
			starts[keyIndex] = uint32(c.sorter.front - len(list) - base)
		}
		c.values.scatterValues(c.sorter.region[base:], starts)
	}
	c.resetTable()
}

func (c *Collector) resetTable() {
	c.table.Reset()
	c.values.reset()
	c.uniform.reset()
	if c.typed != nil {
		c.typed.reset()
	}
	c.tablePairCount = 0
}

// addToSorter adds one pair to the sorter.
func (c *Collector) addToSorter(key, value []byte) {
	appendValue(c.reserveList(key, getEncodedSize(value))[:0], value)
}

// sortLongPair adds a pair directly to the sorter, after all earlier pairs. The
// table would make two more copies of its key.
func (c *Collector) sortLongPair(key, value []byte) {
	c.foldBatch()
	c.drainTable()
	c.addToSorter(key, value)
}

// reserveList adds key to the sorter, and returns size bytes for its value list.
func (c *Collector) reserveList(key []byte, size int) []byte {
	if requiredBytes := getGroupSize(key, size); requiredBytes > c.sorter.getFreeBytes() {
		c.ensureCapacity(requiredBytes)
	}
	return c.sorter.addGroup(c.getPartition(key), key, size)
}

// ensureCapacity spills the sorter if it has less than requiredBytes free. If that
// exceeds the whole region, the sorter uses a heap allocation until the next spill.
func (c *Collector) ensureCapacity(requiredBytes int) {
	if requiredBytes > c.sorter.getFreeBytes() {
		c.spillSorter()
	}
	if requiredBytes > c.sorter.getFreeBytes() {
		c.sorter.region = c.allocateLongRecord((requiredBytes + padding + entrySize) / entrySize * entrySize)
	}
}

// Finish calls f for each partition that has pairs, in order.
func (c *Collector) Finish(f func(partition int, s Stream) error) error {
	defer c.task.Tracker.BeginActivity(progress.Sorting).EndActivity()
	c.foldBatch()
	c.drainTable()
	if len(c.spills) > 0 {
		c.spillSorter()
	}
	switch {
	case c.err != nil:
		return c.err
	case len(c.spills) > 0:
		return c.mergeSpills(f)
	}
	return c.forEachSortedPartition(f)
}

// forEachSortedPartition sorts the sorter, and calls f for each partition that has pairs.
func (c *Collector) forEachSortedPartition(f func(partition int, s Stream) error) error {
	if c.options.Partition == nil && !c.options.TotalOrder && c.task.Partitions > 1 {
		c.sorter.partitionByHash(uint32(c.task.Partitions))
	}
	partitions := c.sorter.sortGroups(c.task.Partitions, c.options.SortValues, c.task.Tracker)
	if c.options.TotalOrder {
		partitions = c.sorter.splitAtBounds(partitions[0], c.task.Bounds)
	}
	for p, entries := range partitions {
		if len(entries) > 0 {
			if err := f(p, c.newStream(c.sorter.newReader(entries))); err != nil {
				return err
			}
		}
	}
	return nil
}

// callRecovering calls f, and records a panic of the combiner as the collector's
// error. If the panic unwound through Emit, it would be attributed to the line being
// mapped.
func (c *Collector) callRecovering(f func()) {
	if err := apptask.CallApp(func() error { f(); return nil }); err != nil {
		c.recordError(err)
	}
}

func (c *Collector) recordError(err error) {
	if c.err == nil {
		c.err = err
	}
}
