// Package pyformat converts records of input to the objects that a Python mapper takes, and
// the results of a Python app to lines of an output format.
package pyformat

import (
	"bytes"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/record"
)

// An Origin is a source of records.
type Origin struct {
	Name string
	// RowEncoder encodes the records of [Batch.AddRow]. WholeEncoder, unless nil, does so without
	// the projection of RowEncoder, for [Batch.RestoreRecord].
	RowEncoder, WholeEncoder RowEncoder
	BaseID                   int64 // plus its offset, the ID of a record
	// ReportPosition, unless nil, is for the offset of the record that the app is mapping.
	ReportPosition func(offset int64)
	// ReportBadRecord returns nil if mapping may continue. If it is nil, failures are ignored.
	ReportBadRecord func(offset int64, text []byte, cause error) error
}

// A Batch is a request for map_records in mr_engine.py. It has records of any number of
// origins, and can locate each by its index.
type Batch struct {
	encoder        pyvalue.Encoder
	segmentsOffset int
	segments       []segment
	rows           []row
	rowText        []byte
	generation     *byte  // identifies the present content, for the references of encoders
	restored       *Batch // holds the result of RestoreRecord
}

// A segment is consecutive records of one origin.
type segment struct {
	origin *Origin
	// Of lines: the offset of the first in the origin, and the range of all in the request.
	offset     int64
	start, end int
	// Of other records: their number, and the offset of their list in the request.
	rowCount, listOffset int
}

type row struct {
	offset                int64
	textEnd, segmentIndex int
}

// Reset starts a request for records in the given input format.
func (b *Batch) Reset(format string) {
	b.segments, b.rows, b.rowText, b.generation = b.segments[:0], b.rows[:0], b.rowText[:0], new(byte)
	b.encoder.Reset()
	b.encoder.StartTuple(5)
	b.encoder.AddString("map_records")
	b.encoder.AddString(format)
	b.segmentsOffset = b.encoder.StartList()
}

// IsEmpty reports whether b has no segment.
func (b *Batch) IsEmpty() bool { return len(b.segments) == 0 }

// GetWeight returns the size of the request, plus a fraction of the size of the text that only
// the engine holds.
func (b *Batch) GetWeight() int { return len(b.encoder.Data) + len(b.rowText)/8 }

// FinishRequest returns the request. Only LocateRecord and Reset may follow. If hasIDs, AddLines
// must not have been called.
func (b *Batch) FinishRequest(hasIDs, allowsBatches bool) []byte {
	b.encoder.SetLength(b.segmentsOffset, len(b.segments))
	if listOffset := b.encoder.StartList(); hasIDs {
		b.encoder.SetLength(listOffset, len(b.rows))
		remaining := b.rows
		for _, s := range b.segments {
			for _, r := range remaining[:s.rowCount] {
				b.encoder.AddInt(s.origin.BaseID + r.offset)
			}
			remaining = remaining[s.rowCount:]
		}
	}
	b.encoder.AddBool(allowsBatches)
	return b.encoder.Data
}

func (b *Batch) startSegment(origin *Origin) *segment {
	b.encoder.StartTuple(2)
	b.encoder.AddString(origin.Name)
	b.segments = append(b.segments, segment{origin: origin})
	return &b.segments[len(b.segments)-1]
}

// AddLines adds a block of whole lines that starts at offset.
func (b *Batch) AddLines(origin *Origin, offset int64, block []byte) {
	s := b.startSegment(origin)
	b.encoder.AddBytes(block)
	s.offset, s.start, s.end = offset, len(b.encoder.Data)-len(block), len(b.encoder.Data)
}

// AddFile adds a whole file or, if content is nil, its size.
func (b *Batch) AddFile(origin *Origin, content []byte, size int64) {
	if b.startSegment(origin).rowCount = 1; content == nil {
		b.encoder.AddInt(size)
	} else {
		b.encoder.AddBytes(content)
	}
	b.rows = append(b.rows, row{segmentIndex: len(b.segments) - 1})
}

// A RowEncoder adds the object of a record's text to a batch.
type RowEncoder interface {
	// encodeRow adds the object to b. If markerIndex is not negative, a dict with only some of
	// the record's keys starts with that record marker.
	encodeRow(b *Batch, text []byte, markerIndex int) error
}

// A LineEncoder encodes a line as a str without its LF or CRLF.
type LineEncoder struct{}

func (LineEncoder) encodeRow(b *Batch, line []byte, _ int) error {
	b.encoder.AddText(record.TrimLineEnd(line))
	return nil
}

// AddRow adds the record at offset, unless it is invalid.
func (b *Batch) AddRow(origin *Origin, offset int64, text []byte) error {
	b.continueSegment(origin)
	checkpoint := b.encoder.GetCheckpoint()
	markerIndex := -1
	if origin.WholeEncoder != nil {
		markerIndex = len(b.rows)
	}
	if err := origin.RowEncoder.encodeRow(b, text, markerIndex); err != nil {
		b.encoder.RollBack(checkpoint)
		b.generation = new(byte)
		return err
	}
	b.finishRow(offset, text)
	return nil
}

// AddResult adds a record of a dataset. Its text is the key and then the value, whose start is its offset.
func (b *Batch) AddResult(origin *Origin, key, value []byte) {
	b.continueSegment(origin)
	b.encoder.AddItem(key, value)
	b.rowText = append(b.rowText, key...)
	b.finishRow(int64(len(key)), value)
}

// continueSegment makes the last segment a list of the records of origin.
func (b *Batch) continueSegment(origin *Origin) {
	if b.IsEmpty() || b.segments[len(b.segments)-1].origin != origin {
		s := b.startSegment(origin)
		s.listOffset = b.encoder.StartList()
	}
}

func (b *Batch) finishRow(offset int64, text []byte) {
	s := &b.segments[len(b.segments)-1]
	s.rowCount++
	b.encoder.SetLength(s.listOffset, s.rowCount)
	b.rowText = append(b.rowText, text...)
	b.rows = append(b.rows, row{offset, len(b.rowText), len(b.segments) - 1})
}

// LocateRecord returns the record at index, or a nil origin if there is none. A line has its terminator.
func (b *Batch) LocateRecord(index int) (origin *Origin, offset int64, text []byte) {
	if 0 <= index && index < len(b.rows) {
		r, textStart := b.rows[index], 0
		if index > 0 {
			textStart = b.rows[index-1].textEnd
		}
		return b.segments[r.segmentIndex].origin, r.offset, b.rowText[textStart:r.textEnd]
	}
	remainingCount := index
	for _, s := range b.segments {
		offset = s.offset
		for line := range bytes.Lines(b.encoder.Data[s.start:s.end]) {
			if remainingCount == 0 {
				return s.origin, offset, line
			}
			remainingCount, offset = remainingCount-1, offset+int64(len(line))
		}
	}
	return nil, 0, nil
}

// RestoreRecord implements [pyvalue.Decoder.RestoreRecord].
func (b *Batch) RestoreRecord(index int) []byte {
	origin, _, text := b.LocateRecord(index)
	if origin == nil || origin.WholeEncoder == nil {
		return nil
	}
	if b.restored == nil {
		b.restored = new(Batch)
	}
	b.restored.encoder.Reset()
	if origin.WholeEncoder.encodeRow(b.restored, text, -1) != nil {
		return nil
	}
	return b.restored.encoder.Data
}

// A sharedKey is a key of a dict that a batch holds once, so that Python hashes it once.
type sharedKey struct {
	text       []byte // for [pyvalue.Encoder.AddStr]
	generation *byte
	reference  int
}

func (b *Batch) addKey(key *sharedKey) {
	if b.generation == nil { // of RestoreRecord
		b.encoder.AddStr(key.text)
		return
	}
	if key.generation == b.generation {
		b.encoder.AddReference(key.reference)
		return
	}
	offset := len(b.encoder.Data)
	b.encoder.AddStr(key.text)
	key.generation, key.reference = b.generation, b.encoder.ShareObject(offset)
}
