package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// newGoSuite reports the metrics of in-process Go benchmarks.
func newGoSuite() suite {
	return suite{"go", "Each value is a metric of a Go benchmark, whose source defines the baseline of a ratio.", []row{
		newGoBenchmarkRow("pool", "mrapps/internal/speedup", "BenchmarkRatio", "ratio", newLowerBound(20)),
		newGoBenchmarkRow("primes", "mrapps/primes", "BenchmarkRatio", "ratio", newLowerBound(1.9)),
		newGoBenchmarkRow("mergesort", "mrapps/mergesort", "BenchmarkRatio", "ratio", newLowerBound(1.7)),
		newGoBenchmarkRow("pool-options", "mrapps/primes", "BenchmarkOptions", "ns/op", target{}),
		newGoBenchmarkRow("coordinator", "mr", "BenchmarkCoordinator", "tasks/s", newLowerBound(20_000)),
	}}
}

// newGoBenchmarkRow returns a row that runs the benchmarks of pkg whose names start
// with prefix, and compares their metric unit with expected.
func newGoBenchmarkRow(name, pkg, prefix, unit string, expected target) row {
	run := func(t *trial) error {
		test := t.startScript(`./test -test.run '^$' -test.benchtime 1x -test.bench ^` + prefix)
		if err := test.wait(); err != nil {
			return err
		}
		if t.metrics = parseMetrics(test.stdout.String(), unit, expected); len(t.metrics) == 0 {
			return fmt.Errorf("no %s in %s reports %s:\n%s", prefix, pkg, unit, &test.stdout)
		}
		return nil
	}
	return row{name: name, countRounds: runOnce, variants: []variant{
		{name: pkg, setup: `go -C "$ROOT" test -c -o "$PWD/test" ./` + pkg, run: run},
	}}
}

// parseMetrics returns the values with the given unit in the output of Go benchmarks.
func parseMetrics(output, unit string, expected target) (metrics []metric) {
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		i := slices.Index(fields, unit)
		if i < 1 || !strings.HasPrefix(line, "Benchmark") {
			continue
		}
		if value, err := strconv.ParseFloat(fields[i-1], 64); err == nil {
			metrics = append(metrics, metric{strings.TrimPrefix(fields[0], "Benchmark") + ", " + unit, value, expected})
		}
	}
	return metrics
}
