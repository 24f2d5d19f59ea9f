// Package app defines the user's side of a job. Plugins, Go source, commands
// and library code all become an [App], which is the engine's only input of code.
package app

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
)

// An App is the code of a job, in exactly one of five forms: typed (Typed), record
// (Map), classic (ClassicMap), Python (Python) or commands (Mapper).
//
// Every slice that the engine passes to a function is read-only unless said
// otherwise. The key and values of Reduce are valid for as long as the app
// refers to them; any other slice only until the function returns.
type App struct {
	// Typed holds functions over the app's own types: a [Funcs] or a [MapOnly]. Of the
	// other code and options, TotalOrder, SortValues and Setup apply to it.
	Typed Typed

	// Map is called for each line of input, without its LF or CRLF.
	Map func(t *Task, record []byte) error

	// MapFile, in place of Map, is called once for each file with its exact bytes.
	// file also has the methods ReadAt and Size of an [io.SectionReader].
	MapFile func(t *Task, file io.Reader) error

	// At most one of Word, Match and Blocks changes what Map is called for.
	//
	// With Word, it is each longest run of runes within a line for which Word
	// is true. A byte that is not UTF-8 counts as U+FFFD.
	Word func(r rune) bool
	// With Match, it is each line that matches the expression. Match is called
	// once, after Setup.
	Match func(t *Task) (*regexp.Regexp, error)
	// With Blocks, it is many whole lines at a time, each ending in LF.
	Blocks bool

	// Combine folds two values of one key, a the earlier, into one. It must be
	// associative. Values are integers; see [Task.EmitInt].
	Combine func(a, b int64) int64
	// CombineBytes is Combine for any other values. It may change, append to
	// and return acc.
	CombineBytes func(acc, value []byte) ([]byte, error)

	// Reduce is called once for each key, with its values in input order, or
	// with their one fold if there is a combiner. The values can be ranged over
	// once. Without Reduce, each value is printed with its key.
	Reduce func(t *Task, key []byte, values iter.Seq[[]byte]) error

	// Partition returns a key's partition, from 0 to n-1. The default is FNV-1a.
	Partition func(key []byte, n int) int
	// TotalOrder chooses partitions so that the result files, one after the
	// other, are in key order.
	TotalOrder bool
	// SortValues gives Reduce its values in byte order, or typed values in the order of their type.
	SortValues bool
	// IntValues declares that Map emits only integers, so that SortValues orders them
	// numerically. Reduce still gets decimal text. The loader sets it for a plugin with
	// SortValues whose Map takes a Task that has EmitInt and not Emit.
	IntValues bool

	// Setup is called once in each process, before any other function.
	Setup func(t *Task) error

	// ClassicMap and ClassicReduce are the functions of the MIT 6.824 lab.
	// ClassicMap gets each file whole. Calls never overlap in one process.
	ClassicMap    func(filename, contents string) []KeyValue
	ClassicReduce func(key string, values []string) string

	// Python comes from package loader. An app that has it should be closed.
	Python *Python

	// Mapper, Combiner and Reducer are shell commands that use the Hadoop
	// Streaming protocol. Only Mapper is required. SortValues applies to them.
	Mapper, Combiner, Reducer string
	// Hadoop, with Mapper, replaces the rules for commands with those of Hadoop Streaming.
	Hadoop *HadoopOptions

	// Stages makes a job of several maps and reduces. Of the fields above, only Setup
	// applies to it. Drive runs the stages; without it, each runs once, in order.
	Stages []Stage
	Drive  func(d Driver) error

	// Decoder is a shell command that replaces the built-in decoding: it gets each raw
	// file on stdin, and its output is the data.
	Decoder string
	// Format is "raw" to give Mapper each file's exact bytes, or "csv" or "jsonl" to
	// override the detection for typed rows.
	Format string

	// ID identifies the behaviour of the functions above: equal IDs imply
	// equal results. Work is reused, after a crash or from a cache, only for an
	// app that has one. Commands need none.
	ID string
}

// A KeyValue is one pair emitted by a classic Map.
type KeyValue struct {
	Key   string
	Value string
}

var errSortedCombiner = errors.New("the app declares both SortValues and a combiner, which leaves one value to sort")

// Validate returns an error if a lacks a required field or has contradictory ones.
func (a *App) Validate() error {
	switch {
	case len(a.Stages) > 0:
		return a.validateStages()
	case a.Drive != nil:
		return errors.New("the app has Drive, but no stages")
	}
	return a.validateForm(false)
}

// validateForm validates an app of one stage. readsDataset says that its records come from an earlier stage.
func (a *App) validateForm(readsDataset bool) error {
	hasCombiner := a.Combine != nil || a.CombineBytes != nil
	hasRecordFields := a.Word != nil || a.Match != nil || a.Blocks || hasCombiner || a.Reduce != nil ||
		a.Partition != nil || a.TotalOrder || a.SortValues && a.Mapper == "" || a.Setup != nil
	switch {
	case (a.Combiner != "" || a.Reducer != "" || a.Hadoop != nil) && a.Mapper == "":
		return errors.New("a combiner or reducer command needs a mapper command; cat passes lines through")
	case countTrue(a.Typed != nil, a.Map != nil, a.MapFile != nil, a.ClassicMap != nil, a.Python != nil, a.Mapper != "") != 1:
		return errors.New("an app needs exactly one map function or mapper command")
	case a.Format != "" && a.Format != "raw" && a.Format != "csv" && a.Format != "jsonl":
		return fmt.Errorf("-format is %q, expected raw, csv or jsonl", a.Format)
	case a.Python != nil:
		return a.validatePython()
	case a.Typed != nil:
		return a.validateTyped(readsDataset)
	case a.Map == nil && a.MapFile == nil && hasRecordFields, a.ClassicMap == nil && a.ClassicReduce != nil:
		return errors.New("the app mixes forms: its Map must be of the same form as all else that it declares")
	case a.MapFile != nil && (a.Word != nil || a.Match != nil || a.Blocks):
		return errors.New("the app's Map takes whole files, so it cannot declare Word, Match or Blocks")
	case countTrue(a.Word != nil, a.Match != nil, a.Blocks) > 1:
		return errors.New("the app declares more than one of Word, Match and Blocks")
	case a.Combine != nil && a.CombineBytes != nil:
		return errors.New("the app declares two combiners")
	case a.TotalOrder && a.Partition != nil:
		return errors.New("the app declares both TotalOrder and Partition, but total order picks the partitions")
	case a.SortValues && hasCombiner:
		return errSortedCombiner
	}
	return nil
}

func countTrue(conditions ...bool) (count int) {
	for _, c := range conditions {
		if c {
			count++
		}
	}
	return count
}
