package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"mapreduce/mr/internal/kvfile"
)

const (
	mergeBatchLength = 128
	// A rank has lengthBits for the length of a key, and the index of a source in the rest of
	// its last two or three bytes.
	lengthBits     = 4
	rankSize       = 16
	maxSourceCount = 1<<(3*8-lengthBits) - 1
)

// A rank is a 128-bit number that orders the pairs of a merge. It consists of the first
// bytes of the key, the length of the key up to one more than that, and the index of the source.
type rank struct{ high, low uint64 }

// A rankLayout describes the rank of a key of one length.
type rankLayout struct {
	keyMask    rank
	lengthCode uint64
}

var exhaustedRank = rank{^uint64(0), ^uint64(0)} // greater than every other

// A loserTree is a [batchSource] that merges many readers through a tournament tree. Each
// node holds the loser (the greater) of its comparison, so after the winner advances,
// one comparison on each level finds the next winner.
type loserTree struct {
	sources []mergeSource
	nodes   []rank // nodes[0] is the minimum; the parent of source i is (len(nodes)+i)/2
	byValue bool

	sourceMask, lengthMask uint64 // select from rank.low; a long key has all bits of lengthMask
	longLength             int    // the length from which a rank has only a prefix of a key
	layouts                [rankSize]rankLayout

	batch      []kvfile.Pair
	mustRefill bool // the winner's reader must overwrite its buffer before it has another pair
	lastRank   rank // of the latest pair that was returned
	lastKey    []byte
	keyCopy    []byte // holds lastKey across a refill
	err        error
}

// A mergeSource is a reader with its current batch.
type mergeSource struct {
	*kvfile.Reader
	pairs []kvfile.Pair
	ranks []rank // of pairs
	index int    // of the current pair
}

// newLoserTree merges at most maxSourceCount readers.
func newLoserTree(readers []*kvfile.Reader, byValue bool) *loserTree {
	t := &loserTree{
		sources: make([]mergeSource, len(readers)), nodes: make([]rank, max(len(readers), 1)), byValue: byValue,
		batch: make([]kvfile.Pair, 0, mergeBatchLength), lastRank: exhaustedRank,
	}
	suffixSize := max((bits.Len(uint(len(readers)))+lengthBits+7)/8, 2)
	sourceBits := 8*suffixSize - lengthBits
	t.sourceMask, t.lengthMask, t.longLength = 1<<sourceBits-1, (1<<lengthBits-1)<<sourceBits, rankSize-suffixSize+1
	for length := range t.longLength {
		t.layouts[length] = rankLayout{rank{^(^uint64(0) >> (8 * length)), ^(^uint64(0) >> (8 * max(length-8, 0)))}, uint64(length) << sourceBits}
	}
	t.layouts[t.longLength] = rankLayout{t.layouts[t.longLength-1].keyMask, t.lengthMask}
	for index, r := range readers {
		t.sources[index].Reader = r
	}
	if t.nodes[0] = exhaustedRank; len(readers) > 0 {
		t.nodes[0] = t.buildTree(1)
	}
	return t
}

// buildTree fills the subtree at index node, and returns its winner.
func (t *loserTree) buildTree(node int) rank {
	if node >= len(t.nodes) {
		return t.loadBatch(node - len(t.nodes))
	}
	winner, loser := t.buildTree(2*node), t.buildTree(2*node+1)
	if t.precedes(loser, winner) {
		winner, loser = loser, winner
	}
	t.nodes[node] = loser
	return winner
}

// loadBatch reads the next batch of a source, and returns the rank of its first pair.
func (t *loserTree) loadBatch(sourceIndex int) rank {
	s := &t.sources[sourceIndex]
	if s.pairs, s.index = s.NextBatch(), 0; len(s.pairs) == 0 {
		if t.err == nil {
			t.err = s.Err()
		}
		return exhaustedRank
	}
	if s.ranks == nil {
		s.ranks = make([]rank, cap(s.pairs))
	}
	var padded [rankSize]byte
	for index, ranks := 0, s.ranks[:len(s.pairs)]; index < len(ranks); index++ {
		if !s.pairs[index].IsFirst && index > 0 {
			ranks[index] = ranks[index-1]
			continue
		}
		key := s.pairs[index].Key
		layout := &t.layouts[uint(min(len(key), t.longLength))%rankSize]
		if cap(key) < rankSize {
			key = padded[:copy(padded[:], key)]
		}
		key = key[:rankSize]
		ranks[index] = rank{
			binary.BigEndian.Uint64(key) & layout.keyMask.high,
			binary.BigEndian.Uint64(key[8:])&layout.keyMask.low | layout.lengthCode | uint64(sourceIndex),
		}
	}
	return s.ranks[0]
}

// hasLongKey reports whether r has only a prefix of its key.
func (t *loserTree) hasLongKey(r rank) bool { return t.lengthMask&^r.low == 0 }

// updateTree returns the new winner after the source of the previous one has advanced to candidate.
func (t *loserTree) updateTree(sourceIndex int, candidate rank) rank {
	// The index of the source decides a tie if the key is short and values are not compared.
	nodes, keyMask, decisiveMask := t.nodes, ^t.sourceMask, t.lengthMask
	if t.byValue {
		decisiveMask = 0
	}
	for node := uint(len(nodes)+sourceIndex) / 2; node > 0; node /= 2 {
		other := &nodes[node]
		highBits, lowBits := other.high^candidate.high, other.low^candidate.low
		// The comparison is unpredictable, so the swap is arithmetic, not a branch.
		_, borrow := bits.Sub64(other.low, candidate.low, 0)
		_, borrow = bits.Sub64(other.high, candidate.high, borrow)
		if highBits|lowBits&keyMask|decisiveMask&^candidate.low == 0 {
			if borrow = 0; t.precedesOnTie(*other, candidate) {
				borrow = 1
			}
		}
		highBits, lowBits = highBits&-borrow, lowBits&-borrow
		*other = rank{other.high ^ highBits, other.low ^ lowBits}
		candidate = rank{candidate.high ^ highBits, candidate.low ^ lowBits}
	}
	return candidate
}

// isTie reports whether a and b differ only in their source.
func (t *loserTree) isTie(a, b rank) bool { return (a.high^b.high)|(a.low^b.low)&^t.sourceMask == 0 }

// precedes reports whether the pair of a comes before that of b.
func (t *loserTree) precedes(a, b rank) bool {
	if t.isTie(a, b) {
		return t.precedesOnTie(a, b)
	}
	return a.high < b.high || a.high == b.high && a.low < b.low
}

func (t *loserTree) precedesOnTie(a, b rank) bool {
	order := 0
	if a != exhaustedRank && b != exhaustedRank {
		sourceA, sourceB := &t.sources[a.low&t.sourceMask], &t.sources[b.low&t.sourceMask]
		pairA, pairB := &sourceA.pairs[sourceA.index], &sourceB.pairs[sourceB.index]
		if t.hasLongKey(a) {
			order = bytes.Compare(pairA.Key, pairB.Key)
		}
		if order == 0 && t.byValue {
			order = bytes.Compare(pairA.Value, pairB.Value)
		}
	}
	return order < 0 || order == 0 && a.low < b.low
}

func (t *loserTree) NextBatch() []kvfile.Pair {
	clear(t.batch) // which may refer to a long string
	batch, winner, lastRank, lastKey := t.batch[:mergeBatchLength], t.nodes[0], t.lastRank, t.lastKey
	if t.mustRefill {
		t.mustRefill, lastKey = false, retainKey(&t.keyCopy, lastKey)
		sourceIndex := int(winner.low & t.sourceMask)
		winner = t.updateTree(sourceIndex, t.loadBatch(sourceIndex))
	}
	count := 0
	for count < len(batch) && winner != exhaustedRank && t.err == nil {
		sourceIndex := int(winner.low & t.sourceMask)
		s := &t.sources[sourceIndex]
		pair := &s.pairs[s.index]
		isFirst := !t.isTie(winner, lastRank)
		if t.hasLongKey(winner) && !isFirst && (pair.IsFirst || winner != lastRank) {
			isFirst = !bytes.Equal(pair.Key, lastKey)
		}
		if lastRank = winner; isFirst || len(lastKey) <= kvfile.MaxBuffered { // otherwise the first copy suffices
			lastKey = pair.Key
		}
		// The other values of the line need no comparison.
		pairs, index := s.pairs, s.index
		for ; ; isFirst = false {
			output := &batch[count]
			output.Key, output.Value, output.IsFirst = lastKey, pairs[index].Value, isFirst
			if count, index = count+1, index+1; index >= len(pairs) || pairs[index].IsFirst || t.byValue || count >= len(batch) {
				break
			}
		}

		switch s.index = index; {
		case s.index < len(s.pairs):
			if t.byValue || s.pairs[s.index].IsFirst {
				winner = t.updateTree(sourceIndex, s.ranks[s.index])
			}
		case s.HasBufferedPairs():
			winner = t.updateTree(sourceIndex, t.loadBatch(sourceIndex))
		default:
			t.mustRefill, batch = true, batch[:count]
		}
	}
	t.batch, t.nodes[0], t.lastRank, t.lastKey = batch[:count], winner, lastRank, lastKey
	return t.batch
}

func (t *loserTree) Err() error { return t.err }
