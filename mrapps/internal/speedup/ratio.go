// Package speedup measures how much faster a parallel job is than the code
// that it replaces.
package speedup

import (
	"runtime"
	"slices"
	"testing"
	"time"
)

// roundCount is odd, so that there is a median.
const roundCount = 11

// ReportRatio times baseline and candidate alternately, roundCount times per iteration
// of b, so that both run under the same load. It reports the median of baseline's time
// divided by candidate's as the metric "ratio", and the median time of each.
func ReportRatio(b *testing.B, baseline, candidate func()) {
	var ratios, baselines, candidates []float64
	for b.Loop() {
		for range roundCount {
			slow, fast := measureMilliseconds(baseline), measureMilliseconds(candidate)
			ratios, baselines, candidates = append(ratios, slow/fast), append(baselines, slow), append(candidates, fast)
		}
	}
	b.ReportMetric(0, "ns/op") // suppresses the combined time of both functions
	b.ReportMetric(computeMedian(ratios), "ratio")
	b.ReportMetric(computeMedian(baselines), "baseline-ms")
	b.ReportMetric(computeMedian(candidates), "candidate-ms")
}

func measureMilliseconds(f func()) float64 {
	runtime.GC() // exclude the garbage of the previous call from the measurement
	start := time.Now()
	f()
	return time.Since(start).Seconds() * 1000
}

func computeMedian(xs []float64) float64 {
	slices.Sort(xs)
	return xs[len(xs)/2]
}
