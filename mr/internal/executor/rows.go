package executor

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/taskresult"
)

// A rowSource is the [program.RowSource] of one member in one pass of a map.
type rowSource struct {
	*execution
	member     *input.Member
	rangeIndex int
	skipper    *lineSkipper
}

func (s rowSource) ReadRows(consume input.RowConsumer) error {
	bounds, err := s.member.ReadRows(func(block input.RowBlock) (int, bool, error) {
		if err := s.Progress.Tick(); err != nil {
			return 0, false, err
		}
		return consume(block)
	})
	if s.rangeIndex == 0 {
		s.result.RowStart = bounds.Start
	}
	s.result.RowEnd = bounds.End
	if formatErr, ok := err.(*program.RowFormatError); ok {
		return &locatedFormatError{lineFailure{rangeIndex: s.rangeIndex, memberIndex: s.member.Index, offset: formatErr.Offset}, formatErr.Err}
	}
	if err == nil && len(s.skipper.found) > 0 {
		return errBadLines
	}
	return err
}

func (s rowSource) GetOmittedOffset() int64 {
	if known := s.skipper.known[s.skipper.nextIndex:]; len(known) > 0 && known[0].rangeIndex == s.rangeIndex && known[0].memberIndex == s.member.Index {
		return known[0].offset
	}
	return math.MaxInt64
}

func (s rowSource) OmitRecord() { s.skipper.nextIndex++ }

func (s rowSource) ReportBadRecord(offset int64, text []byte, cause error) error {
	err := s.skipper.addFailure(s.member, s.rangeIndex, offset, &record.LineError{End: len(text), Err: cause})
	s.skipper.found[len(s.skipper.found)-1].text = bytes.Clone(text[:min(len(text), maxBadLineLength)])
	return err
}

// A locatedFormatError is a [program.RowFormatError] with its position in the split.
type locatedFormatError struct {
	position lineFailure
	cause    error
}

func (e *locatedFormatError) Error() string { return e.cause.Error() }

// describeFormatError returns the error that a user sees for failure.
func (e *execution) describeFormatError(split input.Split, failure *locatedFormatError) (described error) {
	if split[failure.position.rangeIndex].IsRowStartGuessed() {
		return failure // the task runs again, and counting lines for each guess would be quadratic
	}
	e.lastRowPosition = filePosition{} // the column needs a position that has only advanced
	err := e.locateFailures(split, []lineFailure{failure.position}, func(name string, position input.TextPosition) {
		cause := fmt.Errorf("column %d: %w", position.Offset-position.LineStart+1, failure.cause)
		described = &input.Error{Name: fmt.Sprintf("%s:%d", name, position.LinesBefore+1), Err: cause}
	})
	if err != nil {
		return err
	}
	return described
}

// describeBadRows is readBadLines for rows. A record has the number of its first line.
func (e *execution) describeBadRows(split input.Split, failures []lineFailure) (lines []taskresult.BadLine, _ error) {
	err := e.locateFailures(split, failures, func(name string, position input.TextPosition) {
		failure := failures[len(lines)]
		lines = append(lines, taskresult.BadLine{File: name, Line: position.LinesBefore + 1, Text: failure.text, Cause: failure.cause})
	})
	return lines, err
}

// errLocated ends the reading of a range after its last failure.
var errLocated = errors.New("all failures of the range are located")

// locateFailures calls consume for each of failures, which are in input order.
func (e *execution) locateFailures(split input.Split, failures []lineFailure, consume func(name string, position input.TextPosition)) error {
	for len(failures) > 0 {
		rangeIndex := failures[0].rangeIndex
		fileRange := split[rangeIndex]
		if !e.reader.IsSequential(fileRange) {
			position, err := e.seekRowPosition(fileRange, failures[0].offset)
			if err != nil {
				return err
			}
			consume(fileRange.File.Name, position)
			failures = failures[1:]
			continue
		}
		err := e.reader.ReadMembers(e.programAttempt.Context, fileRange, func(member *input.Member) error {
			var offsets []int64
			for ; len(failures) > 0 && failures[0].rangeIndex == rangeIndex && failures[0].memberIndex == member.Index; failures = failures[1:] {
				offsets = append(offsets, failures[0].offset)
			}
			err := member.LocateOffsets(offsets, func(position input.TextPosition) { consume(member.Name, position) })
			if err == nil && (len(failures) == 0 || failures[0].rangeIndex != rangeIndex) {
				return errLocated
			}
			return err
		})
		if err == nil {
			return fmt.Errorf("%s changed while it was read", fileRange.File.Name)
		}
		if !errors.Is(err, errLocated) {
			return err
		}
	}
	return nil
}

// A filePosition is a position in a plain file.
type filePosition struct {
	file     input.File
	position input.TextPosition
}

// seekRowPosition returns the position of offset in the file of fileRange, which is not
// sequential. It continues from the previous call, so a worker reads a file about once.
func (e *execution) seekRowPosition(fileRange input.FileRange, offset int64) (input.TextPosition, error) {
	current := e.lastRowPosition
	if current.file != fileRange.File {
		current = filePosition{file: fileRange.File}
	}
	if err := e.reader.SeekPosition(e.programAttempt.Context, current.file, &current.position, offset); err != nil {
		return input.TextPosition{}, err
	}
	e.lastRowPosition = current
	if chunk := fileRange.Chunk; chunk != nil {
		if current.position.LinesBefore == 0 {
			current.position.LineStart = -chunk.ColumnsBefore
		}
		current.position.LinesBefore += chunk.LinesBefore
	}
	return current.position, nil
}
