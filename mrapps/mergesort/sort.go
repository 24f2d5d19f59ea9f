package main

import (
	"context"
	"slices"

	"mapreduce/mr/pool"
)

// A sortedRange is the sorted subslice numbers[start:end].
type sortedRange struct{ start, end int }

// mergeSort sorts numbers in place: each task sorts its own range, and adjacent ranges
// are merged until one remains. Concurrent calls access disjoint ranges of numbers and
// of scratch.
func mergeSort(ctx context.Context, numbers []int64) error {
	scratch := make([]int64, len(numbers))
	_, _, err := pool.Run(ctx, pool.Job[sortedRange, sortedRange]{
		Items: len(numbers),
		Map: func(_ context.Context, t pool.Task) (sortedRange, error) {
			s := sortedRange{t.First, t.First + t.Len}
			slices.Sort(numbers[s.start:s.end])
			return s, nil
		},
		Merge: func(a, b sortedRange) sortedRange {
			mergeRanges(numbers[a.start:b.end], scratch[a.start:a.end])
			return sortedRange{a.start, b.end}
		},
	}, pool.Options{})
	return err
}

// mergeRanges merges the sorted ranges s[:len(left)] and s[len(left):] into s. It uses
// left as a buffer for the first range.
func mergeRanges(s, left []int64) {
	i, j := 0, len(left)
	if s[j-1] <= s[j] {
		return
	}
	copy(left, s)
	out := 0
	for ; i < len(left) && j < len(s); out++ {
		// The result of the comparison is unpredictable, so this is written to
		// compile without a branch.
		a, b, fromLeft := left[i], s[j], 0
		if a <= b {
			fromLeft = 1
		}
		s[out] = min(a, b)
		i, j = i+fromLeft, j+1-fromLeft
	}
	copy(s[out:], left[i:]) // the rest of the second range is already at its final index
}
