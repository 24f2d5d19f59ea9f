package pool_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"mapreduce/mr/pool"
)

func ExampleFold() {
	add := func(a, b int) int { return a + b }

	fmt.Println(pool.Fold(context.Background(), []string{"3", "14", "25"}, strconv.Atoi, add, pool.Options{}))

	_, err := pool.Fold(context.Background(), []string{"3", "x", "25"}, strconv.Atoi, add, pool.Options{})
	fmt.Println(err)
	// Output:
	// 42 <nil>
	// map of task 1: item 1: strconv.Atoi: parsing "x": invalid syntax
}

// A word count: each task splits its lines and counts their words, and the
// counts are merged.
func ExampleRun() {
	lines := []string{"the tide comes in", "the tide goes out", "the sand stays"}
	counts, _, err := pool.Run(context.Background(), pool.Job[[]string, map[string]int]{
		Items: len(lines),
		Map: func(_ context.Context, t pool.Task) (words []string, _ error) {
			for i := range t.Items() {
				words = append(words, strings.Fields(lines[i])...)
			}
			return words, nil
		},
		Reduce: func(_ context.Context, words []string) (map[string]int, error) {
			counts := map[string]int{}
			for _, word := range words {
				counts[word]++
			}
			return counts, nil
		},
		Merge: func(a, b map[string]int) map[string]int {
			for word, n := range b {
				a[word] += n
			}
			return a
		},
	}, pool.Options{})
	fmt.Println(counts, err)
	// Output: map[comes:1 goes:1 in:1 out:1 sand:1 stays:1 the:3 tide:2] <nil>
}

// Results merge in task order, which is item order only for contiguous tasks.
func ExampleAssignment() {
	letters := strings.Split("abcdefgh", "")
	upper := func(s string) (string, error) { return strings.ToUpper(s), nil }
	join := func(a, b string) string { return a + b }
	for _, a := range []pool.Assignment{pool.Contiguous, pool.Interleaved} {
		fmt.Println(pool.Fold(context.Background(), letters, upper, join, pool.Options{Tasks: 3, Assignment: a}))
	}
	// Output:
	// ABCDEFGH <nil>
	// ADGBEHCF <nil>
}

func ExamplePool() {
	var sum atomic.Int64
	p := pool.New(context.Background(), 4, 1) // four goroutines, and a queue of capacity 1
	for n := range int64(100) {
		if err := p.Submit(func(context.Context) error { sum.Add(n); return nil }); err != nil {
			break // Close returns the same error
		}
	}
	err := p.Close()
	fmt.Println(sum.Load(), err)
	// Output: 4950 <nil>
}
