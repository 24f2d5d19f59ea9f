package program

// A dataset is the results of a stage as a sequence of pairs of byte strings. A typed result
// is the value of a pair with an empty key, in the encoding of package typecodec.

import (
	"fmt"
	"unsafe"

	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/record"
)

// A PairIterator calls consume for each pair of a dataset, and returns its first error
// unchanged. A pair is valid until consume returns.
type PairIterator func(consume func(key, value []byte) error) error

// A DatasetMapper is a [Program] that decodes the pairs of a dataset itself.
type DatasetMapper interface {
	MapDataset(attempt *Attempt, name string, readPairs PairIterator, sink Sink) error
}

// A DatasetCodec is a [Program] whose results are not simply the pairs that it prints.
type DatasetCodec interface {
	// NewPartsEncoder returns the [output.Forwarder.EncodeParts] of its results.
	NewPartsEncoder() (func(parts []unsafe.Pointer) (key, value []byte), error)
	// PrintDataset prints a dataset that it has written, as results.
	PrintDataset(readPairs PairIterator, printer *output.Printer) error
}

// NewDatasetPrinter returns a printer that passes each result of p to consume, as a pair of a dataset.
func NewDatasetPrinter(p Program, consume func(key, value []byte) error) (_ *output.Printer, err error) {
	forwarder := output.Forwarder{Consume: consume}
	if codec, ok := p.(DatasetCodec); ok {
		forwarder.EncodeParts, err = codec.NewPartsEncoder()
	}
	return output.NewForwardingPrinter(forwarder), err
}

// PrintDataset prints a dataset that p has written, as p would have printed its results.
func PrintDataset(p Program, readPairs PairIterator, printer *output.Printer) error {
	if codec, ok := p.(DatasetCodec); ok {
		return codec.PrintDataset(readPairs, printer)
	}
	return readPairs(func(key, value []byte) error {
		printer.Emit(key, value)
		return printer.Err()
	})
}

// MapDataset maps the named dataset with p. Unless p is a [DatasetMapper], it gets a line for each pair.
func MapDataset(p Program, attempt *Attempt, name string, readPairs PairIterator, sink Sink) error {
	if mapper, ok := p.(DatasetMapper); ok {
		return mapper.MapDataset(attempt, name, readPairs, sink)
	}
	const blockSize = 64 << 10
	return p.Map(attempt, Source{Name: name, ReadBlocks: func(consume func([]byte) error) error {
		block := make([]byte, 0, blockSize)
		flush := func() error {
			err := consume(block)
			if failure, ok := err.(*record.LineError); ok {
				return failure.Describe(block, formatDatasetLocation(name))
			}
			block = block[:0]
			return err
		}
		err := readPairs(func(key, value []byte) error {
			if block = append(appendPairAsLine(block, key, value), '\n'); len(block) < blockSize {
				return nil
			}
			return flush()
		})
		if err != nil || len(block) == 0 {
			return err
		}
		return flush()
	}}, sink)
}

func formatDatasetLocation(name string) string { return fmt.Sprintf("mapping the dataset %s", name) }

func appendPairAsLine(line, key, value []byte) []byte {
	if line = append(line, key...); len(key) > 0 && len(value) > 0 {
		line = append(line, ' ')
	}
	return append(line, value...)
}
