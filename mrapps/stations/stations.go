// Stations computes the minimum, mean and maximum temperature of each weather station,
// from CSV or JSON Lines.
package main

import "iter"

// Row declares the columns or keys that Map reads.
type Row struct {
	Station     string
	Temperature float64
}

// Stats summarizes the temperatures of one station.
type Stats struct {
	Min, Max, Sum float64
	Count         int64
}

// Result is one line of output.
type Result struct {
	Station        string
	Min, Mean, Max float64
}

// Map emits the summary of one measurement.
func Map(row *Row, emit func(string, Stats)) error {
	t := row.Temperature
	emit(row.Station, Stats{t, t, t, 1})
	return nil
}

// Combine merges two summaries.
func Combine(a, b Stats) Stats {
	return Stats{min(a.Min, b.Min), max(a.Max, b.Max), a.Sum + b.Sum, a.Count + b.Count}
}

// Reduce computes the mean from the combined summary.
func Reduce(station string, values iter.Seq[Stats], emit func(Result)) error {
	for s := range values {
		emit(Result{station, s.Min, s.Sum / float64(s.Count), s.Max})
	}
	return nil
}

func main() {}
