package program

import (
	"sort"
	"time"
	"unsafe"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/rows"
)

// A RowSource is input that is divided at record boundaries. A record is identified by
// the offset of its first byte.
type RowSource interface {
	// ReadRows calls consume for each block. After a bad record it finally returns an error,
	// since that record may have emitted pairs.
	ReadRows(consume input.RowConsumer) error
	// GetOmittedOffset returns the next record that must not be mapped, or math.MaxInt64.
	GetOmittedOffset() int64
	// OmitRecord advances past that record.
	OmitRecord()
	// ReportBadRecord returns nil if mapping may continue with the next record.
	ReportBadRecord(offset int64, text []byte, cause error) error
}

// A RowFormatError is a [rows.FormatError] at Offset in the text of a [RowSource].
type RowFormatError struct {
	Offset int64
	Err    error
}

func (e *RowFormatError) Error() string { return e.Err.Error() }

// GetRowDetector returns the detector of a program that reads rows and is set up, or else nil.
func GetRowDetector(p Program) *rows.Detector {
	if typed, ok := p.(*typedProgram); ok && typed.rows != nil {
		return &rows.Detector{Schema: typed.rows.schema, ForcedFormat: typed.rows.format}
	}
	if traits := p.GetTraits(); traits.ReadsRows {
		return rows.NewBoundaryDetector(traits.ColumnNames, traits.RowFormat)
	}
	return nil
}

// batchesPerTiming keeps the cost of reading the clock negligible, although a batch takes
// only microseconds.
const batchesPerTiming = 13

// decodeBatch is [rows.Decoder.DecodeBatch], and reports an estimate of its time.
func (r *rowReader) decodeBatch() (rows.Batch, error) {
	if r.batchCount++; r.batchCount%batchesPerTiming != 0 || r.tracker == nil {
		return r.decoder.DecodeBatch()
	}
	startTime := time.Now()
	batch, err := r.decoder.DecodeBatch()
	r.tracker.ReassignTime(progress.Parsing, batchesPerTiming*time.Since(startTime))
	return batch, err
}

// readRowSource calls consume for the rows of source.
func (r *rowReader) readRowSource(source RowSource, consume batchConsumer) error {
	hasLayout := false
	return source.ReadRows(func(block input.RowBlock) (int, bool, error) {
		if !hasLayout {
			r.decoder.SetLayout(block.Layout)
			hasLayout = true
		}
		r.blockOffset = block.Offset
		r.decoder.SetBlock(block.Text, block.Limit, block.AtEOF)
		for {
			batch, err := r.decodeBatch()
			switch failure := err.(type) {
			case nil:
				if len(batch.Spans) == 0 {
					return r.decoder.GetConsumedSize(), r.decoder.IsDone(), nil
				}
				err = r.consumeBatch(source, &block, batch, consume)
			case *rows.RecordError:
				err = rejectRecord(source, &block, failure.Span, &apptask.Error{Err: err})
			case *rows.FormatError:
				err = &RowFormatError{block.Offset + int64(failure.Offset), err}
			}
			if err != nil {
				return 0, false, err
			}
		}
	})
}

// consumeBatch calls consume for the rows of batch that source does not omit.
func (r *rowReader) consumeBatch(source RowSource, block *input.RowBlock, batch rows.Batch, consume batchConsumer) error {
	for {
		omittedOffset := source.GetOmittedOffset() - block.Offset
		end := len(batch.Spans)
		if int64(batch.Spans[end-1].Start) >= omittedOffset {
			end = sort.Search(end, func(i int) bool { return int64(batch.Spans[i].Start) >= omittedOffset })
		}
		index, err := consume(rows.Batch{Rows: batch.Rows, Spans: batch.Spans[:end]})
		if index == noRow {
			if index = end; err != nil || end == len(batch.Spans) {
				return err
			}
			source.OmitRecord()
		} else if err := rejectRecord(source, block, batch.Spans[index], err); err != nil {
			return err
		}
		if batch.Spans = batch.Spans[index+1:]; len(batch.Spans) == 0 {
			return nil
		}
		batch.Rows = unsafe.Add(batch.Rows, uintptr(index+1)*r.rowSize)
	}
}

// rejectRecord reports the record at span to source, unless source already omits it.
func rejectRecord(source RowSource, block *input.RowBlock, span rows.Span, cause error) error {
	offset := block.Offset + int64(span.Start)
	if offset == source.GetOmittedOffset() {
		source.OmitRecord()
		return nil
	}
	return source.ReportBadRecord(offset, block.Text[span.Start:span.End], cause)
}
