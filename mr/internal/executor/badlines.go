package executor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/taskresult"
)

// errBadLines means that the current pass found bad lines, so its output is discarded.
var errBadLines = errors.New("the split has bad lines")

// A skipLimitError means that the last bad line that was found exceeds the limit.
type skipLimitError struct{ cause error }

func (e *skipLimitError) Error() string { return e.cause.Error() }

// A lineFailure is the position in a split of a line on which Map failed, and the cause.
type lineFailure struct {
	rangeIndex  int
	memberIndex int
	offset      int64
	cause       string
	text        []byte // of a row; a line is read again
}

func comparePositions(a, b lineFailure) int {
	return cmp.Or(cmp.Compare(a.rangeIndex, b.rangeIndex), cmp.Compare(a.memberIndex, b.memberIndex), cmp.Compare(a.offset, b.offset))
}

// A lineSkipper holds the bad lines of a split over all passes.
type lineSkipper struct {
	limit     int           // of the number of bad lines
	known     []lineFailure // from earlier passes, in input order
	nextIndex int           // of the first of known that this pass has not reached
	found     []lineFailure // in this pass
	byteCount int           // of known and found, in a report
}

// endPass returns errBadLines if another pass is needed.
func (s *lineSkipper) endPass() error {
	if len(s.found) == 0 {
		return nil
	}
	s.known, s.nextIndex, s.found = append(s.known, s.found...), 0, nil
	slices.SortFunc(s.known, comparePositions)
	return errBadLines
}

// discardPass forgets the bad lines of a pass that has ended early.
func (s *lineSkipper) discardPass() { s.nextIndex, s.found = 0, nil }

// addFailure records the failure of a line in the bytes that start at offset. It
// returns a [*skipLimitError] if there are now more than s.limit bad lines.
func (s *lineSkipper) addFailure(member *input.Member, rangeIndex int, offset int64, failure *record.LineError) error {
	cause, _, _ := strings.Cut(failure.Error(), "\n")
	cause = truncateText(cause, maxCauseLength)
	s.found = append(s.found, lineFailure{rangeIndex: rangeIndex, memberIndex: member.Index, offset: offset + int64(failure.Start), cause: cause})
	lineCount := len(s.known) + len(s.found)
	if lineCount > s.limit {
		return &skipLimitError{failure.Err}
	}
	s.byteCount += badLineOverhead + len(member.Name) + len(cause) + min(failure.End-failure.Start, maxBadLineLength)
	if s.byteCount > maxSkippedBytes {
		return &apptask.Error{Err: fmt.Errorf("mapping %s: the %d bad lines of one task exceed the limit of %d MiB; use a smaller -split: %w",
			member.Name, lineCount, maxSkippedBytes>>20, failure.Err)}
	}
	return nil
}

// readMember is [program.Source.ReadBlocks] for member. It omits the bad
// lines that s knows, and adds those that consume reports.
func (e *execution) readMember(member *input.Member, rangeIndex int, s *lineSkipper, ids *program.RecordIDs, consume func([]byte) error) error {
	err := member.ReadBlocks(func(block []byte, offset int64) error {
		for start := 0; start < len(block); {
			// Consume block[start:end], up to the next known bad line, and resume after that.
			end, resume := len(block), len(block)
			blockEnd := lineFailure{rangeIndex: rangeIndex, memberIndex: member.Index, offset: offset + int64(end)}
			if s.nextIndex < len(s.known) && comparePositions(s.known[s.nextIndex], blockEnd) < 0 {
				end = int(s.known[s.nextIndex].offset - offset)
				resume = end + bytes.IndexByte(block[end:], '\n') + 1
			}
			ids.BlockID = ids.BaseID + offset + int64(start)
			switch err := consume(block[start:end]).(type) {
			case nil:
				if start = resume; resume > end {
					s.nextIndex++
				}
			case *record.LineError:
				if err := s.addFailure(member, rangeIndex, offset+int64(start), err); err != nil {
					return err
				}
				start += err.End
			default:
				return err
			}
		}
		return e.Progress.Tick()
	})
	if err == nil && len(s.found) > 0 {
		return errBadLines
	}
	return err
}

// describeSkipLimit returns the error for the last bad line, which exceeded s.limit.
func (e *execution) describeSkipLimit(split input.Split, s *lineSkipper, cause error) error {
	lines, err := e.readBadLines(split, s.found[len(s.found)-1:])
	if err != nil {
		return err
	}
	hint := "-skip-bad N would leave out up to N such lines"
	if s.limit > 0 {
		hint = fmt.Sprintf("that is more bad lines than the %d that -skip-bad allows", s.limit)
	}
	return record.NewMapError(fmt.Sprintf("%s:%d", lines[0].File, lines[0].Line), lines[0].Text, cause, hint)
}

// readBadLines reads split again for the line numbers and text of failures, which
// are in input order.
func (e *execution) readBadLines(split input.Split, failures []lineFailure) (lines []taskresult.BadLine, err error) {
	if e.reader.RowDetector != nil {
		return e.describeBadRows(split, failures)
	}
	lines = slices.Grow(lines, len(failures))
	for len(failures) > 0 {
		rangeIndex, pendingCount := failures[0].rangeIndex, len(failures)
		fileRange := split[rangeIndex]
		linesBefore, err := e.countPrecedingLines(fileRange)
		if err != nil {
			return nil, err
		}
		err = e.reader.ReadMembers(e.programAttempt.Context, fileRange, func(member *input.Member) error {
			counter := format.LineCounter{LineCount: linesBefore}
			return member.ReadBlocks(func(block []byte, offset int64) error {
				lineNumber := counter.AddBlock(block, offset)
				for line := range bytes.Lines(block) {
					position := lineFailure{rangeIndex: rangeIndex, memberIndex: member.Index, offset: offset}
					if len(failures) > 0 && comparePositions(failures[0], position) == 0 {
						text := record.TrimLineEnd(line)
						lines = append(lines, taskresult.BadLine{File: member.Name, Line: lineNumber, Text: bytes.Clone(text[:min(len(text), maxBadLineLength)]), Cause: failures[0].cause})
						failures = failures[1:]
					}
					lineNumber, offset = lineNumber+1, offset+int64(len(line))
				}
				return e.Progress.Tick()
			})
		})
		if err != nil {
			return nil, err
		}
		if len(failures) == pendingCount {
			return nil, fmt.Errorf("%s changed while it was read", fileRange.File.Name)
		}
	}
	return lines, nil
}
