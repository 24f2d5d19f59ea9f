package aggregate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/ranking"
)

// PrintResults writes the result lines of a consistent snapshot: all in key order or, if
// top is positive, the top lines with the largest values. It returns the counters of that
// snapshot. A slow writer does not block AddDelta.
func (g *Aggregate) PrintResults(w io.Writer, env *apptask.Env, top int) (counters map[string]int64, err error) {
	if top > 0 && g.app.Combine != nil && g.app.Reduce == nil {
		return g.printTopIntegers(w, top)
	}
	reducer, err := g.newProgram()
	if err != nil {
		return nil, err
	}
	shape := output.Shape{Style: reducer.GetLineStyle()}
	if shaper, isTyped := reducer.(program.ResultShaper); isTyped {
		shape.Parts = shaper.GetResultParts(false)
	}
	ctx, options := context.Background(), output.Options{Top: top}
	reduceChunks := func(w io.Writer, chunks iter.Seq[Pairs]) error {
		nextChunk, stop := iter.Pull(chunks)
		defer stop()
		attempt := &program.Attempt{Context: ctx, Tracker: new(progress.Tracker), Env: env, Counters: counters}
		_, err := options.WriteTaskResults(ctx, w, nil, shape, func(printer *output.Printer) error {
			return reducer.Reduce(attempt, program.Groups{Stream: &pairStream{nextChunk: nextChunk, isInteger: g.app.Combine != nil}}, printer)
		})
		return err
	}

	g.mu.RLock()
	counters = maps.Clone(g.counters)
	if top == 0 { // the copy is sorted and printed without the lock
		var chunks []Pairs
		for chunk := range g.IterateChunks() {
			chunks = append(chunks, slices.Clone(chunk))
		}
		keyCount := g.CountKeys()
		g.mu.RUnlock()
		return counters, reduceChunks(w, sortChunks(chunks, keyCount))
	}
	var candidates bytes.Buffer
	err = reduceChunks(&candidates, g.IterateChunks())
	g.mu.RUnlock()
	merger := output.NewTopMerger(options)
	if err := cmp.Or(err, merger.AddCandidates(candidates.Bytes())); err != nil {
		return nil, err
	}
	return counters, merger.WriteResults(ctx, w)
}

// printTopIntegers ranks the values in the shards' tables without encoding them.
func (g *Aggregate) printTopIntegers(w io.Writer, top int) (counters map[string]int64, _ error) {
	best := &ranking.Ranking{Limit: top}
	g.mu.RLock()
	counters = maps.Clone(g.counters)
	for _, s := range g.shards {
		for key, n := range s.table.All() {
			best.EmitInt(key, n)
		}
	}
	g.mu.RUnlock()
	printer := output.NewPrinter(w, nil, output.RecordStyle)
	for _, entry := range best.ListEntries() {
		printer.Emit(entry.Key, entry.Value)
	}
	return counters, printer.Flush()
}

// sortChunks yields the pairCount pairs of chunks in key order, in chunks of which each is
// valid until the next.
func sortChunks(chunks []Pairs, pairCount int) iter.Seq[Pairs] {
	type sortEntry struct {
		prefix uint64 // of the key; decides most comparisons without a cache miss
		pair   Pairs
	}
	sortEntries := make([]sortEntry, 0, pairCount)
	for _, p := range chunks {
		for len(p) > 0 {
			var prefix [8]byte
			key, _, rest := p.splitPair()
			copy(prefix[:], key)
			sortEntries, p = append(sortEntries, sortEntry{binary.BigEndian.Uint64(prefix[:]), p[:len(p)-len(rest)]}), rest
		}
	}
	slices.SortFunc(sortEntries, func(a, b sortEntry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		keyA, _ := a.pair.splitField()
		keyB, _ := b.pair.splitField()
		return bytes.Compare(keyA, keyB)
	})
	return func(yield func(Pairs) bool) {
		var chunk Pairs
		for i, entry := range sortEntries {
			if chunk = append(chunk, entry.pair...); len(chunk) >= chunkSize || i == len(sortEntries)-1 {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
	}
}

// A pairStream is a [shuffle.Stream] of the pairs of chunks that are not empty.
type pairStream struct {
	nextChunk func() (Pairs, bool)
	isInteger bool

	unread   Pairs
	value    []byte
	hasValue bool
	digits   [20]byte
}

func (s *pairStream) NextKey() (key []byte, ok bool) {
	if len(s.unread) == 0 {
		if s.unread, s.hasValue = s.nextChunk(); !s.hasValue {
			return nil, false
		}
	}
	key, s.value, s.unread = s.unread.splitPair()
	if s.hasValue = true; s.isInteger {
		s.value = strconv.AppendInt(s.digits[:0], decodeInteger(s.value), 10)
	}
	return key, true
}

func (s *pairStream) NextValue() (value []byte, ok bool) {
	ok, s.hasValue = s.hasValue, false
	return s.value, ok
}

func (s *pairStream) Err() error { return nil }
