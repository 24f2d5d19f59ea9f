package executor

import (
	"errors"
	"math"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
)

// maxSampledPrefixSize is the text that is sampled of a range that can be read only from its start.
const maxSampledPrefixSize = 8 << 20

// sampleRows calls mapSource with about blockCount evenly spaced parts of fileRange. It
// ignores errors of the input, since each part starts at a guess.
func (e *execution) sampleRows(fileRange input.FileRange, blockCount int, mapSource func(program.Source) error) error {
	stride, sampleSize := (fileRange.End-fileRange.Start)/int64(blockCount)+1, sampleBlockSize
	if stride = max(stride, sampleBlockSize); e.reader.IsSequential(fileRange) {
		stride, sampleSize = fileRange.End, maxSampledPrefixSize
	}
	for part := fileRange; part.Start < fileRange.End; part.Start = part.End {
		part.End = min(part.Start+stride, fileRange.End)
		remainingSize := sampleSize
		err := e.reader.ReadMembers(e.programAttempt.Context, part, func(member *input.Member) error {
			ids := &program.RecordIDs{BaseID: member.GetBaseID(), MaxID: fileRange.File.MaxRecordID}
			return mapSource(program.Source{Name: member.Name, IDs: ids, IsSelected: e.isSelected, Rows: sampledRows{e, member, &remainingSize}})
		})
		if err != nil && !errors.Is(err, errSampled) && !errors.As(err, new(*input.Error)) && !errors.As(err, new(*program.RowFormatError)) {
			return err
		}
	}
	return nil
}

// sampledRows is a [program.RowSource] that ends after remainingSize bytes, and ignores bad records.
type sampledRows struct {
	*execution
	member        *input.Member
	remainingSize *int
}

func (s sampledRows) ReadRows(consume input.RowConsumer) error {
	_, err := s.member.ReadRows(func(block input.RowBlock) (int, bool, error) {
		block.Limit = min(block.Limit, *s.remainingSize)
		size, isDone, err := consume(block)
		s.result.BytesIn += int64(size)
		if *s.remainingSize -= size; err == nil && *s.remainingSize <= 0 {
			err = errSampled
		}
		return size, isDone, err
	})
	return err
}

func (sampledRows) GetOmittedOffset() int64                    { return math.MaxInt64 }
func (sampledRows) OmitRecord()                                {}
func (sampledRows) ReportBadRecord(int64, []byte, error) error { return nil }
