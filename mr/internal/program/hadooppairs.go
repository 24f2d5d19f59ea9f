package program

// The sinks and streams that convert between the lines of a hadoopProgram and the pairs
// of the shuffle.

import (
	"bytes"
	"cmp"
	"io"

	"mapreduce/mr/internal/hadoop"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/shuffle"
)

// A pairSink is the part of a [Sink] that pairs of text need.
type pairSink interface {
	Emit(key, value []byte)
	Err() error
}

// newPairEmitter returns a function that emits each line of a command's stdout as a pair.
func newPairEmitter(splitter *hadoop.Splitter, sink pairSink) func(block []byte) error {
	return func(block []byte) error {
		for _, line := range hadoop.IterateLines(block) {
			sink.Emit(splitter.SplitLine(line))
		}
		return sink.Err()
	}
}

func emitPairs(pairs shuffle.Stream, sink pairSink) error {
	for key, ok := pairs.NextKey(); ok && sink.Err() == nil; key, ok = pairs.NextKey() {
		for value, ok := pairs.NextValue(); ok; value, ok = pairs.NextValue() {
			sink.Emit(key, value)
		}
	}
	return cmp.Or(pairs.Err(), sink.Err())
}

// A lineWriter is a pairSink that writes blocks of whole lines.
type lineWriter struct {
	joiner      *hadoop.Joiner
	destination io.Writer
	buffer      []byte
	err         error
}

func (w *lineWriter) Emit(key, value []byte) {
	if w.buffer = w.joiner.AppendLine(w.buffer, key, value); len(w.buffer) >= output.BlockSize {
		w.flush()
	}
}

func (w *lineWriter) Err() error { return w.err }

func (w *lineWriter) flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.destination.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// A lineBatcher is a pairSink that runs a mapper for every limit lines.
type lineBatcher struct {
	joiner    *hadoop.Joiner
	limit     int
	runMapper func(writeInput func(stdin io.Writer) error) error

	buffer    []byte
	lineCount int
	err       error
}

func (b *lineBatcher) Emit(key, value []byte) {
	b.buffer = b.joiner.AppendLine(b.buffer, key, value)
	if b.lineCount++; b.lineCount == b.limit {
		b.flush()
	}
}

func (b *lineBatcher) Err() error { return b.err }

func (b *lineBatcher) flush() error {
	if b.err == nil && b.lineCount > 0 {
		b.err = b.runMapper(func(stdin io.Writer) error {
			_, err := stdin.Write(b.buffer)
			return err
		})
	}
	b.buffer, b.lineCount = b.buffer[:0], 0
	return b.err
}

// A keyEncoder encodes the key of each pair that is passed to Emit.
type keyEncoder struct {
	Sink
	appendKey func(encoded, key []byte) []byte
	buffer    []byte
}

func (e *keyEncoder) Emit(key, value []byte) {
	e.buffer = e.appendKey(e.buffer[:0], key)
	e.Sink.Emit(e.buffer, value)
}

// A decodedStream has the keys of a stream as the mapper printed them.
type decodedStream struct {
	shuffle.Stream
	keys *hadoop.KeyCodec
}

func (s *decodedStream) NextKey() (key []byte, ok bool) {
	if key, ok = s.Stream.NextKey(); ok {
		key = s.keys.DecodeKey(key)
	}
	return key, ok
}

// A partitionStream ends at each change of partition, until startNextPartition is called.
type partitionStream struct {
	shuffle.Stream
	keys   *hadoop.KeyCodec
	prefix []byte // of the current partition

	pendingKey    []byte // read from Stream, but not yet returned
	hasPendingKey bool
	isExhausted   bool
}

// startNextPartition reports whether there is one. The current one must have been read.
func (s *partitionStream) startNextPartition() bool {
	if s.readKey() {
		s.prefix = bytes.Clone(s.keys.GetPartitionPrefix(s.pendingKey))
	}
	return s.hasPendingKey
}

func (s *partitionStream) NextKey() (key []byte, ok bool) {
	if !s.readKey() || !bytes.HasPrefix(s.pendingKey, s.prefix) {
		return nil, false
	}
	s.hasPendingKey = false
	return s.pendingKey, true
}

func (s *partitionStream) readKey() bool {
	if !s.hasPendingKey && !s.isExhausted {
		s.pendingKey, s.hasPendingKey = s.Stream.NextKey()
		s.isExhausted = !s.hasPendingKey
	}
	return s.hasPendingKey
}
