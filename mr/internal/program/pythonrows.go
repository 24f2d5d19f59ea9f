package program

import (
	"errors"
	"fmt"
	"strings"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/pyformat"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/csvrow"
)

// A pythonRowSource is a [RowSource] for a decoder that only finds records, whose text it
// converts to Python objects.
type pythonRowSource struct {
	RowSource
	mapper *pythonMapper
	source *Source
	origin *pyformat.Origin

	hasLayout bool
	header    *csvrow.Header
	block     input.RowBlock
}

func (m *pythonMapper) mapRows(source *Source, origin *pyformat.Origin) error {
	if m.rowReader == nil {
		m.rowReader = &rowReader{decoder: rows.NewFramingDecoder()}
		m.jsonEncoder, m.wholeJSONEncoder = pyformat.NewJSONEncoder(m.step.AccessedKeys), pyformat.NewJSONEncoder(nil)
	}
	s := &pythonRowSource{RowSource: source.Rows, mapper: m, source: source, origin: origin}
	if report := origin.ReportBadRecord; report != nil {
		origin.ReportBadRecord = func(offset int64, text []byte, cause error) error {
			return report(offset, text, s.addHeaderHint(cause))
		}
	}
	return m.rowReader.readRowSource(s, s.addRows)
}

func (s *pythonRowSource) ReadRows(consume input.RowConsumer) error {
	return s.RowSource.ReadRows(func(block input.RowBlock) (int, bool, error) {
		if !s.hasLayout {
			if err := s.setLayout(block.Layout); err != nil {
				return 0, false, &input.Error{Name: s.source.Name, Err: err}
			}
		}
		block.Layout = s.block.Layout
		s.block = block
		return consume(block)
	})
}

// setLayout selects the encoders of the source.
func (s *pythonRowSource) setLayout(layout rows.Layout) (err error) {
	m, origin := s.mapper, s.origin
	s.block.Layout, s.header = layout.SplitHeader()
	s.hasLayout = true
	if origin.RowEncoder = m.jsonEncoder; s.header != nil {
		origin.RowEncoder, err = pyformat.NewCSVEncoder(s.header, m.step.AccessedKeys)
	}
	if err != nil || !m.step.YieldsRecord {
		return err
	}
	if origin.WholeEncoder = m.wholeJSONEncoder; s.header != nil {
		origin.WholeEncoder, err = pyformat.NewCSVEncoder(s.header, nil)
	}
	return err
}

// addRows is a [batchConsumer].
func (s *pythonRowSource) addRows(records rows.Batch) (failedIndex int, _ error) {
	m := s.mapper
	for index, span := range records.Spans {
		offset := s.block.Offset + int64(span.Start)
		isSelected, err := m.selectRecord(s.source, s.origin, offset)
		if isSelected {
			if err := m.batch.AddRow(s.origin, offset, s.block.Text[span.Start:span.End]); err != nil {
				return index, &apptask.Error{Err: err}
			}
			err = m.sendFullBatch()
		}
		if err != nil {
			return noRow, err
		}
	}
	return noRow, nil
}

// ReportBadRecord reports a record that cannot be decoded, after the failures of earlier ones.
func (s *pythonRowSource) ReportBadRecord(offset int64, text []byte, cause error) error {
	if err := s.mapper.waitForRecords(); err != nil {
		return err
	}
	return s.RowSource.ReportBadRecord(offset, text, apptask.MarkPermanent(s.addHeaderHint(cause)))
}

// addHeaderHint extends the first line of an error that a wrong CSV header would explain.
func (s *pythonRowSource) addHeaderHint(cause error) error {
	summary, traceback, _ := strings.Cut(cause.Error(), "\n")
	if s.header == nil || !strings.HasPrefix(summary, "KeyError") && !errors.Is(cause, batch.ErrCellCount) {
		return cause
	}
	hint := fmt.Sprintf("the header has the columns %.300s; if that is a title, or the names differ in case, declare CSV_COLUMNS", fmt.Sprintf("%q", s.header.Names))
	if columns := s.mapper.step.Columns; len(columns) > 0 {
		hint = fmt.Sprintf("CSV_COLUMNS is %.300s", fmt.Sprintf("%q", columns))
	}
	return &hintedError{strings.TrimSpace(fmt.Sprintf("%s (%s)\n%s", summary, hint, traceback)), cause}
}

// A hintedError has a message that already includes that of its cause.
type hintedError struct {
	message string
	cause   error
}

func (e *hintedError) Error() string { return e.message }
func (e *hintedError) Unwrap() error { return e.cause }
