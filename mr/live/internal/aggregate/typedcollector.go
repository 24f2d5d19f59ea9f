package aggregate

import (
	"fmt"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/shuffle"
)

// typedCollectorMemory is the budget in bytes beyond which the pairs of one batch spill.
const typedCollectorMemory = 64 << 20

// A typedCollector combines the pairs of a typed app as a map task does, so that a value
// is encoded once for each key and batch.
type typedCollector struct {
	*shuffle.Collector
	aggregate *Aggregate
}

// CollectBatch implements [Collector].
func (c typedCollector) CollectBatch(d *Delta, mapBatch func(program.Sink) error) (err error) {
	directory, err := os.MkdirTemp("", "mrlive-")
	if err != nil {
		return fmt.Errorf("creating a directory for spills: %w; set TMPDIR", err)
	}
	defer os.RemoveAll(directory)
	defer c.Clean()
	defer func() {
		if p := recover(); p != nil { // in Combine
			err = fmt.Errorf("combining: %w", apptask.ConvertPanic(p))
		}
	}()
	c.Start(shuffle.Task{Partitions: 1, Directory: filepath.Join(directory, "spills")})
	if err := mapBatch(c.Collector); err != nil {
		return err
	}
	c.aggregate.clearPairs(d)
	return c.Finish(func(_ int, pairs shuffle.Stream) error {
		for key, ok := pairs.NextKey(); ok; key, ok = pairs.NextKey() {
			combined, _ := pairs.NextValue()
			destination := c.aggregate.getShardPairs(key, d)
			*destination = destination.appendPair(key, combined)
		}
		return pairs.Err()
	})
}
