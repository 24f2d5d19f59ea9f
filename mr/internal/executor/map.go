package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/shuffle"
	"mapreduce/mr/internal/taskresult"
)

// Map maps task.Split, and writes a file for each partition that has pairs, or one
// result file if the job is map-only.
func (r *Runner) Map(ctx context.Context, attempt Attempt, task Map) (taskresult.Result, error) {
	return r.runWithInputs(ctx, attempt, slices.Concat(task.Dataset.listInputs(), task.Selection.listInputs()), task.Verify, func(e *execution) error {
		e.result.BytesIn = task.Split.GetSize()
		if task.SkipBad > 0 {
			e.reader.IsWordRune = nil // a line is skipped whole, so it must be in one block
		}
		skipper := &lineSkipper{limit: task.SkipBad}
		for {
			// The pairs of a bad line cannot be retracted, so a pass that finds bad
			// lines is discarded, and the next pass omits them.
			clear(e.result.Counters)
			e.resetNamedOutputs()
			e.result.Files, e.result.Ranges = nil, nil
			var err error
			if task.Reduces == 0 {
				err = e.writeResults(!task.PrintsDataset, func(printer *output.Printer) error { return e.mapInput(task, printer, skipper) })
			} else {
				err = e.writePartitionFiles(task, skipper)
			}
			if err == nil {
				e.result.Skipped, err = e.readBadLines(task.Split, skipper.known)
			}
			if errors.Is(err, program.ErrRepeatMap) {
				skipper.discardPass()
			} else if err != errBadLines {
				return err
			}
		}
	})
}

// writePartitionFiles maps task.Split into a file for each partition that has pairs.
func (e *execution) writePartitionFiles(task Map, skipper *lineSkipper) error {
	if e.Step != nil {
		e.stages.acquireCollector(e.Runner)
	}
	collector, shuffleTask := e.collector, e.newShuffleTask("spills", task.Reduces, task.Bounds)
	combiner, hasCombinePass := e.program.(program.Combiner)
	if hasCombinePass {
		shuffleTask.Partitions, shuffleTask.Bounds = 1, nil
	}
	collector.Start(shuffleTask)
	if err := e.mapInput(task, collector, skipper); err != nil {
		return err
	}
	if hasCombinePass {
		collector = e.combinedCollector
		collector.Start(e.newShuffleTask("combined", task.Reduces, task.Bounds))
		err := e.collector.Finish(func(_ int, pairs shuffle.Stream) error {
			defer e.Progress.BeginActivity(progress.App).EndActivity()
			return combiner.Combine(e.programAttempt, pairs, collector)
		})
		if err != nil {
			return err
		}
	}
	return e.writeSegments(task, func(writeSegment segmentWriter) error {
		if e.Step != nil && e.Step.Input == IDIndexer {
			return collector.Finish(func(_ int, ids shuffle.Stream) error { return e.divideIntoBlocks(ids, writeSegment) })
		}
		return collector.Finish(writeSegment)
	})
}

// mapInput makes one pass over the input of task.
func (e *execution) mapInput(task Map, sink program.Sink, skipper *lineSkipper) error {
	defer e.reader.Prefetch(e.programAttempt.Context, task.Split, task.DefersObjectCheck)()
	e.Progress.ResetInputs()
	switch {
	case task.Dataset != nil:
		return e.mapDataset(task, sink)
	case task.Selection != nil:
		return e.applySelection(task.Selection, func() error { return e.mapSplit(task, sink, skipper) })
	}
	return e.mapSplit(task, sink, skipper)
}

// memberIndexStride exceeds the number of ranges of any job, so that the members of
// archives, whose number is not planned, have unique indexes.
const memberIndexStride = 1_000_000_000

// mapSplit makes one pass over task.Split. It returns errBadLines if it found new ones.
func (e *execution) mapSplit(task Map, sink program.Sink, skipper *lineSkipper) error {
	readsRawBytes := e.program.GetTraits().ReadsRawBytes
	for rangeIndex, fileRange := range task.Split {
		e.beginRange(fileRange)
		var err error
		if readsRawBytes {
			err = e.program.Map(e.programAttempt, e.newRawSource(fileRange.File, task.FirstMapper+rangeIndex), sink)
		} else {
			err = e.mapMembers(task, rangeIndex, sink, skipper)
		}
		if err != nil {
			return e.finishMap(task.Split, skipper, err)
		}
		e.Progress.EndInput()
		e.result.Ranges = append(e.result.Ranges, e.reader.GetLastChecksum())
	}
	if err := e.finishMap(task.Split, skipper, nil); err != nil {
		return err
	}
	return skipper.endPass()
}

func (e *execution) newRawSource(file input.File, index int) program.Source {
	ids := &program.RecordIDs{BaseID: file.FirstRecordID, MaxID: file.MaxRecordID}
	return program.Source{Name: file.Name, Index: index, IDs: ids, IsSelected: e.isSelected, ReadFile: func(consume func(*io.SectionReader) error) error {
		return e.reader.ReadFile(e.programAttempt.Context, file, consume)
	}}
}

// mapMembers calls the program once for each member of task.Split[rangeIndex].
func (e *execution) mapMembers(task Map, rangeIndex int, sink program.Sink, skipper *lineSkipper) error {
	fileRange := task.Split[rangeIndex]
	return e.reader.ReadMembers(e.programAttempt.Context, fileRange, func(member *input.Member) error {
		ids := &program.RecordIDs{BaseID: member.GetBaseID(), MaxID: fileRange.File.MaxRecordID}
		source := program.Source{
			Name:          member.Name,
			Index:         task.FirstMapper + rangeIndex + member.Index*memberIndexStride,
			StartsMidFile: fileRange.StartsMidFile(),
			ReadBlocks:    func(consume func([]byte) error) error { return e.readMember(member, rangeIndex, skipper, ids, consume) },
			ReadHead:      member.ReadHead,
			ReadAll:       member.ReadAll,
			Length:        fileRange.End - fileRange.Start,
			IDs:           ids,
			IsSelected:    e.isSelected,
		}
		if source.StartsMidFile {
			source.Start = max(fileRange.Start, 1)
		}
		if _, ok := e.program.(program.Pipeliner); ok {
			source.ReportBadRecord = rowSource{e, &input.Member{Name: member.Name, Index: member.Index}, rangeIndex, skipper}.ReportBadRecord
		}
		if e.reader.RowDetector != nil {
			source.Rows = rowSource{e, member, rangeIndex, skipper}
		}
		if err := e.program.Map(e.programAttempt, source, sink); err != errBadLines {
			return err
		}
		return nil
	})
}

// finishMap ends a pass over split whose reading ended with readErr, and returns its first error.
// Describing a line reads its range again, which must follow the end of the other reads.
func (e *execution) finishMap(split input.Split, skipper *lineSkipper, readErr error) error {
	err := cmp.Or(program.FinishMap(e.program), readErr)
	if formatErr, ok := errors.AsType[*locatedFormatError](err); ok {
		return e.describeFormatError(split, formatErr)
	}
	if limitErr, ok := errors.AsType[*skipLimitError](err); ok {
		return e.describeSkipLimit(split, skipper, limitErr.cause)
	}
	return err
}
