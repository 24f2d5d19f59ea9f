package worker

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"mapreduce/mr/app"
	"mapreduce/mr/hostlimit"
)

// configureGC installs the heap goal policy for a, unless GOGC is set. The runtime's
// default goal, twice the live heap, suits neither classic nor other apps.
func configureGC(a *app.App, memory int64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	if a.ClassicMap == nil {
		updateGCPercent(func(live uint64) uint64 {
			return computeBudgetedGoal(live, readMetric(scannedBytesMetric), uint64(memory))
		})
		return
	}
	heap := &classicHeapPolicy{getSpareMemory: func() uint64 { return hostlimit.GetAvailableMemory() / 2 / uint64(runtime.NumCPU()) }}
	updateGCPercent(heap.computeGoal)
	classicMap, classicReduce := a.ClassicMap, a.ClassicReduce
	a.ClassicMap = func(filename, contents string) []app.KeyValue {
		heap.prepareForMap(len(contents))
		return classicMap(filename, contents)
	}
	if classicReduce != nil {
		a.ClassicReduce = func(key string, values []string) string {
			heap.prepareForReduce()
			return classicReduce(key, values)
		}
	}
}

// updateGCPercent sets the GC percentage, now and after each collection, so that the
// next collection starts at a heap size of computeGoal(live) bytes.
func updateGCPercent(computeGoal func(live uint64) uint64) {
	const runtimeMinGoal = 4 << 20 // the runtime's minimum heap goal, which it scales by the percentage
	live := max(readMetric(liveBytesMetric), runtimeMinGoal)
	debug.SetGCPercent(int(max(100*(computeGoal(live)-live)/live, 1)))
	runtime.AddCleanup(new(*byte), updateGCPercent, computeGoal)
}

// computeBudgetedGoal returns the heap goal of a worker with a memory budget. The
// engine's buffers are off-heap, so the heap is usually so small that doubling it would
// collect too often. A large heap consists of copies of long lines, which cost nothing
// to scan and must not accumulate. Therefore the headroom grows with scanned, not with
// live.
func computeBudgetedGoal(live, scanned, budget uint64) uint64 {
	return live + max(scanned, min(budget/16, 64<<20))
}

// A classicHeapPolicy computes the heap goal of a classic app. A classic Map builds a
// slice of millions of pointers, so a collection during the call costs as much as the
// call, while one between calls is almost free. The policy therefore collects between
// calls, and raises the goal during a call if memory is available.
type classicHeapPolicy struct {
	getSpareMemory func() uint64 // the upper bound of a goal above twice the live heap

	goal              atomic.Uint64 // never decreases between maps, which does not raise peak memory
	inputBytes        atomic.Uint64 // bytes of the heap that the app did not allocate
	isReducing        atomic.Bool
	allocatedAtLastGC atomic.Uint64 // allocatedBytesMetric at the last collection between calls
}

func (h *classicHeapPolicy) computeGoal(live uint64) uint64 {
	const (
		minGoal      = 128 << 20
		growthFactor = 16 // multiplies the app's live bytes, since append produces much more garbage than live data
		maxGoal      = 4 << 30
	)
	goal := max(minGoal, 2*live)
	if !h.isReducing.Load() {
		goal = max(goal, h.goal.Load())
		if preferredGoal := live + growthFactor*(live-min(live, h.inputBytes.Load())); preferredGoal > goal {
			goal = max(goal, min(preferredGoal, maxGoal, h.getSpareMemory()))
		}
	}
	h.goal.Store(goal)
	return goal
}

// prepareForMap records inputBytes, and collects if more than a quarter of the goal has
// been allocated since it last collected.
func (h *classicHeapPolicy) prepareForMap(inputBytes int) {
	h.isReducing.Store(false)
	h.inputBytes.Store(uint64(inputBytes))
	if allocated := readMetric(allocatedBytesMetric); allocated-h.allocatedAtLastGC.Load() > h.goal.Load()/4 {
		h.allocatedAtLastGC.Store(allocated)
		runtime.GC()
	}
}

// prepareForReduce collects at the first reduce after a map, which lowers the goal.
func (h *classicHeapPolicy) prepareForReduce() {
	if !h.isReducing.Swap(true) {
		runtime.GC()
	}
}

const (
	liveBytesMetric      = "/gc/heap/live:bytes"   // at the last collection
	scannedBytesMetric   = "/gc/scan/heap:bytes"   // of objects with pointers
	allocatedBytesMetric = "/gc/heap/allocs:bytes" // since the process began
)

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
