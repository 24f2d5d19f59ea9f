package executor

// A stored dataset is a file for each task that wrote it, in the format of package kvfile
// but in the order of emission. A fused one is never stored: the task that maps it runs the
// Reduce that writes it.

import (
	"bytes"
	"cmp"
	"io"

	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/taskresult"
)

const datasetBufferSize = 128 << 10

// A DatasetPart is the part of a dataset that one task reads.
type DatasetPart struct {
	Name   string
	Stored []Input

	// Producer is set if the dataset is fused. The part is then the results of its Reduce
	// for each of Partitions.
	Producer   *Step
	Partitions [][]Input
}

// listInputs returns all files of d, which may be nil.
func (d *DatasetPart) listInputs() (inputs []Input) {
	if d == nil {
		return nil
	}
	for _, partition := range d.Partitions {
		inputs = append(inputs, partition...)
	}
	return append(append(inputs, d.Stored...), d.Producer.listInputs()...)
}

// listInputs returns the files of the side inputs of s, which may be nil.
func (s *Step) listInputs() (inputs []Input) {
	if s != nil {
		for _, sideInput := range s.SideInputs {
			inputs = append(inputs, sideInput...)
		}
	}
	return inputs
}

// iterateDataset returns the iterator over the stored files of a dataset.
func (e *execution) iterateDataset(inputs []Input) program.PairIterator {
	return e.iterateSegments(inputs, nil)
}

// iterateSegments is iterateDataset with a [kvfile.Segment.Sampler].
func (e *execution) iterateSegments(inputs []Input, sampler *kvfile.Sampler) program.PairIterator {
	return func(consume func(key, value []byte) error) error {
		bufferSize := 0
		for _, in := range inputs {
			bufferSize = max(bufferSize, int(min(in.File.Bytes, datasetBufferSize)), min(in.File.LongestLine, kvfile.MaxBuffered))
		}
		buffer := make([]byte, bufferSize)
		source := kvfile.Source{Disk: e.Disk, Tracker: e.Progress, Allocate: func(size int) []byte { return make([]byte, size) }}
		for _, in := range inputs {
			segment := in.getSegment()
			segment.Sampler = sampler
			reader := kvfile.NewReader(segment, buffer, source)
			for batch := reader.NextBatch(); len(batch) > 0; batch = reader.NextBatch() {
				for index := range batch {
					if err := consume(batch[index].Key, batch[index].Value); err != nil {
						return err
					}
				}
			}
			if err := reader.Err(); err != nil {
				return err
			}
		}
		return nil
	}
}

// iteratePart returns the iterator over part, which can be called once.
func (e *execution) iteratePart(part *DatasetPart) program.PairIterator {
	if part.Producer == nil {
		e.result.BytesIn = sumSizes(part.Stored)
		return e.iterateSegments(part.Stored, e.beginDataset(e.result.BytesIn))
	}
	return func(consume func(key, value []byte) error) (err error) {
		producer, attempt := e.SelectStep(part.Producer).program, *e.programAttempt
		attempt.Counters = map[string]int64{}
		if attempt.Env, err = e.buildEnvironment(part.Producer); err != nil {
			return err
		}
		printer, err := program.NewDatasetPrinter(producer, consume)
		for _, inputs := range part.Partitions {
			if err == nil {
				err = e.mergeStageInputs(part.Producer.Stage, inputs, func(groups program.Groups) error { return producer.Reduce(&attempt, groups, printer) })
			}
		}
		e.result.FusedCounters = attempt.Counters
		return cmp.Or(printer.Err(), err)
	}
}

// mapDataset maps task.Dataset to sink.
func (e *execution) mapDataset(task Map, sink program.Sink) error {
	readPairs := e.iteratePart(task.Dataset)
	if task.PrintsDataset {
		return program.PrintDataset(e.program, readPairs, sink.(*output.Printer))
	}
	err := program.MapDataset(e.program, e.programAttempt, task.Dataset.Name, readPairs, sink)
	for name, count := range e.result.FusedCounters {
		err = cmp.Or(err, counter.Add(e.result.Counters, name, count))
	}
	return err
}

// writeResults writes what printResults prints to the task's part of a dataset, or to its result file.
func (e *execution) writeResults(isMapOnly bool, printResults func(*output.Printer) error) error {
	if !e.WritesDataset {
		return e.writeResultFile(isMapOnly, printResults)
	}
	shuffleTask := e.newShuffleTask("", 1, nil)
	return shuffleTask.WriteFile(e.Path(0), func(file io.Writer) error {
		e.writer.Reset(file)
		var currentKey []byte
		isEmpty := true
		printer, err := program.NewDatasetPrinter(e.program, func(key, value []byte) error {
			if isEmpty || !bytes.Equal(key, currentKey) {
				isEmpty, currentKey = false, append(currentKey[:0], key...)
				e.writer.WriteKey(currentKey)
			}
			e.writer.WriteValue(value)
			return e.writer.Err()
		})
		if err != nil {
			return err
		}
		if err := cmp.Or(printResults(printer), printer.Err()); err != nil {
			return err
		}
		info, err := e.writer.Finish()
		e.result.Files = []taskresult.File{{Info: info}}
		return err
	})
}

// sampleDataset maps records spread over the stored part to keys, and reports those.
func (e *execution) sampleDataset(part *DatasetPart, keys *reservoir) error {
	readPairs := e.iteratePart(part)
	const minBytesPerRecord = 64
	stride := e.result.BytesIn/int64(keys.limit*minBytesPerRecord) + 1
	var index int64
	err := program.MapDataset(e.program, e.programAttempt, part.Name, func(consume func(key, value []byte) error) error {
		return readPairs(func(key, value []byte) error {
			if index++; (index-1)%stride != 0 {
				return nil
			}
			return consume(key, value)
		})
	}, keys)
	e.result.Keys = keys.getWeightedKeys(float64(stride))
	clear(e.result.Counters)
	if err == program.ErrRepeatMap { // the keys so far are enough
		return nil
	}
	return err
}
