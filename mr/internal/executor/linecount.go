package executor

import (
	"context"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
)

// A prefixLineCount is the number of lines that start in the first end bytes of file.
type prefixLineCount struct {
	file      input.File
	end       int64
	lineCount int64
}

// CountLinesBefore returns the number of lines in the file of fileRange that precede it.
func (r *Runner) CountLinesBefore(ctx context.Context, attempt Attempt, fileRange input.FileRange) (lineCount int64, _ error) {
	_, err := r.runAttempt(ctx, attempt, func(e *execution) (err error) {
		lineCount, err = e.countPrecedingLines(fileRange)
		return err
	})
	return lineCount, err
}

// countPrecedingLines implements [Runner.CountLinesBefore]. A worker receives ranges
// roughly in order, so continuing from the last count avoids reading the start of
// the file once for each split.
func (e *execution) countPrecedingLines(fileRange input.FileRange) (int64, error) {
	if fileRange.Chunk != nil {
		return fileRange.Chunk.LinesBefore, nil
	}
	if e.reader.RowDetector != nil { // whose lines may have any length
		position, err := e.seekRowPosition(fileRange, fileRange.Start)
		return position.LinesBefore, err
	}
	prefix := e.lastLineCount
	if prefix.file != fileRange.File || prefix.end > fileRange.Start {
		prefix = prefixLineCount{file: fileRange.File}
	}
	if prefix.end < fileRange.Start {
		var counter format.LineCounter
		err := e.reader.ReadBlocks(input.FileRange{File: prefix.file, Start: prefix.end, End: fileRange.Start}, func(block []byte, offset int64) error {
			counter.AddBlock(block, offset)
			return e.Progress.Tick()
		})
		if err != nil {
			return 0, err
		}
		prefix.lineCount += counter.LineCount
	}
	prefix.end = fileRange.Start
	e.lastLineCount = prefix
	return prefix.lineCount, nil
}
