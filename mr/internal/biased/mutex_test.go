package biased

import (
	"sync"
	"testing"
)

// Each round revokes the bias while the owner is using it.
func TestMutualExclusionDuringRevocation(t *testing.T) {
	const goroutineCount, incrementCount = 3, 20_000
	for round := range 50 {
		var mutex Mutex
		mutex.Init()
		total := 0
		incrementTotal := func() {
			for range incrementCount {
				if mutex.TryLockBiased(GetGoroutineID()) {
					total++
					mutex.UnlockBiased()
				} else {
					mutex.Lock()
					total++
					mutex.Unlock()
				}
			}
		}
		var group sync.WaitGroup
		for range goroutineCount - 1 {
			group.Go(incrementTotal)
		}
		incrementTotal()
		group.Wait()
		if expected := goroutineCount * incrementCount; total != expected {
			t.Fatalf("round %d: total is %d, expected %d", round, total, expected)
		}
	}
}
