// Scatter sorts lines after sending them to random partitions in a loop. A line is lost or
// repeated if the engine mixes the output of two attempts of a task.
package main

import (
	"iter"
	"math/rand/v2"
)

type Task interface{ Count(name string, n int64) }

type Driver interface {
	RunStage(name string)
	GetCounter(stage, name string) int64
}

// Drive runs Scatter twice between counters, so that one run is fused and one is not.
func Drive(d Driver) error {
	d.RunStage("Lines")
	for lineCount := int64(0); lineCount < 30_000; lineCount += d.GetCounter("Scatter", "lines") {
		d.RunStage("Scatter")
		d.RunStage("Scatter")
	}
	d.RunStage("Sort")
	return nil
}

func LinesMap(line string, emit func(string)) error {
	emit(line)
	return nil
}

const ScatterOutput = "Lines"

func ScatterMapLines(t Task, line string, emit func(int, string)) error {
	t.Count("lines", 1)
	emit(rand.IntN(1000), line)
	return nil
}

func ScatterReduce(_ int, lines iter.Seq[string], emit func(string)) error {
	for line := range lines {
		emit(line)
	}
	return nil
}

const SortTotalOrder = true

func SortMapLines(line string, emit func(string, int)) error {
	emit(line, 1)
	return nil
}

func main() {}
