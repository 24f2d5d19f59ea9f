package input

import (
	"context"
	"io"
)

// A prefixWriter calls isSufficient whenever the bytes written have doubled, and returns
// errLimitReached once that is true.
type prefixWriter struct {
	io.Writer
	isSufficient      func() bool
	size, checkedSize int64
}

func (w *prefixWriter) Write(data []byte) (int, error) {
	byteCount, err := w.Writer.Write(data)
	if w.size += int64(byteCount); err == nil && w.size >= 2*w.checkedSize {
		if w.checkedSize = w.size; w.isSufficient() {
			err = errLimitReached
		}
	}
	return byteCount, err
}

// ExceedsLimit reports whether p has a RecordLimit, and f has more records than that. If so,
// it does not matter that f is truncated. decoder is as for [PlanInputs].
func (p SourcePolicy) ExceedsLimit(ctx context.Context, f File, decoder string) bool {
	if p.RecordLimit == 0 {
		return false
	}
	p.RecordLimit++ // the last record may be truncated
	source := PlanInputs([]File{f}, SplitPolicy{}, p, decoder).Sources[0]
	return source.ReadChunks(ctx, nil, chunkDiscarder{}) == nil && source.isAtLimit
}

// A chunkDiscarder is the [ChunkConsumer] that stores no chunk.
type chunkDiscarder struct{}

func (chunkDiscarder) BeginChunk(int) (bool, error) { return false, nil }
func (chunkDiscarder) EndChunk(DecodedChunk) error  { return nil }
