package aggregate

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/hashtable"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/shuffle"
)

// A Collector combines the pairs of one batch after another. It is for one goroutine at a
// time, and must be closed.
type Collector interface {
	// CollectBatch stores in d the pairs that mapBatch emits. It returns the error of
	// mapBatch or of the combiner, after which d is invalid.
	CollectBatch(d *Delta, mapBatch func(program.Sink) error) error
	Close()
}

// A recordCollector is the Collector and the [program.Sink] of a record-form app.
//
// Unlike [shuffle.Collector], it calls CombineBytes as values arrive, so its memory
// depends only on the distinct keys and their values, and it needs no spill files.
type recordCollector struct {
	aggregate *Aggregate
	table     *hashtable.Table
	values    valueStore
	first     func(n int64) int64 // see table.FoldBatch
	combine   func(old, n int64) int64
	staged    Pairs // as fields, the values that wait for the table's next fold
	err       error
}

// NewCollector returns a collector for the pairs of p, whose deltas are partitioned for the shards of g.
func (g *Aggregate) NewCollector(p program.Program) Collector {
	if options := p.GetShuffleOptions(); options.CombineTyped != nil {
		return typedCollector{shuffle.NewCollector(shuffle.Options{CombineTyped: options.CombineTyped}, typedCollectorMemory), g}
	}
	c := &recordCollector{aggregate: g, table: hashtable.New(), combine: g.app.Combine}
	if c.values.isInteger = c.combine != nil; !c.values.isInteger {
		c.first, c.combine = c.insertBytes, c.combineBytes
	}
	c.table.SetFastPath(c.values.isInteger)
	return c
}

// Close frees the collector's memory.
func (c *recordCollector) Close() { c.table.Close() }

// GetTable returns the table to which a task adds the pairs of EmitInt directly,
// whenever [hashtable.Table.CanAddShort] accepts them.
func (c *recordCollector) GetTable() *hashtable.Table { return c.table }

// Emit implements [apptask.Sink].
func (c *recordCollector) Emit(key, value []byte) {
	if c.values.isInteger {
		c.EmitInt(key, shuffle.ParseInteger(value))
		return
	}
	offset := int64(len(c.staged))
	if c.staged = c.staged.appendField(value); c.table.Add(key, offset) {
		c.foldBatch()
	}
}

// EmitInt implements [apptask.Sink].
func (c *recordCollector) EmitInt(key []byte, n int64) {
	if !c.values.isInteger {
		var digits [20]byte
		c.Emit(key, strconv.AppendInt(digits[:0], n, 10))
	} else if c.table.Add(key, n) {
		c.foldBatch()
	}
}

// foldBatch combines the table's batch. A panic of the combiner must not unwind through
// Emit, where it would be attributed to the line being mapped.
func (c *recordCollector) foldBatch() {
	if c.err == nil {
		err := apptask.CallApp(func() error { c.table.FoldBatch(c.first, c.combine); return nil })
		c.recordError(err)
	}
	if c.err != nil {
		c.table.Reset()
	}
	c.staged = c.staged[:0]
}

func (c *recordCollector) insertBytes(offset int64) (index int64) {
	value, _ := c.staged[offset:].splitField()
	c.values.list = append(c.values.list, bytes.Clone(value))
	return int64(len(c.values.list) - 1)
}

func (c *recordCollector) combineBytes(index, offset int64) int64 {
	value, _ := c.staged[offset:].splitField()
	acc := c.values.list[index]
	result, err := c.aggregate.app.CombineBytes(acc, value)
	c.recordError(err)
	c.values.list[index] = shuffle.CopyCombineResult(acc, result)
	return index
}

func (c *recordCollector) recordError(err error) {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("combining: %w", err)
	}
}

// Err returns the combiner's first error in the current batch.
func (c *recordCollector) Err() error { return c.err }

// CollectBatch implements [Collector].
func (c *recordCollector) CollectBatch(d *Delta, mapBatch func(program.Sink) error) error {
	mapErr := mapBatch(c)
	c.foldBatch()
	c.aggregate.clearPairs(d)
	for key, n := range c.table.All() {
		destination := c.aggregate.getShardPairs(key, d)
		*destination = c.values.appendPair(*destination, key, n)
	}
	err := cmp.Or(mapErr, c.err)
	c.table.Reset()
	clear(c.values.list)
	c.values.list, c.err = c.values.list[:0], nil
	return err
}
