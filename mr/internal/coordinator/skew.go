package coordinator

// The largest partition of a reduce stage and its heaviest keys, for display.

import (
	"cmp"
	"slices"

	"mapreduce/mr/internal/progress"
	"mapreduce/mr/status"
)

// getPartition returns the partition of which t reads all or a key range. A task that reads
// several partitions counts as one.
func getPartition(t *task) int { return t.stage.shuffle.getRange(t.index).partition }

// findLargestPartition describes the input of st, which is prepared and has totalBytes > 0.
func findLargestPartition(st *stage, totalBytes int64) *status.Partition {
	partitions := make([]status.Partition, st.shuffle.taskCount)
	for _, t := range st.plannedTasks {
		p := &partitions[getPartition(t)]
		p.Index, p.Bytes, p.MaxTaskBytes = getPartition(t), p.Bytes+t.inputSize, max(p.MaxTaskBytes, t.inputSize)
	}
	largest := slices.MaxFunc(partitions, func(a, b status.Partition) int { return cmp.Compare(a.Bytes, b.Bytes) })
	largest.Count, largest.Share = len(partitions), float64(largest.Bytes)/float64(totalBytes)
	return &largest
}

// addHeavyKeys returns a copy of p, which snapshots share, with the heaviest of its keys and
// keys. Estimates grow as an attempt reads, so the larger one of a key applies.
func addHeavyKeys(p status.Partition, keys []progress.HeavyKey) *status.Partition {
	p.Keys = slices.Clone(p.Keys)
	for _, key := range keys {
		if i := slices.IndexFunc(p.Keys, func(known status.HeavyKey) bool { return known.Key == key.Text }); i >= 0 {
			p.Keys[i].Bytes = max(p.Keys[i].Bytes, key.Bytes)
		} else {
			p.Keys = append(p.Keys, status.HeavyKey{Key: key.Text, Bytes: key.Bytes})
		}
	}
	slices.SortStableFunc(p.Keys, func(a, b status.HeavyKey) int { return cmp.Compare(b.Bytes, a.Bytes) })
	p.Keys = p.Keys[:min(len(p.Keys), progress.MaxHeavyKeys)]
	return &p
}
