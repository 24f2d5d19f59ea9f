// Package ranking selects the results with the largest values, for -top.
package ranking

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
)

// A Ranking keeps the Limit entries with the largest scores. Limit must be positive.
type Ranking struct {
	Limit     int
	best      []Entry // fewer than 2*Limit
	threshold *Entry  // the last entry that ListEntries has kept
}

// An Entry is a result. Entries are ordered by descending Score, and then by ascending
// Key, Value and Payload.
type Entry struct {
	Score               Score
	Key, Value, Payload []byte
}

// A Score is the number by which a result is ranked.
type Score struct {
	Approximate float64 // NaN, which ranks last, if there is no number
	Exact       int64   // orders integers that round to the same float64
}

// ParseScore returns the number that value starts with.
func ParseScore(value []byte) Score {
	if end := bytes.IndexAny(value, " \t"); end >= 0 {
		value = value[:end]
	}
	// Parsing allocates when it fails, and would take "inf" for a number.
	if digits := bytes.TrimLeft(value, "+-."); len(digits) == 0 || digits[0] < '0' || digits[0] > '9' {
		return Score{Approximate: math.NaN()}
	}
	if !bytes.ContainsAny(value, ".eE") {
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			return Score{float64(n), n}
		}
	}
	f, err := strconv.ParseFloat(string(value), 64)
	switch {
	case err != nil:
		return Score{Approximate: math.NaN()}
	case math.Abs(f) < 1<<63:
		return Score{f, int64(f)}
	}
	return Score{f, math.MaxInt64}
}

func compareScores(a, b Score) int {
	return cmp.Or(cmp.Compare(b.Approximate, a.Approximate), cmp.Compare(b.Exact, a.Exact))
}

func compareEntries(a, b *Entry) int {
	if c := compareScores(a.Score, b.Score); c != 0 {
		return c
	}
	if c := bytes.Compare(a.Key, b.Key); c != 0 {
		return c
	}
	return cmp.Or(bytes.Compare(a.Value, b.Value), bytes.Compare(a.Payload, b.Payload))
}

// ExcludesScore reports whether Add would drop every entry with score. It saves the
// caller the formatting of most results.
func (r *Ranking) ExcludesScore(score Score) bool {
	return r.threshold != nil && compareScores(r.threshold.Score, score) < 0
}

// Emit adds a pair. With EmitInt, it implements apptask.Sink.
func (r *Ranking) Emit(key, value []byte) {
	r.Add(Entry{Score: ParseScore(value), Key: key, Value: value})
}

// EmitInt adds a pair whose value is n.
func (r *Ranking) EmitInt(key []byte, n int64) {
	if r.threshold != nil && float64(n) < r.threshold.Score.Approximate {
		return // the common case, without a call
	}
	var digits [20]byte
	r.Add(Entry{Score: Score{float64(n), n}, Key: key, Value: strconv.AppendInt(digits[:0], n, 10)})
}

// Add adds a copy of entry, unless Limit entries are known to precede it.
func (r *Ranking) Add(entry Entry) {
	if r.threshold != nil && compareEntries(r.threshold, &entry) <= 0 {
		return
	}
	r.best = append(r.best, Entry{entry.Score, bytes.Clone(entry.Key), bytes.Clone(entry.Value), bytes.Clone(entry.Payload)})
	if len(r.best)/2 >= r.Limit {
		last := r.ListEntries()[r.Limit-1]
		r.threshold = &last
	}
}

// ListEntries returns the first Limit entries in order. They are valid until the next Add.
func (r *Ranking) ListEntries() []Entry {
	slices.SortFunc(r.best, func(a, b Entry) int { return compareEntries(&a, &b) })
	r.best = r.best[:min(len(r.best), r.Limit)]
	return r.best
}
