package program

import (
	"fmt"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/shuffle"
)

// reduceByDefault is the reduce step of an app that has none, which only merges.
func reduceByDefault(attempt *Attempt, pairs shuffle.Stream, printer *output.Printer) error {
	defer attempt.Tracker.BeginActivity(progress.Sorting).EndActivity()
	return printPairs(pairs, printer)
}

// printPairs prints each value with its key.
func printPairs(pairs shuffle.Stream, printer *output.Printer) error {
	err := shuffle.ForEachBatch(pairs, func(batch []kvfile.Pair) error {
		for index := range batch {
			printer.Emit(batch[index].Key, batch[index].Value)
		}
		return printer.Err()
	})
	if err != nil {
		return err
	}
	return printer.Flush()
}

// reduceEachKey calls reduce, which runs the app's code, for each key of pairs. An
// error of pairs or a cancellation takes precedence over the app's, which it may
// have caused.
func reduceEachKey(attempt *Attempt, pairs shuffle.Stream, printer *output.Printer, reduce func(key []byte) error) error {
	return reduceEachKeyFormatted(attempt, pairs, printer, shuffle.QuoteKey, reduce)
}

// reduceEachKeyFormatted is reduceEachKey with formatKey for the key in an error.
func reduceEachKeyFormatted(attempt *Attempt, pairs shuffle.Stream, printer *output.Printer, formatKey func([]byte) string, reduce func(key []byte) error) error {
	var key []byte
	reduceKey := func() error { return reduce(key) }
	for ok := true; ; {
		if key, ok = pairs.NextKey(); !ok {
			return pairs.Err()
		}
		if err := apptask.CallApp(reduceKey); err != nil && pairs.Err() == nil && attempt.Context.Err() == nil {
			return fmt.Errorf("reducing key %s: %w", formatKey(key), err)
		}
		if err := attempt.CheckSink(printer); err != nil {
			return err
		}
	}
}
