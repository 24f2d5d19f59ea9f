package input

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/storage"
)

const (
	// MaxChunkRanges is the largest number of members in one chunk.
	MaxChunkRanges = 1000
)

var errLimitReached = errors.New("the source has reached its record limit")

// A chunkWriter is the state of one pass that decodes a [SequentialSource].
type chunkWriter struct {
	ctx      context.Context
	source   *SequentialSource
	consumer ChunkConsumer
	buffer   []byte
	crcTable *crc32.Table
	isStream bool // the current file is

	// The first record IDs of the current member and range, and the last of their file.
	memberID, rangeID, maxRecordID int64

	offset           int64 // in the text of the source
	remainingRecords int
	streamChunks     []DecodedChunk

	// The current chunk.
	chunk            DecodedChunk
	isOpen, isStored bool
	remainingSize    int64 // until it may end
	rangeCount       int
	crc              uint32

	// The current range.
	location  *Chunk   // nil between ranges
	file      *os.File // nil unless the chunk is stored
	rangeSize int64
	linesSize int64 // up to its last record boundary
}

func newChunkWriter(ctx context.Context, s *SequentialSource, consumer ChunkConsumer) *chunkWriter {
	w := &chunkWriter{
		ctx: ctx, source: s, consumer: consumer, remainingRecords: math.MaxInt,
		buffer: make([]byte, format.BlockSize), crcTable: crc32.MakeTable(crc32.Castagnoli),
	}
	if s.policy.RecordLimit > 0 {
		w.remainingRecords = s.policy.RecordLimit
	}
	return w
}

// writeMember is the [MemberFunc] that adds text to the current chunk and those after it.
func (w *chunkWriter) writeMember(name string, text io.Reader) error {
	counter := &codec.CountingReader{Source: text}
	defer func() { w.memberID = GetNextMemberID(w.memberID, counter.ByteCount) }()
	w.rangeID = w.memberID
	scanner, text, err := w.source.newScanner(counter)
	if err != nil {
		return wrapReadError(w.ctx, name, err)
	}
	var memberSize int64
	if err := w.beginRange(name, Chunk{}); err != nil {
		return err
	}
	var readErr error
	for readErr == nil && w.remainingRecords > 0 {
		var block []byte
		if block, readErr = readBlock(text, w.buffer, w.isStream); w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		for len(block) > 0 && w.remainingRecords > 0 {
			if w.location == nil {
				if err := w.beginRange(name, scanner.locateChunk()); err != nil {
					return err
				}
			}
			minSize := w.remainingSize
			if !w.source.policy.CanSplitMembers {
				minSize = math.MaxInt64
			}
			size, recordCount, isAtBoundary := scanner.scanRecords(block, minSize, w.remainingRecords)
			if err := w.writeText(block[:size]); err != nil {
				return newStoreError(name, err)
			}
			memberSize += int64(size)
			w.linesSize = w.rangeSize - scanner.getPendingSize()
			if lineSize := w.rangeSize - w.linesSize; lineSize > format.MaxLineSize && !w.source.policy.AllowsLongLines {
				return &Error{name, &format.LineTooLongError{Offset: memberSize - lineSize}} // before it fills the disk
			}
			block, w.remainingRecords = block[size:], w.remainingRecords-recordCount
			if isAtBoundary {
				w.location.EndsMidFile = true
				if err := w.endRange(name); err != nil {
					return err
				}
			}
		}
	}
	if w.remainingRecords > 0 && !isEndOfText(readErr) {
		return wrapError(name, readErr)
	}
	if w.location != nil {
		if readErr != io.EOF {
			w.rangeSize = w.linesSize // the last line is still being written
		} else if scanner.hasPendingRecord() {
			w.remainingRecords--
		}
		if err := w.endRange(name); err != nil {
			return err
		}
	}
	if w.remainingRecords == 0 {
		return errLimitReached
	}
	return nil
}

func (w *chunkWriter) beginChunk() (err error) {
	if w.isStored, err = w.consumer.BeginChunk(w.chunk.Index); err != nil {
		return err
	}
	if w.isStored {
		w.chunk.slot = w.source.acquireSlot()
	}
	w.isOpen, w.remainingSize, w.rangeCount, w.crc = true, w.source.getChunkSize(w.offset), 0, 0
	return nil
}

// beginRange starts a range of the member name, and a chunk if none is open.
func (w *chunkWriter) beginRange(name string, location Chunk) (err error) {
	if !w.isOpen {
		if err := w.beginChunk(); err != nil {
			return err
		}
	}
	w.location, w.rangeSize, w.linesSize = &location, 0, 0
	if !w.isStored {
		return nil
	}
	// Without O_TRUNC, the file keeps the pages of the slot's previous chunk.
	path := filepath.Join(w.source.getLocalDirectory(), fmt.Sprintf("chunk-%d-%d", w.chunk.slot, w.rangeCount))
	if err = os.Mkdir(w.source.getLocalDirectory(), 0o777); err == nil || errors.Is(err, fs.ErrExist) {
		w.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	}
	if err != nil {
		return newStoreError(name, err)
	}
	return nil
}

func (w *chunkWriter) writeText(text []byte) (err error) {
	w.rangeSize += int64(len(text))
	w.remainingSize -= int64(len(text))
	w.crc = crc32.Update(w.crc, w.crcTable, text)
	if w.isStored {
		_, err = w.file.Write(text)
	}
	return err
}

// endRange completes the current range, and its chunk if that is full.
func (w *chunkWriter) endRange(name string) error {
	if w.isStored {
		// Closing the file makes its content visible to NFS clients that open it later.
		f := File{Name: name, Path: w.file.Name(), IsResult: true} // whose encoding is not detected
		err := errors.Join(w.file.Truncate(w.rangeSize), w.file.Close())
		if w.file = nil; err == nil {
			err = f.inspectContent(w.ctx, storage.Local{})
		}
		if err != nil {
			return newStoreError(name, err)
		}
		f.IsResult, f.FirstRecordID, f.MaxRecordID = false, w.rangeID, w.maxRecordID
		w.chunk.Split = append(w.chunk.Split, FileRange{File: f, End: f.Size, Chunk: w.location})
	}
	w.crc = crc32.Update(w.crc, w.crcTable, fmt.Appendf(nil, "%q %d", name, w.rangeSize))
	w.chunk.Size += w.rangeSize
	w.offset += w.rangeSize
	w.rangeID += w.rangeSize
	w.location = nil
	if w.rangeCount++; w.remainingSize > 0 && w.rangeCount < MaxChunkRanges {
		return nil
	}
	return w.endChunk()
}

func (w *chunkWriter) endChunk() error {
	if w.source.scratch != nil {
		if err := uploadChunk(w.ctx, w.chunk, w.source.Directory); err != nil {
			return newStoreError(w.source.GetName(), err)
		}
	}
	chunk := w.chunk
	chunk.Digest = fmt.Sprintf("%d-%08x", chunk.Size, w.crc)
	w.chunk, w.isOpen = DecodedChunk{Index: chunk.Index + 1}, false
	if w.source.readsStream() {
		w.streamChunks = append(w.streamChunks, chunk)
	}
	return w.consumer.EndChunk(chunk)
}

// finishSource completes the last chunk, which is empty if the source has no member.
func (w *chunkWriter) finishSource() (err error) {
	if !w.isOpen && w.chunk.Index == 0 {
		err = w.beginChunk()
	}
	if w.isOpen {
		err = w.endChunk()
	}
	w.source.streamChunks = w.streamChunks
	return err
}

// discardChunk releases the chunk that a failed pass has left open, if any.
func (w *chunkWriter) discardChunk() {
	if w.file != nil {
		w.file.Close()
	}
	if w.isOpen && w.isStored {
		w.source.ReleaseChunk(w.chunk)
	}
}
