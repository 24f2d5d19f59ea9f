package shuffle

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/internal/kvfile"
)

// The keys differ around the last byte that a rank has, which depends on the number of segments.
func TestMergeEqualsStableSortAtTheLimitsOfARank(t *testing.T) {
	for _, segmentCount := range []int{1, 2, 3, 4095, 4096} {
		for _, sortsValues := range []bool{false, true} {
			r := rand.New(rand.NewPCG(uint64(segmentCount), 1))
			generateText := func(fill string) string {
				return strings.Repeat(fill, 11+r.IntN(4)) + []string{"", "\x00", "\xff", "a\x00", "a\xff"}[r.IntN(5)]
			}
			comparePairs := func(a, b pair) int {
				if sortsValues {
					return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value))
				}
				return strings.Compare(a.key, b.key)
			}
			path := filepath.Join(t.TempDir(), "segments")
			var file bytes.Buffer
			var writer kvfile.Writer
			var expected, actual []pair
			segments := make([]kvfile.Segment, segmentCount)
			for index := range segments {
				pairs := make([]pair, r.IntN(3+2000/segmentCount))
				for i := range pairs {
					pairs[i] = pair{key: generateText([]string{"\x00", "a", "\xff"}[r.IntN(3)]), value: generateText("v")}
				}
				slices.SortStableFunc(pairs, comparePairs)
				expected, segments[index].Path, segments[index].Offset = append(expected, pairs...), path, int64(file.Len())
				writer.Reset(&file)
				for i, p := range pairs {
					writer.WritePairs([]kvfile.Pair{{Key: []byte(p.key), Value: []byte(p.value), IsFirst: i == 0 || p.key != pairs[i-1].key}})
				}
				segments[index].Info, _ = writer.Finish() // a bytes.Buffer does not fail
			}
			if err := os.WriteFile(path, file.Bytes(), 0o666); err != nil {
				t.Fatal(err)
			}
			collector := NewCollector(Options{SortValues: sortsValues}, 64<<20)
			merged, err := collector.StartMerger(newTask(t, 1)).Merge(segments)
			if err != nil {
				t.Fatal(err)
			}
			for key, ok := merged.NextKey(); ok; key, ok = merged.NextKey() {
				if len(actual) > 0 && actual[len(actual)-1].key == string(key) {
					t.Fatalf("%d segments: the key %q has two groups", segmentCount, key)
				}
				for value, ok := merged.NextValue(); ok; value, ok = merged.NextValue() {
					actual = append(actual, pair{key: string(key), value: string(value)})
				}
			}
			if slices.SortStableFunc(expected, comparePairs); merged.Err() != nil || !slices.Equal(actual, expected) {
				t.Errorf("%d segments, SortValues %t: got %d pairs, %v; expected %d, or others", segmentCount, sortsValues, len(actual), merged.Err(), len(expected))
			}
			collector.Close()
		}
	}
}
