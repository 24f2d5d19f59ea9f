package program

import (
	"fmt"
	"slices"
	"unsafe"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/shuffle"
)

// A classicProgram calls the functions of the MIT lab: Map once for each whole
// file, and Reduce with all the values of a key in memory.
type classicProgram struct{ app *app.App }

func (p *classicProgram) GetTraits() Traits {
	return Traits{PrefersTaskPerFile: true, ReadsWholeFiles: true, HasReduce: p.app.ClassicReduce != nil}
}

func (p *classicProgram) GetShuffleOptions() shuffle.Options { return shuffle.Options{} }
func (p *classicProgram) GetLineStyle() output.LineStyle     { return output.ClassicStyle }
func (p *classicProgram) SetUp(*apptask.Env) error           { return nil }

func (p *classicProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	contents, err := source.ReadAll()
	if err != nil {
		return err
	}
	var pairs []app.KeyValue
	err = apptask.CallApp(func() error {
		pairs = p.app.ClassicMap(source.Name, contents)
		return nil
	})
	if err != nil {
		return fmt.Errorf("mapping %s: %w", source.Name, err)
	}
	for _, pair := range pairs {
		sink.Emit(viewAsBytes(pair.Key), viewAsBytes(pair.Value))
	}
	return attempt.CheckSink(sink)
}

func (p *classicProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error {
	pairs := groups.Stream
	if p.app.ClassicReduce == nil {
		return reduceByDefault(attempt, pairs, printer)
	}
	var values []string
	return reduceEachKey(attempt, pairs, printer, func(key []byte) error {
		values = values[:0]
		previous := ""
		for value, ok := pairs.NextValue(); ok; value, ok = pairs.NextValue() {
			if string(value) != previous { // equal adjacent values, which are common, share a string
				previous = string(value)
			}
			values = append(values, previous)
		}
		if pairs.Err() == nil {
			printer.Emit(key, viewAsBytes(p.app.ClassicReduce(string(key), slices.Clone(values))))
		}
		return nil
	})
}

// viewAsBytes returns the bytes of s without a copy. They must not be modified.
func viewAsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
