package worker

import (
	"runtime"
	"testing"
)

const mib = 1 << 20

// updateGCPercent stays active until the process exits, so only this test calls it.
func TestUpdateGCPercent(t *testing.T) {
	// The goal is set some time after each collection; until then it is stale.
	waitForGoal := func(low, high uint64) {
		t.Helper()
		var actual uint64
		for range 1000 {
			runtime.GC()
			runtime.Gosched()
			if actual = readMetric("/gc/heap/goal:bytes") / mib; low <= actual && actual <= high {
				return
			}
		}
		t.Fatalf("the heap goal is %d MiB, expected %d to %d", actual, low, high)
	}
	updateGCPercent(func(live uint64) uint64 { return computeBudgetedGoal(live, readMetric(scannedBytesMetric), 256*mib) })
	waitForGoal(12, 24)
	line := make([]byte, 100*mib)
	waitForGoal(110, 130)
	pointers := make([]*byte, 10*mib)
	waitForGoal(250, 280)
	runtime.KeepAlive(line)
	runtime.KeepAlive(pointers)
	waitForGoal(12, 24)
}

func TestClassicGoal(t *testing.T) {
	var spare uint64
	h := classicHeapPolicy{getSpareMemory: func() uint64 { return spare }}
	for _, step := range []struct {
		name                         string
		live, input, spare, expected uint64
	}{
		{"minimum goal", 4, 0, 0, 128},
		{"twice the live heap", 100, 0, 0, 200},
		{"limited by spare memory", 100, 80, 300, 300},
		{"input adds no headroom", 100, 80, 9000, 420},
		{"goal does not decrease", 4, 0, 9000, 420},
		{"maximum goal", 500, 0, 9000, 4096},
	} {
		spare = step.spare * mib
		h.inputBytes.Store(step.input * mib)
		if actual := h.computeGoal(step.live*mib) / mib; actual != step.expected {
			t.Errorf("%s: the goal is %d MiB, expected %d", step.name, actual, step.expected)
		}
	}
	if h.prepareForReduce(); h.computeGoal(100*mib) != 200*mib {
		t.Errorf("a reduce has a goal of %d MiB, expected twice the live heap", h.goal.Load()/mib)
	}
}

func TestCollectsBetweenMaps(t *testing.T) {
	var h classicHeapPolicy
	h.goal.Store(128 * mib)
	h.allocatedAtLastGC.Store(readMetric(allocatedBytesMetric))
	for _, call := range []struct{ garbageMiB, expectedCollections uint64 }{{20, 0}, {20, 1}, {20, 0}} {
		runtime.KeepAlive(make([]byte, call.garbageMiB*mib))
		before := readMetric("/gc/cycles/forced:gc-cycles")
		h.prepareForMap(0)
		if actual := readMetric("/gc/cycles/forced:gc-cycles") - before; actual != call.expectedCollections {
			t.Errorf("%d collections, expected %d", actual, call.expectedCollections)
		}
	}
}
