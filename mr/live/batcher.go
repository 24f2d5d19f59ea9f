package live

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/live/internal/message"
)

// maxBatchDelay is the maximum time between reading a line and flushing its batch.
const maxBatchDelay = 25 * time.Millisecond

// maxParts is the number of parts at which a batch is sent.
const maxParts = 256

// A batch is lines that are committed atomically.
type batch struct {
	parts []message.Part
	text  []byte
}

// A batcher groups input lines into batches of size bytes, or smaller ones after
// maxBatchDelay.
type batcher struct {
	ctx         context.Context
	size        int
	rowType     *message.RowType // nil if the app maps lines
	batches     chan *batch      // closed at the end of the input, or after an error
	err         error            // the read error; set before batches is closed
	freeBuffers chan []byte      // the text buffers of acknowledged batches

	mu      sync.Mutex
	current *batch // nil until it has a line
	timer   *time.Timer
}

// startBatcher starts reading files. When ctx ends, it stops after the read in
// progress, which for a pipe cannot be interrupted.
func startBatcher(ctx context.Context, files []input.File, stdin io.Reader, decoder string, rowType *message.RowType, size int) *batcher {
	b := &batcher{ctx: ctx, size: size, rowType: rowType, batches: make(chan *batch), freeBuffers: make(chan []byte, message.MaxPendingBatches+1)}
	go func() {
		defer close(b.batches)
		reader := input.Reader{Decoder: decoder, KeepsQuotedCR: rowType != nil}
		for i := 0; i < len(files) && b.err == nil; i++ {
			b.err = b.readInput(&reader, files[i], stdin)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.flushBatch()
	}()
	return b
}

func (b *batcher) readInput(reader *input.Reader, f input.File, stdin io.Reader) (err error) {
	nextPosition := message.Position{File: f.Name, Line: 1}
	defer func() {
		if err != nil {
			err = &InputError{Name: nextPosition.File, AcknowledgedLines: nextPosition.Line - 1, Err: err}
		}
	}()
	add := func(name string, block []byte, offset int64) error {
		if offset == 0 { // the start of a file or member
			nextPosition = message.Position{File: name, Line: 1}
		}
		err := b.addPart(message.Part{From: nextPosition}, block)
		nextPosition = nextPosition.SkipLines(block)
		return err
	}
	addRows := func(name string, text io.Reader) error {
		schema, err := compileRowType(b.rowType)
		if err != nil {
			return err
		}
		splitter := rowSplitter{schema: schema, format: rows.ParseFormat(b.rowType.Format), addPart: b.addPart, position: message.Position{File: name, Line: 1}}
		defer func() { nextPosition = splitter.position }()
		return splitter.splitFile(text)
	}
	if !f.IsSpooled {
		if err := verifyFile(b.ctx, reader, f, b.rowType != nil); err != nil {
			return err
		}
		if b.rowType != nil {
			return reader.ForEachMember(b.ctx, f, addRows)
		}
		return reader.ReadMembers(b.ctx, input.FileRange{File: f, End: f.Size}, func(member *input.Member) error {
			return member.ReadBlocks(func(block []byte, offset int64) error { return add(member.Name, block, offset) })
		})
	}
	stream := stdin
	if f.Name != "-" {
		pipe, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		defer pipe.Close()
		stream = pipe
	}
	reader.Selection = f.Selection
	if err := verifyStream(b.ctx, reader, stream, f.Name); err != nil {
		return err
	}
	if b.rowType != nil {
		return reader.ForEachStreamMember(b.ctx, f.Name, stream, "", addRows)
	}
	return reader.ReadStreamBlocks(b.ctx, f.Name, stream, add)
}

// addPart adds part, whose text is the concatenation of texts, and sets its Size. Lines
// that continue a file extend the last part.
func (b *batcher) addPart(part message.Part, texts ...[]byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil {
		b.startBatch()
	}
	current := b.current
	if len(current.parts) == 0 || part.From.Line == 1 || b.rowType != nil {
		current.parts = append(current.parts, part)
	}
	for _, text := range texts {
		current.parts[len(current.parts)-1].Size += len(text)
		current.text = append(current.text, text...)
	}
	if len(current.text) >= b.size || len(current.parts) == maxParts {
		b.flushBatch()
	}
	return context.Cause(b.ctx)
}

func (b *batcher) startBatch() {
	current := new(batch)
	select {
	case current.text = <-b.freeBuffers:
	default:
		current.text = make([]byte, 0, b.size+b.size/8) // untouched pages use no physical memory
	}
	b.current = current
	b.timer = time.AfterFunc(maxBatchDelay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.current == current {
			b.flushBatch()
		}
	})
}

// flushBatch sends b.current to b.batches. It holds b.mu while it blocks, which suspends
// the reading of input.
func (b *batcher) flushBatch() {
	if b.current == nil {
		return
	}
	b.timer.Stop()
	select {
	case b.batches <- b.current:
	case <-b.ctx.Done():
	}
	b.current = nil
}

// recycleBatch makes the buffer of an acknowledged batch available for reuse.
func (b *batcher) recycleBatch(acknowledged *batch) {
	select {
	case b.freeBuffers <- acknowledged.text[:0]:
	default:
	}
}
