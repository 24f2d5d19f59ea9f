package hashtable

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
)

// combineInOrder is not commutative, so its result depends on the order of the values.
func combineInOrder(old, n int64) int64 { return 31*old + n }

func collectEntries(t *Table) map[string]int64 {
	actual := make(map[string]int64)
	for key, n := range t.All() {
		actual[string(key)] = n
	}
	return actual
}

func TestEqualsMap(t *testing.T) {
	table := New()
	defer table.Close()
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		expected, distinct := make(map[string]int64), 1<<r.IntN(16)
		initialize := func(n int64) int64 { return -n }
		for range r.IntN(40_000) {
			// Keys differ in length alone, in trailing NULs, or far from their start.
			id := r.IntN(distinct)
			key := strings.Repeat("\x00", id%19) + strings.Repeat("x", id%7/6*300) + strings.TrimPrefix(fmt.Sprint(id/50), "0")
			n := r.Int64()
			if old, ok := expected[key]; ok {
				expected[key] = combineInOrder(old, n)
			} else {
				expected[key] = initialize(n)
			}
			if table.Add([]byte(key + "tail")[:len(key)], n) {
				table.FoldBatch(initialize, combineInOrder)
			}
		}
		table.FoldBatch(initialize, combineInOrder)
		if actual := collectEntries(table); !maps.Equal(actual, expected) || table.Len() != len(expected) {
			t.Fatalf("seed %d: got %d keys, expected %d, or the values differ", seed, table.Len(), len(expected))
		}
		table.Reset()
	}
}

func TestKeyBeforeUnreadablePage(t *testing.T) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Munmap(memory)
	const text = "abcdefghijklmnopqrst"
	copy(memory[page-len(text):], text)
	if err := syscall.Mprotect(memory[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	table, expected := New(), make(map[string]int64)
	defer table.Close()
	for n := range len(text) {
		table.Add(memory[page-n:page], 1)
		expected[text[len(text)-n:]] = 1
	}
	table.FoldBatch(nil, combineInOrder)
	if actual := collectEntries(table); !maps.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

// BenchmarkAdd counts keys of a Zipf distribution, beside a Go map.
func BenchmarkAdd(b *testing.B) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.05, 1, 1<<21)
	var text []byte
	keys := make([][]byte, 1<<21)
	for i := range keys {
		start := len(text)
		text = fmt.Appendf(text, "k%d", zipf.Uint64())
		keys[i] = text[start:]
	}
	b.Run("table", func(b *testing.B) {
		t := New()
		defer t.Close()
		for i := 0; b.Loop(); i++ {
			if t.Add(keys[i%len(keys)], 1) {
				t.FoldBatch(nil, combineInOrder)
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		m := make(map[string]*int64)
		for i := 0; b.Loop(); i++ {
			if n := m[string(keys[i%len(keys)])]; n != nil {
				*n = combineInOrder(*n, 1)
			} else {
				m[string(keys[i%len(keys)])] = new(int64(1))
			}
		}
	})
}
