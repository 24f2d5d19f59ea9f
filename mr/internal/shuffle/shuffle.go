// Package shuffle turns pairs in any order into sorted groups, within a memory
// budget.
//
// On the map side a [Collector] passes pairs through three stages:
//
//	table   groups the pairs of a key, and combines them if they are integers or typed
//	sorter  receives the groups when the table is full, and sorts them
//	spill   receives the sorted groups when the sorter is full, and is a file
//
// Each stage keeps the values of a key in input order. On the reduce side a
// [Merger] merges sorted files. Both produce a [Stream].
package shuffle

import (
	"fmt"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/progress"
)

// Options say how pairs are combined, partitioned and ordered. Each field has the
// meaning of the field of app.App with the same name. With the zero Options, keys
// are partitioned by FNV-1a and all values are kept, in input order.
type Options struct {
	Combine      func(a, b int64) int64
	CombineBytes func(accumulator, value []byte) ([]byte, error)
	Partition    func(key []byte, partitionCount int) int
	TotalOrder   bool
	SortValues   bool

	// CombineTyped combines the values of a typed app: see [Collector.GetTypedTable].
	CombineTyped *TypedCombiner
	// IntValues, with SortValues, encodes integers so that they sort numerically: see [FormatIntegers].
	IntValues bool
	// FormatKey, unless nil, returns the readable form of an encoded key, for an error.
	FormatKey func(key []byte) string
}

func (o *Options) formatKey(key []byte) string {
	if o.FormatKey != nil {
		return o.FormatKey(key)
	}
	return QuoteKey(key)
}

// QuoteKey returns the start of a key that has no encoding, for an error.
func QuoteKey(key []byte) string { return fmt.Sprintf("%.200q", key) }

// HasCombiner reports whether the values of a key are folded into one.
func (o *Options) HasCombiner() bool {
	return o.Combine != nil || o.CombineBytes != nil || o.CombineTyped != nil
}

// A Task holds the parameters of one attempt.
type Task struct {
	Partitions int
	Bounds     [][]byte // with TotalOrder, the first key of each partition after the first

	Disk      disk.Disk
	Directory string // for scratch files; created when the first is needed
	// Tracker records reads, writes, sorting and combining, and cancels the task.
	// It may be nil.
	Tracker *progress.Tracker
}
