package pool

import (
	"context"
	"fmt"
)

// Fold maps each item and merges the results: for no items, it returns the zero
// R. Merge must be associative, and with [Contiguous] assignment need not
// commute. It may modify and return either of its arguments.
//
// Each task merges its items as it maps them, so an item costs a few function calls and
// is never queued. Failures are handled as in [Run]; each goroutine stops before its
// next item.
func Fold[T, R any](ctx context.Context, items []T, mapItem func(T) (R, error), merge func(a, b R) R, opts Options) (R, error) {
	result, _, err := Run(ctx, Job[R, R]{
		Items: len(items),
		Map: func(ctx context.Context, t Task) (folded R, _ error) {
			for i := range t.Items() {
				if err := ctx.Err(); err != nil {
					return folded, err
				}
				r, err := mapItem(items[i])
				if err != nil {
					return folded, fmt.Errorf("item %d: %w", i, err)
				}
				if i != t.First {
					r = merge(folded, r)
				}
				folded = r
			}
			return folded, nil
		},
		Merge: merge,
	}, opts)
	return result, err
}
