package check

import (
	"context"
	"slices"
)

// maxTrials bounds the search for a small example, each trial of which may start
// several processes.
const maxTrials = 200

// findMinimalExample returns the finding of test for a minimal subset of items, or nil if test finds
// nothing in all of them. It removes ever shorter ranges of items, as in delta
// debugging.
func findMinimalExample[T any](ctx context.Context, items []T, test func([]T) *Finding) *Finding {
	found := test(items)
	trials := 0
	for size := len(items) / 2; found != nil && size > 0; {
		before := len(items)
		// From the end, so that the example is from as early in the input as it can be.
		for end := len(items); end > 0 && size < len(items); end -= size {
			if trials++; trials > maxTrials || ctx.Err() != nil {
				return found
			}
			rest := slices.Concat(items[:max(end-size, 0)], items[end:])
			if f := test(rest); f != nil {
				items, found = rest, f
			}
		}
		if size > 1 || len(items) == before { // removing one item may make another removable
			size = min(size, len(items)) / 2
		}
	}
	return found
}
