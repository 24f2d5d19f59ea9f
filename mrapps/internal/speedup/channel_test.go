package speedup

import (
	"runtime"
	"sync"
	"testing"

	"mapreduce/mr/pool"
)

func squareInt(n int) (int, error) { return n * n, nil }

func addInts(a, b int) int { return a + b }

// foldOverChannels is the conventional pipeline: one channel sends each item to a
// mapper, and another sends its result to the reducer. It reuses its mapper
// goroutines, whereas some libraries start one per item.
func foldOverChannels(items []int, mapItem func(int) (int, error), merge func(a, b int) int) (folded int) {
	workers := runtime.GOMAXPROCS(0)
	source, results := make(chan int), make(chan int, workers)
	var mappers sync.WaitGroup
	for range workers {
		mappers.Go(func() {
			for item := range source {
				r, _ := mapItem(item)
				results <- r
			}
		})
	}
	go func() {
		for _, item := range items {
			source <- item
		}
		close(source)
		mappers.Wait()
		close(results)
	}()
	for r := range results {
		folded = merge(folded, r)
	}
	return folded
}

// BenchmarkRatioChannel compares Fold with foldOverChannels on a trivial map function.
func BenchmarkRatioChannel(b *testing.B) {
	items := make([]int, 1_000_000)
	for i := range items {
		items[i] = i
	}
	var expected int
	ReportRatio(b, func() { expected = foldOverChannels(items, squareInt, addInts) }, func() {
		if actual, err := pool.Fold(b.Context(), items, squareInt, addInts, pool.Options{}); err != nil || actual != expected {
			b.Fatalf("Fold = %d, %v; expected %d", actual, err, expected)
		}
	})
}
