// Package parallel runs a function over a range of indexes on several goroutines.
package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// ForEach calls f for each index in [0, count), in ascending order of their start and
// at most concurrency at a time. After an error it starts no further call. It returns
// the error of the lowest index, once all calls have returned.
func ForEach(count, concurrency int, f func(index int) error) error {
	errs := make([]error, count)
	var nextIndex atomic.Int64
	var wg sync.WaitGroup
	for range min(count, concurrency) {
		wg.Go(func() {
			for index := int(nextIndex.Add(1) - 1); index < count; index = int(nextIndex.Add(1) - 1) {
				if errs[index] = f(index); errs[index] != nil {
					nextIndex.Store(int64(count))
				}
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}
