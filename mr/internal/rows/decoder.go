package rows

import (
	"bytes"
	"math"
	"unsafe"

	"mapreduce/mr/internal/rows/batch"
	"mapreduce/mr/internal/rows/csvrow"
	"mapreduce/mr/internal/rows/jsonrow"
)

// NoLimit is the limit of a block that is decoded up to its end.
const NoLimit = math.MaxInt

const (
	// minWindowSize keeps a window and its tokens in the first-level cache.
	minWindowSize = 12 << 10
	// maxRetainedWindowSize bounds the window size that persists after a long record.
	maxRetainedWindowSize = 1 << 20
)

// A Span is the range [Start, End) of a record in its block, without its line terminator.
type Span = batch.Span

// A Batch is a sequence of decoded rows.
type Batch struct {
	// Rows points to an array of len(Spans) values of the row type. The array and
	// all that it references are garbage-collected memory that is never reused,
	// and that does not alias the block. See also [Decoder.EnableRowReuse].
	Rows unsafe.Pointer
	// Spans locates the record of each row. It is valid until the next call of the Decoder.
	Spans []Span
}

// A parser decodes one format. See the implementations for the methods.
type parser interface {
	LoadWindow(input []byte, offset int, atEOF bool)
	DecodeBatch(limit int)
	CheckRemainder(atEOF bool) error
}

// A Decoder decodes blocks of text into batches of rows. It is not safe for
// concurrent use. The rows and errors do not depend on how a file is divided into blocks.
//
//	decoder.SetLayout(layout)
//	for { // block starts at the record boundary offset
//		decoder.SetBlock(block, splitEnd-offset, atEOF)
//		for {
//			batch, err := decoder.DecodeBatch()
//			if err != nil {
//				// Return, or continue to skip a *RecordError.
//			} else if len(batch.Spans) == 0 {
//				break
//			}
//			// Use unsafe.Slice((*Row)(batch.Rows), len(batch.Spans)).
//		}
//		offset += decoder.GetConsumedSize()
//		if decoder.IsDone() {
//			return offset // the first record boundary of the next split
//		}
//		// The next block is block[decoder.GetConsumedSize():] followed by more input.
//	}
type Decoder struct {
	schema     *Schema
	window     batch.Window
	builder    *batch.Builder
	jsonParser *jsonrow.Parser
	csvParser  *csvrow.Parser
	parser     parser // one of the two
	windowSize int

	block        []byte
	limit        int
	atEOF        bool
	consumedSize int
	// pendingSize is the size of the incomplete record at consumedSize when it was last tokenized.
	pendingSize int
	isDone      bool
	fatalError  error

	// The rows of builder from nextRow on, and its failures from nextFailure on, are yet to be returned.
	nextRow, nextFailure int
}

// NewDecoder returns a decoder for rows of s. It can be used for any number of files.
func NewDecoder(s *Schema) *Decoder {
	d := &Decoder{schema: s, builder: batch.NewBuilder(s.descriptor)}
	d.jsonParser = jsonrow.NewParser(s.descriptor, &d.window, d.builder)
	d.csvParser = csvrow.NewParser(&d.window, d.builder)
	return d
}

// EnableRowReuse makes the array of a batch valid only until the next call of DecodeBatch,
// which saves most allocation. What the rows reference stays valid.
func (d *Decoder) EnableRowReuse() { d.builder.ReusesRows = true }

// SetLayout starts a file or a split. layout is from Detect with the decoder's schema.
func (d *Decoder) SetLayout(layout Layout) {
	d.jsonParser.IsArray, d.csvParser.Header = layout.Format == JSONArray, layout.header
	if d.parser = d.jsonParser; layout.Format == CSV {
		d.parser = d.csvParser
	}
	if cap(d.window.Text) > 2*maxRetainedWindowSize {
		d.window = batch.Window{}
	}
	d.windowSize, d.pendingSize, d.fatalError = minWindowSize, 0, nil
	d.SetBlock(nil, NoLimit, false)
}

// SetBlock sets the input of DecodeBatch. block starts at a record boundary and
// may end anywhere; atEOF is set if the file ends there. Decoding stops at the
// first boundary at or after the offset limit, which may exceed len(block).
// The decoder does not modify block.
//
// An incomplete record is left unconsumed, and must be passed again with more
// input. Beyond 1 MiB it is examined again only when the block has doubled, ends
// exactly at limit or is atEOF, so the total time is linear however the block grows.
func (d *Decoder) SetBlock(block []byte, limit int, atEOF bool) {
	d.block, d.limit, d.atEOF, d.consumedSize, d.isDone = block, limit, atEOF, 0, false
	d.window.End = 0
	d.nextRow, d.nextFailure = len(d.builder.Spans), len(d.builder.Failures)
}

// GetConsumedSize returns the record boundary at which decoding of the block
// stopped. It is valid after DecodeBatch has returned an empty batch and no error.
func (d *Decoder) GetConsumedSize() int { return d.consumedSize }

// IsDone reports whether decoding stopped at the limit or at the end of the
// file, and not for lack of input. It is valid when GetConsumedSize is.
func (d *Decoder) IsDone() bool { return d.isDone }

// DecodeBatch returns either the next rows of the block, or the next error, or
// neither if the block has no further complete record before the limit.
//
// After a *RecordError the next call continues with the next record. A
// *FormatError is returned by every call until SetLayout.
func (d *Decoder) DecodeBatch() (Batch, error) {
	b := d.builder
	for d.nextRow == len(b.Spans) && d.fatalError == nil {
		if d.consumedSize >= d.limit {
			d.isDone = true
			return Batch{}, nil
		}
		if !d.window.HasRecord() && !d.loadWindow() {
			return Batch{}, d.fatalError
		}
		b.StartBatch()
		d.nextRow, d.nextFailure = 0, 0
		d.parser.DecodeBatch(min(d.limit, len(d.block)) - d.window.Origin)
		d.consumedSize = min(d.window.Origin+d.window.Position, len(d.block))
		if d.consumedSize == len(d.block) {
			d.window.End = 0
		}
		d.storeRecords()
	}
	if d.fatalError != nil {
		return Batch{}, d.fatalError
	}
	start, end := d.nextRow, len(b.Spans)
	if d.nextFailure < len(b.Failures) {
		failure := b.Failures[d.nextFailure]
		if end = failure.RowIndex; end == start {
			d.nextRow, d.nextFailure = start+1, d.nextFailure+1
			if _, isSkippable := failure.Err.(*RecordError); !isSkippable {
				d.fatalError = failure.Err
			}
			return Batch{}, failure.Err
		}
	}
	d.nextRow = end
	return Batch{b.GetRow(start), b.Spans[start:end]}, nil
}

// loadWindow loads input from consumedSize on, and reports whether it has a complete record.
func (d *Decoder) loadWindow() bool {
	rest := d.block[d.consumedSize:]
	if len(rest) == 0 && !(d.atEOF && d.jsonParser.IsArray) {
		d.isDone = d.atEOF
		return false
	}
	if !d.atEOF && d.limit != len(d.block) && d.pendingSize > maxRetainedWindowSize && len(rest) < min(2*d.pendingSize, MaxRecordSize+1) {
		return false
	}
	for size := max(d.windowSize, 2*d.pendingSize); ; size *= 2 {
		size = min(size, len(rest), MaxRecordSize+1)
		atEOF := d.atEOF && size == len(rest) && size <= MaxRecordSize
		d.parser.LoadWindow(rest[:size], d.consumedSize, atEOF)
		switch {
		case d.window.HasRecord():
			// The incomplete record at the end of a window is tokenized twice, so it must be a small part.
			if incompleteSize := size - (d.window.End - batch.Padding); size < len(rest) && (incompleteSize > size/8 || size > d.windowSize) {
				d.windowSize = min(2*size, maxRetainedWindowSize)
			}
			d.pendingSize = 0
			return true
		case atEOF || size > MaxRecordSize:
			d.fatalError = d.parser.CheckRemainder(atEOF)
			d.isDone = d.fatalError == nil
			return false
		case size == len(rest):
			d.pendingSize = size
			return false
		}
	}
}

// storeRecords sets the fields tagged mr:"record" in the rows of the builder.
func (d *Decoder) storeRecords() {
	spans := d.builder.Spans
	if len(spans) == 0 {
		return
	}
	start, end := spans[0].Start, spans[len(spans)-1].End
	for _, offset := range d.schema.descriptor.RecordOffsets {
		text := bytes.Clone(d.block[start:end]) // unlike a chunk of the arena, it is not zeroed first
		for i, span := range spans {
			*(*[]byte)(unsafe.Add(d.builder.GetRow(i), offset)) = text[span.Start-start : span.End-start : span.End-start]
		}
	}
}
