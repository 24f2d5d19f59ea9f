package pool

import (
	"context"
	"fmt"
	"testing"
)

// BenchmarkEmptyTask measures the fixed cost of a task: queueing, timing, merging.
func BenchmarkEmptyTask(b *testing.B) {
	for _, queue := range []int{1, 16, 1024} {
		b.Run(fmt.Sprint("queue=", queue), func(b *testing.B) {
			job := Job[int, int]{Items: b.N, Map: func(context.Context, Task) (int, error) { return 1, nil }, Merge: addInts}
			if actual, _, err := Run(b.Context(), job, Options{Tasks: b.N, Queue: queue}); err != nil || actual != b.N {
				b.Fatalf("Run = %d, %v; expected %d", actual, err, b.N)
			}
		})
	}
}
