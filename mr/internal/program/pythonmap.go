package program

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/pyformat"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/internal/pyvalue"
)

const (
	// pythonRequestSize keeps the objects of a request in the processor's cache.
	pythonRequestSize = 128 << 10
	// maxInlineFileSize is the size above which the interpreter reads a raw file on demand.
	maxInlineFileSize = 1 << 20
	// maxBatchedItemSize bounds the memory of the items that the interpreter holds at a time.
	maxBatchedItemSize = 16 << 10
)

// A batchingState says whether the interpreter may serialize many items at once. That is much
// faster, but the app must not modify an item after yielding it, and an invalid item cannot be
// attributed to a record. So it is allowed once the app has yielded only small, immutable items.
// If a batch has any other, the pass is repeated.
type batchingState int

const (
	batchingUntried batchingState = iota
	batchingAllowed
	batchingForbidden
)

// A pythonMapper is one pass of a map. Small sources share a request, and the engine reads and
// collects while the interpreter maps, so a record is mapped after its source has been read.
type pythonMapper struct {
	*pythonProgram
	*pythonCall
	batch       *pyformat.Batch
	tracker     *progress.Tracker
	needsRepeat bool
	file        *io.SectionReader // that the interpreter may read
}

func (p *pythonProgram) startMapper(attempt *Attempt, sink Sink) (*pythonMapper, error) {
	if p.mapper != nil && p.mapper.attempt != attempt { // after a panic
		p.mapper.Close()
		p.mapper = nil
	}
	if p.mapper == nil {
		call, err := p.startCall(attempt, sink)
		if err != nil {
			return nil, err
		}
		p.mapper = &pythonMapper{pythonProgram: p, pythonCall: call, tracker: cmp.Or(attempt.Tracker, new(progress.Tracker))}
		call.OnWait = p.mapper.tracker.SetWaitingForApp
		p.mapper.startBatch()
	}
	return p.mapper, nil
}

func (p *pythonProgram) Map(attempt *Attempt, source Source, sink Sink) error {
	m, err := p.startMapper(attempt, sink)
	if err != nil {
		return err
	}
	attempt.HasReadRecordIDs = attempt.HasReadRecordIDs || p.step.TakesRecordID
	ids := cmp.Or(source.IDs, new(RecordIDs))
	origin := &pyformat.Origin{Name: source.Name, BaseID: ids.BaseID, RowEncoder: pyformat.LineEncoder{}, ReportBadRecord: source.ReportBadRecord}
	tracker, mark, start := m.tracker, m.tracker.MarkInput(), source.Start
	origin.ReportPosition = func(offset int64) { tracker.SetAppPosition(mark, offset-start) }
	switch {
	case source.ReadFile != nil:
		origin.ReportBadRecord = func(_ int64, _ []byte, cause error) error { return fmt.Errorf("mapping %s: %w", source.Name, cause) }
		return source.ReadFile(func(content *io.SectionReader) error { return m.mapFile(&source, origin, content) })
	case source.Rows != nil:
		return m.mapRows(&source, origin)
	case p.format != "lines":
		return fmt.Errorf("mapping %s: the app reads %s, but this input is a stream of lines", source.Name, p.format)
	}
	return source.ReadBlocks(func(block []byte) error { return m.mapLines(&source, origin, ids.BlockID-ids.BaseID, block) })
}

// FinishMap implements [Pipeliner].
func (p *pythonProgram) FinishMap() error {
	m := p.mapper
	if p.mapper = nil; m == nil {
		return nil
	}
	m.sendBatch() // finishCall returns its error
	p.idleBatches = append(p.idleBatches, m.batch)
	if err := m.finishCall(nil); err != nil {
		return err
	}
	if m.tracker.EndPipeline(); m.needsRepeat {
		return ErrRepeatMap
	}
	return nil
}

// selectRecord reports whether the record at offset is to be mapped.
func (m *pythonMapper) selectRecord(source *Source, origin *pyformat.Origin, offset int64) (bool, error) {
	id := origin.BaseID + offset
	if m.step.TakesRecordID && source.IDs != nil && id > source.IDs.MaxID {
		return false, &apptask.Error{Err: fmt.Errorf("mapping %s: %w", source.Name, apptask.ErrRecordIDOverflow)}
	}
	return source.IsSelected == nil || source.IsSelected(id), nil
}

func (m *pythonMapper) mapLines(source *Source, origin *pyformat.Origin, offset int64, block []byte) error {
	if !m.step.TakesRecordID && source.IsSelected == nil {
		for len(block) > 0 {
			size := min(len(block), pythonRequestSize) - 1
			size += bytes.IndexByte(block[size:], '\n') + 1
			m.batch.AddLines(origin, offset, block[:size])
			if err := m.sendFullBatch(); err != nil {
				return err
			}
			offset, block = offset+int64(size), block[size:]
		}
		return nil
	}
	for line := range bytes.Lines(block) {
		isSelected, err := m.selectRecord(source, origin, offset)
		if isSelected {
			err = cmp.Or(m.batch.AddRow(origin, offset, line), m.sendFullBatch())
		}
		if offset += int64(len(line)); err != nil {
			return err
		}
	}
	return nil
}

func (m *pythonMapper) mapFile(source *Source, origin *pyformat.Origin, content *io.SectionReader) error {
	if isSelected, err := m.selectRecord(source, origin, 0); !isSelected {
		return err
	}
	if content.Size() > maxInlineFileSize {
		m.batch.AddFile(origin, nil, content.Size())
		m.file = content
		defer func() { m.file = nil }()
		return m.waitForRecords()
	}
	data := make([]byte, content.Size())
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	m.batch.AddFile(origin, data, 0)
	return m.sendFullBatch()
}

// readFile answers a [python.Read] frame, which has an offset and a size.
func (m *pythonMapper) readFile(payload []byte) error {
	var arguments [2]int64
	if err := python.DecodePayload(payload, &arguments); err != nil {
		return err
	}
	if m.file == nil {
		return &apptask.Error{Err: errors.New("the app read an input file after its mapper had returned")}
	}
	data, err := io.ReadAll(io.NewSectionReader(m.file, arguments[0], min(arguments[1], maxInlineFileSize)))
	var reply pyvalue.Encoder
	if reply.AddBytes(data); err == nil {
		m.Reply(reply.Data)
	}
	return err
}

func (m *pythonMapper) startBatch() {
	if last := len(m.idleBatches) - 1; last >= 0 {
		m.batch, m.idleBatches = m.idleBatches[last], m.idleBatches[:last]
	} else {
		m.batch = new(pyformat.Batch)
	}
	m.batch.Reset(m.format)
}

func (m *pythonMapper) sendFullBatch() error {
	if m.batch.GetWeight() < pythonRequestSize {
		return nil
	}
	return m.sendBatch()
}

// waitForRecords returns once all records so far have been mapped.
func (m *pythonMapper) waitForRecords() error {
	m.sendBatch() // Wait returns its error
	if err := m.Wait(); err != nil || !m.needsRepeat {
		return err
	}
	return ErrRepeatMap
}

func (m *pythonMapper) sendBatch() error {
	if m.needsRepeat {
		return ErrRepeatMap
	}
	if m.batch.IsEmpty() {
		return nil
	}
	request := &pythonMapRequest{mapper: m, batch: m.batch, failedIndex: -1}
	m.startBatch()
	return m.sendRequest(request.batch.FinishRequest(m.step.TakesRecordID, m.batching == batchingAllowed), request.handleFrame)
}

// A pythonMapRequest is a batch that the interpreter has been sent.
type pythonMapRequest struct {
	mapper      *pythonMapper
	batch       *pyformat.Batch
	recordIndex int // of the record whose items come next, unless they are batched
	failedIndex int // of the last record that was reported
}

func (r *pythonMapRequest) handleFrame(kind python.FrameKind, payload []byte) error {
	switch m := r.mapper; {
	case kind == python.Done:
		m.idleBatches = append(m.idleBatches, r.batch)
	case kind == python.Read:
		return m.readFile(payload)
	case kind == python.Progress:
		var index int
		if err := python.DecodePayload(payload, &index); err != nil {
			return err
		}
		r.locateRecord(index)
	case m.needsRepeat:
	case kind == python.Failure:
		exception, err := python.DecodeException(payload)
		if err != nil {
			return err
		}
		return r.reportRecord(exception.Index, &apptask.Error{Err: exception})
	case kind == python.Items:
		if m.step.YieldsRecord {
			m.itemDecoder.RestoreRecord = r.batch.RestoreRecord
		}
		maxSize, err := m.emitItems(payload, &r.recordIndex, func(cause error) error { return r.reportRecord(r.recordIndex, cause) })
		if m.itemDecoder.HasMutableValue || maxSize > maxBatchedItemSize {
			m.batching = batchingForbidden
		} else if m.batching == batchingUntried && maxSize > 0 {
			m.batching = batchingAllowed
		}
		return err
	case kind == python.Repeat || !m.emitBatch(payload):
		m.batching, m.needsRepeat = batchingForbidden, true
	}
	return r.mapper.attempt.CheckSink(r.mapper.sink)
}

// emitBatch passes the items of a [python.Batch] frame to the sink, and reports whether all
// were valid and immutable.
func (m *pythonMapper) emitBatch(payload []byte) bool {
	decoder := &m.itemDecoder
	decoder.Reset(payload)
	decoder.HasMutableValue = false
	for count := decoder.ReadListLength(); count > 0; count-- {
		if m.emitItem() != nil {
			return false
		}
	}
	return !decoder.HasMutableValue && decoder.Err() == nil
}

// locateRecord is [pyformat.Batch.LocateRecord], and reports that record as the position of the app.
func (r *pythonMapRequest) locateRecord(index int) (origin *pyformat.Origin, offset int64, text []byte) {
	if origin, offset, text = r.batch.LocateRecord(index); origin != nil && origin.ReportPosition != nil {
		origin.ReportPosition(offset)
	}
	return origin, offset, text
}

// reportRecord reports the first failure of the record at index to its source.
func (r *pythonMapRequest) reportRecord(index int, cause error) error {
	origin, offset, text := r.locateRecord(index)
	switch {
	case origin == nil:
		return cause
	case index == r.failedIndex || origin.ReportBadRecord == nil:
		return nil
	}
	r.failedIndex = index
	return origin.ReportBadRecord(offset, text, cause)
}
