package shuffle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/progress"
)

type pair struct {
	partition  int
	key, value string
}

func newTask(t testing.TB, partitions int) Task {
	return Task{Partitions: partitions, Directory: filepath.Join(t.TempDir(), "spills")}
}

func readAllPairs(c *Collector) (pairs []pair, err error) {
	err = c.Finish(func(partition int, s Stream) error {
		start := len(pairs)
		for key, ok := s.NextKey(); ok; key, ok = s.NextKey() {
			if len(pairs) > start && pairs[len(pairs)-1].key == string(key) {
				return fmt.Errorf("key %q occurred twice", key)
			}
			for value, ok := s.NextValue(); ok; value, ok = s.NextValue() {
				pairs = append(pairs, pair{partition, string(key), string(value)})
			}
		}
		return s.Err()
	})
	return pairs, err
}

// computeExpectedPairs is the reference implementation of a collector.
func computeExpectedPairs(options Options, task Task, pairs []pair) (expected []pair) {
	for i, p := range pairs {
		switch {
		case options.Partition != nil:
			pairs[i].partition = options.Partition([]byte(p.key), task.Partitions)
		case options.TotalOrder:
			for _, bound := range task.Bounds {
				if p.key >= string(bound) {
					pairs[i].partition++
				}
			}
		default:
			h := fnv.New32a()
			h.Write([]byte(p.key))
			pairs[i].partition = int(h.Sum32()&0x7FFFFFFF) % task.Partitions
		}
	}
	slices.SortStableFunc(pairs, func(p, q pair) int {
		order := cmp.Or(p.partition-q.partition, strings.Compare(p.key, q.key))
		if order == 0 && options.SortValues {
			return strings.Compare(p.value, q.value)
		}
		return order
	})
	for _, p := range pairs {
		if !options.HasCombiner() || len(expected) == 0 || expected[len(expected)-1].key != p.key {
			expected = append(expected, p)
		} else if last := &expected[len(expected)-1]; options.Combine != nil {
			last.value = fmt.Sprint(options.Combine(ParseInteger([]byte(last.value)), ParseInteger([]byte(p.value))))
		} else {
			acc, _ := options.CombineBytes([]byte(last.value), []byte(p.value))
			last.value = string(acc)
		}
	}
	return expected
}

// generateString returns the id-th of some strings that are hard to sort: with
// long common prefixes, NULs at their ends, and bytes that are not UTF-8.
func generateString(id int) string {
	prefixes := []string{"", "", "a", "abcdefg", "abcdefgh", "\xff\xff\xff\xff\xff\xff\xff\xff", strings.Repeat("long/", 30)}
	s := prefixes[id%len(prefixes)]
	for id /= len(prefixes); id > 0; id /= 5 {
		s += []string{"\x00", "a", "\xfe", "\"\n", "0123456789"}[id%5]
	}
	return s
}

func TestEqualsStableSort(t *testing.T) {
	optionsByName := map[string]Options{
		"lists":      {},
		"sum":        {Combine: func(a, b int64) int64 { return a + b }},
		"last":       {Combine: func(_, b int64) int64 { return b }},
		"last bytes": {CombineBytes: func(_, value []byte) ([]byte, error) { return value, nil }},
		"join": {CombineBytes: func(acc, value []byte) ([]byte, error) {
			return append(acc, value...)[:min(len(acc)+len(value), 300)], nil
		}},
		"sort values": {SortValues: true},
		"total order": {TotalOrder: true},
		"partition":   {Partition: func(key []byte, n int) int { return len(key) % n }},
	}
	for name, options := range optionsByName {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(6) {
				r := rand.New(rand.NewPCG(seed, uint64(len(name))))
				c := NewCollector(options, minMemory<<(2*seed))
				for range 2 { // the second task must not see the first
					checkRandomTask(t, r, options, c)
				}
				c.Close()
			}
		})
	}
}

func checkRandomTask(t *testing.T, r *rand.Rand, options Options, c *Collector) {
	task := newTask(t, 1+r.IntN(7))
	for range task.Partitions - 1 {
		task.Bounds = append(task.Bounds, []byte(generateString(r.IntN(1000))))
	}
	slices.SortFunc(task.Bounds, bytes.Compare)
	c.Start(task)

	var pairs []pair
	distinct := 1 << (4 * r.IntN(8))
	uniformCount := r.IntN(2) * r.IntN(25_000) // this many pairs have the value of the first
	for i := range r.IntN(25_000) {
		p := pair{key: generateString(r.IntN(distinct)), value: generateString(r.IntN(200))}
		switch r.IntN(20_000) {
		case 0:
			p.key += strings.Repeat("k", 2*minMemory)
		case 1:
			p.value += strings.Repeat("v", 2*minMemory)
		}
		if options.Combine != nil || r.IntN(4) == 0 {
			p.value = strconv.Itoa(r.IntN(1000) - 100)
		}
		if options.CombineBytes != nil {
			p.value = p.value[:min(len(p.value), 300)]
		}
		if 0 < i && i < uniformCount {
			p.value = pairs[0].value
		}
		if n, err := strconv.ParseInt(p.value, 10, 64); err == nil && p.value[0] != '0' && r.IntN(2) == 0 {
			c.EmitInt([]byte(p.key), n)
		} else {
			c.Emit([]byte(p.key), []byte(p.value))
		}
		pairs = append(pairs, p)
	}
	actual, err := readAllPairs(c)
	if expected := computeExpectedPairs(options, task, pairs); err != nil || !slices.Equal(actual, expected) {
		t.Fatalf("got %d pairs, %v; expected %d, or others", len(actual), err, len(expected))
	}
	if err := c.Clean(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(task.Directory); err == nil {
		t.Error("the spill directory still exists")
	}
}

func TestValueOrderIsKeptAcrossTableBypass(t *testing.T) {
	options, task := Options{}, newTask(t, 1)
	c := NewCollector(options, 256<<20)
	defer c.Close()
	c.Start(task)
	var pairs []pair
	for i := range 3 * probeKeyCount {
		if i == 2*probeKeyCount {
			if c.bypassCount == 0 {
				t.Fatal("distinct keys still go through the table")
			}
			c.bypassCount = 0
		}
		p := pair{key: strconv.Itoa(i), value: strconv.Itoa(i)}
		if i%1000 == 0 {
			p.key = "again"
		}
		c.Emit([]byte(p.key), []byte(p.value))
		pairs = append(pairs, p)
	}
	if actual, err := readAllPairs(c); err != nil || !slices.Equal(actual, computeExpectedPairs(options, task, pairs)) {
		t.Errorf("the pairs differ from the expected ones; error %v", err)
	}
}

func TestRarelyRepeatedKeysBypassTheTableInTheNextTask(t *testing.T) {
	for _, options := range []Options{{}, {Combine: func(_, b int64) int64 { return b }}} {
		c := NewCollector(options, 256<<20)
		defer c.Close()
		for taskIndex := range 2 {
			task := newTask(t, 3)
			if c.Start(task); (c.bypassCount > 0) != (taskIndex > 0) {
				t.Fatalf("task %d starts with bypassCount %d, expected a positive one only after the first", taskIndex, c.bypassCount)
			}
			c.bypassCount = min(c.bypassCount, 1001) // the bypass ends between the values of a key
			var pairs []pair
			for i := range 2 * probeKeyCount {
				p := pair{key: strconv.Itoa(i - i%10/9*9), value: strconv.Itoa(i)}
				c.EmitInt([]byte(p.key), int64(i))
				pairs = append(pairs, p)
			}
			if actual, err := readAllPairs(c); err != nil || !slices.Equal(actual, computeExpectedPairs(options, task, pairs)) {
				t.Errorf("the pairs of task %d differ from the expected ones; error %v", taskIndex, err)
			}
		}
	}
}

// The app's failures must become the collector's error, and not unwind through Emit.
func TestAppFailuresBecomeCollectorErrors(t *testing.T) {
	errCombine := errors.New("invalid value")
	for name, test := range map[string]struct {
		options  Options
		expected error // nil for a panic
	}{
		"in Combine":      {Options{Combine: func(_, _ int64) int64 { panic("in Combine") }}, nil},
		"in CombineBytes": {Options{CombineBytes: func(_, _ []byte) ([]byte, error) { panic("in CombineBytes") }}, nil},
		"in Partition":    {Options{Partition: func([]byte, int) int { panic("in Partition") }}, nil},
		`key "0"`:         {Options{CombineBytes: func(_, _ []byte) ([]byte, error) { return nil, errCombine }}, errCombine},
		"0 to 0":          {Options{Partition: func([]byte, int) int { return 1 }}, ErrInvalidPartition},
	} {
		c := NewCollector(test.options, minMemory)
		c.Start(newTask(t, 1))
		for i := range 10_000 {
			c.EmitInt([]byte(strconv.Itoa(i%100)), 1)
		}
		_, err := readAllPairs(c)
		if !errors.As(err, new(*apptask.Error)) || test.expected != nil && !errors.Is(err, test.expected) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, expected an *apptask.Error that wraps %v and contains %q", err, test.expected, name)
		}
		c.Close()
	}
}

// BenchmarkSort sorts random 100-byte keys, beside package slices.
func BenchmarkSort(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	keys := make([][]byte, 500_000)
	for i := range keys {
		for range 100 {
			keys[i] = append(keys[i], byte('a'+r.IntN(26)))
		}
	}
	b.Run("radix", func(b *testing.B) {
		region := make([]byte, 128<<20)
		for b.Loop() {
			s := sorter{region: region}
			for _, key := range keys {
				s.addGroup(0, key, 0)
			}
			s.sortGroups(1, false, new(progress.Tracker))
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			slices.SortFunc(slices.Clone(keys), bytes.Compare)
		}
	})
}
