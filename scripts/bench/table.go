package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// printHeader begins the Markdown table of a suite.
func printHeader(w io.Writer, s suite) {
	fmt.Fprintf(w, "\n## %s\n\n%s\n\n", s.name, s.description)
	printLine(w, "workload", "run", "wall s", "CPU s", "peak MB", "ratio", "target", "met")
	printLine(w, "---", "---", "--:", "--:", "--:", "--:", "---", "---")
}

// printRow prints a line for each variant of a row, and below it one for each of
// its metrics. All are medians.
func printRow(w io.Writer, name string, entries []*entry) {
	for _, e := range entries {
		var ratio, bound, outcome string
		if e.measure != nil {
			value := computeMedian(e.samples, e.measure) / computeMedian(entries[0].samples, e.measure)
			ratio = formatDecimal(value)
			bound, outcome = e.target.evaluate(value)
		}
		printLine(w, name, e.name,
			formatDecimal(computeMedian(e.samples, getWallSeconds)),
			formatDecimal(computeMedian(e.samples, func(s sample) float64 { return s.cpuTime.Seconds() })),
			fmt.Sprintf("%.0f", computeMedian(e.samples, func(s sample) float64 { return float64(s.peakMemory) / 1e6 })),
			ratio, bound, outcome)
		name = ""
		for i, f := range e.samples[0].metrics {
			value := computeMedian(e.samples, func(s sample) float64 { return s.metrics[i].value })
			bound, outcome := f.target.evaluate(value)
			printLine(w, "", "↳ "+f.name, "", "", "", formatDecimal(value), bound, outcome)
		}
	}
}

func printLine(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

// formatDecimal formats x with about 3 significant digits, and all digits of its
// integer part.
func formatDecimal(x float64) string {
	switch {
	case x < 1:
		return fmt.Sprintf("%.3f", x)
	case x < 100:
		return fmt.Sprintf("%.2f", x)
	}
	return fmt.Sprintf("%.0f", x)
}

func computeMedian(samples []sample, measure func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = measure(s)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
