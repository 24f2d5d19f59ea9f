package aggregate

import (
	"bytes"
	"fmt"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/hashtable"
	"mapreduce/mr/internal/shuffle"
)

// The size of an aggregate is the length of its keys and of values that are not
// integers, plus these for each. They are the worst case rather than a
// measurement, so that what fits does not depend on the number of shards.
const (
	keyCost   = 96 // four slots, as in a table that has just doubled
	valueCost = 48 // a slice header, in a slice that has just doubled
)

// A valueStore interprets the integers in a table. For an app with Combine they are the
// values. Otherwise they are indexes into list.
type valueStore struct {
	isInteger bool
	list      [][]byte
}

// appendPair appends to p a key and the value that n represents.
func (v *valueStore) appendPair(p Pairs, key []byte, n int64) Pairs {
	if v.isInteger {
		return p.appendIntPair(key, n)
	}
	return p.appendPair(key, v.list[n])
}

// A shard holds the keys that hash to it.
type shard struct {
	options shuffle.Options // with Combine or CombineBytes
	table   *hashtable.Table
	values  valueStore

	// The results of prepareUpdate.
	numbers       []int64  // for each pair, its key's next number in the table
	results       [][]byte // the corresponding values, if the numbers are indexes
	newValueCount int      // how many indexes are new
	growth        int64
	err           error
}

func newShard(options shuffle.Options) *shard {
	if options.CombineTyped != nil {
		options.CombineBytes = options.CombineTyped.CombineEncoded
	}
	return &shard{options: options, table: hashtable.New(), values: valueStore{isInteger: options.Combine != nil}}
}

// prepareUpdate combines p with the shard's values, and changes none of them.
func (s *shard) prepareUpdate(p Pairs) {
	clear(s.results)
	s.numbers, s.results, s.newValueCount, s.growth = s.numbers[:0], s.results[:0], 0, 0

	// The table looks up keys in batches, so unresolved lags behind p.
	var key, value []byte
	var failure error
	unresolved := p
	handleLookup := func(old int64, found bool) {
		if failure == nil {
			key, value, unresolved = unresolved.splitPair()
			failure = s.preparePair(key, value, old, found)
		}
	}
	s.err = apptask.CallApp(func() error {
		for len(p) > 0 && failure == nil {
			next, _, rest := p.splitPair()
			if p = rest; s.table.Add(next, 0) || len(p) == 0 {
				s.table.LookUpBatch(handleLookup)
			}
		}
		return failure
	})
	if s.err != nil {
		s.err = fmt.Errorf("combining the values of key %.200q: %w", key, s.err)
	}
}

func (s *shard) preparePair(key, value []byte, old int64, found bool) error {
	if !found {
		s.growth += keyCost + int64(len(key))
	}
	switch {
	case s.values.isInteger && found:
		s.numbers = append(s.numbers, s.options.Combine(old, decodeInteger(value)))
	case s.values.isInteger:
		s.numbers = append(s.numbers, decodeInteger(value))
	case found:
		before := s.values.list[old]
		acc := append(make([]byte, 0, len(before)+len(value)), before...) // which the app may change
		result, err := s.options.CombineBytes(acc, value)
		if err != nil {
			return err
		}
		s.numbers, s.results = append(s.numbers, old), append(s.results, shuffle.CopyCombineResult(acc, result))
		s.growth += int64(len(result) - len(before))
	default:
		s.numbers = append(s.numbers, int64(len(s.values.list)+s.newValueCount))
		s.results = append(s.results, bytes.Clone(value))
		s.newValueCount++
		s.growth += valueCost + int64(len(value))
	}
	return nil
}

// applyUpdate stores the values that prepareUpdate has computed for p.
func (s *shard) applyUpdate(p Pairs) {
	for _, n := range s.numbers {
		key, _, rest := p.splitPair()
		if p = rest; s.table.Add(key, n) || len(p) == 0 {
			s.table.FoldBatch(nil, func(_, n int64) int64 { return n })
		}
	}
	s.values.list = append(s.values.list, make([][]byte, s.newValueCount)...)
	for i, result := range s.results {
		s.values.list[s.numbers[i]] = result
	}
}
