// Package aggregate holds one combined value for each key, and updates the values
// atomically, one batch at a time.
//
// A [Collector] combines the pairs of one batch into a [Delta]. An [Aggregate] merges that
// in two phases. First each shard computes its new values without storing them, which
// fails if the app's combiner does or the memory limit is reached. Only if all shards
// succeed do they store the values, which cannot fail.
package aggregate

import (
	"cmp"
	"errors"
	"hash/maphash"
	"iter"
	"maps"
	"math"
	"math/bits"
	"sync"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/program"
)

// ErrFull means that a delta would take the aggregate past its limit.
var ErrFull = errors.New("the aggregate is full")

// An Aggregate is the keys, values and counters of all the deltas added to it.
//
// One goroutine, its owner, may call any method, and must call Close. Others may
// concurrently call PrintResults and use collectors.
type Aggregate struct {
	app        *app.App
	newProgram func() (program.Program, error)
	seed       maphash.Seed
	size       int64 // see [keyCost]

	mu       sync.RWMutex // the owner takes it only to write
	shards   []*shard
	counters map[string]int64
}

// A Delta is the combined pairs and the counts of one batch. It can be reused.
type Delta struct {
	Pairs    []Pairs // for each shard
	Counters map[string]int64
}

// New returns an empty aggregate for an app with a combiner. Each shard is
// reduced on a goroutine of its own. newProgram returns a new program of a that is set up.
func New(a *app.App, newProgram func() (program.Program, error), shardCount int) (*Aggregate, error) {
	g := &Aggregate{app: a, newProgram: newProgram, seed: maphash.MakeSeed(), counters: make(map[string]int64)}
	for range shardCount {
		p, err := newProgram()
		if err != nil {
			g.Close()
			return nil, err
		}
		g.shards = append(g.shards, newShard(p.GetShuffleOptions()))
	}
	return g, nil
}

// Close frees the aggregate's memory.
func (g *Aggregate) Close() {
	for _, s := range g.shards {
		s.table.Close()
	}
}

// AddDelta combines d into the aggregate, or returns an error and changes nothing.
// That is [ErrFull] if the aggregate would grow to more than limit bytes, and
// [counter.ErrLimit] if the counter totals would exceed their limits.
func (g *Aggregate) AddDelta(d *Delta, limit int64) error {
	if len(d.Counters) > 0 {
		totals := maps.Clone(g.counters)
		for name, increment := range d.Counters {
			if err := counter.Add(totals, name, increment); err != nil {
				return err
			}
		}
	}
	return g.mergeDelta(d, limit)
}

// RestoreDelta is AddDelta without limits, for a delta that was acknowledged under other
// limits.
func (g *Aggregate) RestoreDelta(d *Delta) error { return g.mergeDelta(d, math.MaxInt64) }

func (g *Aggregate) mergeDelta(d *Delta, limit int64) error {
	g.forEachShard(d, (*shard).prepareUpdate)
	var growth int64
	var err error
	for i, s := range g.shards {
		if len(d.Pairs[i]) > 0 {
			growth, err = growth+s.growth, cmp.Or(err, s.err)
		}
	}
	for name := range d.Counters {
		if _, known := g.counters[name]; !known {
			growth += keyCost + int64(len(name))
		}
	}
	if err != nil {
		return err
	}
	if growth > 0 && g.size+growth > limit {
		return ErrFull
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.forEachShard(d, (*shard).applyUpdate)
	for name, n := range d.Counters {
		g.counters[name] += n
	}
	g.size += growth
	return nil
}

// forEachShard calls f concurrently for the shards for which d has pairs.
func (g *Aggregate) forEachShard(d *Delta, f func(*shard, Pairs)) {
	var wg sync.WaitGroup
	for i, s := range g.shards {
		if len(d.Pairs[i]) > 0 {
			wg.Go(func() { f(s, d.Pairs[i]) })
		}
	}
	wg.Wait()
}

// PartitionPairs distributes p over the shards of d, replacing its pairs. p may come from
// an aggregate with any number of shards.
func (g *Aggregate) PartitionPairs(p Pairs, d *Delta) {
	g.clearPairs(d)
	for len(p) > 0 {
		key, value, rest := p.splitPair()
		destination := g.getShardPairs(key, d)
		*destination, p = destination.appendPair(key, value), rest
	}
}

func (g *Aggregate) clearPairs(d *Delta) {
	if d.Pairs == nil {
		d.Pairs = make([]Pairs, len(g.shards))
	}
	for i := range d.Pairs {
		d.Pairs[i] = d.Pairs[i][:0]
	}
}

// getShardPairs returns the part of d that is for the shard of key.
func (g *Aggregate) getShardPairs(key []byte, d *Delta) *Pairs {
	i, _ := bits.Mul64(maphash.Bytes(g.seed, key), uint64(len(d.Pairs)))
	return &d.Pairs[i]
}

// chunkSize is the size in bytes at which a chunk of pairs is complete.
const chunkSize = 1 << 20

// IterateChunks yields all pairs, about a megabyte at a time. Each chunk is valid until
// the next.
func (g *Aggregate) IterateChunks() iter.Seq[Pairs] {
	return func(yield func(Pairs) bool) {
		var chunk Pairs
		for _, s := range g.shards {
			for key, n := range s.table.All() {
				if chunk = s.values.appendPair(chunk, key, n); len(chunk) >= chunkSize {
					if !yield(chunk) {
						return
					}
					chunk = chunk[:0]
				}
			}
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// GetCounters returns the counters, which the owner may read until the next AddDelta.
func (g *Aggregate) GetCounters() map[string]int64 { return g.counters }

// CountKeys returns the number of distinct keys.
func (g *Aggregate) CountKeys() (n int) {
	for _, s := range g.shards {
		n += s.table.Len()
	}
	return n
}
