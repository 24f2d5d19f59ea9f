package shuffle

import (
	"fmt"
	"slices"
	"testing"
)

func TestBudgetAbove4GiBIsUsed(t *testing.T) {
	collector := NewCollector(Options{}, 6<<30)
	defer collector.Close()
	collector.Start(Task{Partitions: 1, Directory: t.TempDir() + "/spills"})
	// The skipped pages never become resident. The groups straddle offset 1<<32.
	collector.sorter.front = 1<<32 - 1000
	if freeBytes := collector.sorter.getFreeBytes(); freeBytes < 1<<20 {
		t.Fatalf("the sorter has %d bytes beyond 4 GiB", freeBytes)
	}
	var actual, expected []string
	for index := range 2000 {
		key, value := fmt.Sprintf("long common prefix %03d", index*7%500), fmt.Sprintf("%04d", index)
		collector.Emit([]byte(key), []byte(value))
		expected = append(expected, key+value)
	}
	slices.Sort(expected)
	err := collector.Finish(func(_ int, stream Stream) error {
		for key, ok := stream.NextKey(); ok; key, ok = stream.NextKey() {
			for value, ok := stream.NextValue(); ok; value, ok = stream.NextValue() {
				actual = append(actual, string(key)+string(value))
			}
		}
		return stream.Err()
	})
	if err != nil || len(collector.spills) > 0 || !slices.Equal(actual, expected) {
		t.Errorf("got %d spills, error %v and pairs %.100s; expected %.100s", len(collector.spills), err, fmt.Sprint(actual), fmt.Sprint(expected))
	}
}
