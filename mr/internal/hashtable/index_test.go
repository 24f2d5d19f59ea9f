package hashtable

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestIndexStringsEqualsMap(t *testing.T) {
	const maxLength = 2000
	table := New()
	defer table.Close()
	for seed := range uint64(32) {
		r := rand.New(rand.NewPCG(seed, 0))
		expected, keys := map[string]uint32{}, make([]string, 30_000)
		for i := range keys {
			// Keys are empty, short, long or too long, and may differ in length alone.
			id := r.IntN(1 << (seed % 16))
			keys[i] = strings.TrimPrefix(fmt.Sprint(id/50), "0") + strings.Repeat("\x00", id%19) + strings.Repeat("x", id%7/6*(id%3)*1000)
		}
		for len(keys) > 0 {
			indexes := table.IndexStrings(keys[:min(len(keys), 1+r.IntN(400))], maxLength)
			if isTooLong := len(keys[0]) > maxLength; isTooLong != (len(indexes) == 0) {
				t.Fatalf("seed %d: got %d indexes for a first key of %d bytes", seed, len(indexes), len(keys[0]))
			}
			for i, index := range indexes {
				if _, exists := expected[keys[i]]; !exists {
					expected[keys[i]] = uint32(len(expected))
				}
				if index != expected[keys[i]] || len(keys[i]) > maxLength {
					t.Fatalf("seed %d: key %q has index %d, expected %d", seed, keys[i], index, expected[keys[i]])
				}
			}
			keys = keys[max(len(indexes), 1):]
		}
		if table.Len() != len(expected) {
			t.Fatalf("seed %d: got %d keys, expected %d", seed, table.Len(), len(expected))
		}
		table.Reset()
	}
}
