package taskresult

import (
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/storage"
)

// A Result describes the output of an attempt.
type Result struct {
	// Files are in partition order. A map has none for an empty partition; a
	// reduce or a map-only map has exactly one, which is not yet synced.
	Files    []File
	Counters map[string]int64
	BytesIn  int64
	Skipped  []BadLine
	Ranges   []storage.RangeChecksum // of a map: one for each range of its split
	Keys     []Key                   // of a sample
	// Of a map that reads rows: the Start of its first range and the End of its last,
	// as in input.RowBounds.
	RowStart, RowEnd int64
	NamedOutputs     namedoutput.Pack

	// Packed describes the one file that has all of Files end to end, if its length is positive.
	Packed kvfile.Sum

	// FusedCounters is the part of Counters that the Reduce of an earlier stage has counted.
	FusedCounters map[string]int64
	Decision      Decision // of a task that runs the app's driver
}

// A File is one file that an attempt wrote, at Attempt.Path(Partition).
type File struct {
	Partition int
	kvfile.Info
	Offset      int64               // in the packed file
	Checkpoints []kvfile.Checkpoint // of a map whose partitions may be divided
}

// AllPartitions is the partition of a packed file.
const AllPartitions = -1

// IsPacked reports whether Files are segments of one file.
func (r *Result) IsPacked() bool { return r.Packed.Bytes > 0 }

// ListStoredFiles returns Files or, if they are packed, the one file that holds them.
func (r *Result) ListStoredFiles() []File {
	if r.IsPacked() {
		return []File{{Partition: AllPartitions, Info: kvfile.Info{Sum: r.Packed}}}
	}
	return r.Files
}

// A BadLine is a line on which a record-form Map failed.
type BadLine struct {
	File  string
	Line  int64  // from 1
	Text  []byte // without its line end
	Cause string
}

// A Key is a sampled key. Weight is the size in bytes of the pairs that it represents.
type Key struct {
	Key    []byte
	Weight float64
}
