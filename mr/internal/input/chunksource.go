package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/tempdir"
)

// A SequentialSource is input that can be read only from its start: an encoded file, a stream,
// or the first records of a job. It divides its decoded text into chunks, which depend only
// on that text and the [SourcePolicy], and stores them in files that workers read.
//
// If the source can be read again, the files of a released chunk are overwritten by a later
// one, since that costs far less than new pages do. The chunks of a stream stay until Close.
type SequentialSource struct {
	SplitsBefore int    // the number of [Plan.Splits] that precede it in input order
	Directory    string // for its files; must be set before a chunk is stored; may be a URL

	files        []File
	policy       SourcePolicy
	expectedSize int64 // about the minimum size of the text, or 0
	reader       Reader
	streamChunks []DecodedChunk // set when a stream has been read
	isAtLimit    bool           // a pass has ended at the policy's RecordLimit

	// If Directory is a URL, chunks are written to scratch and then uploaded.
	scratch *tempdir.Directory

	mu        sync.Mutex
	slotCount int
	freeSlots []int
}

// A DecodedChunk is the input of one task.
type DecodedChunk struct {
	Index  int    // within its source
	Size   int64  // of its text
	Digest string // of its text and the names of its members
	Split  Split  // a range for each member; empty unless the chunk is stored
	slot   int    // identifies its files
}

// A ChunkConsumer directs one pass over a source. An error from a method ends the pass.
type ChunkConsumer interface {
	// BeginChunk returns whether the chunk must be stored. It may block to pause the decoder.
	BeginChunk(index int) (mustStore bool, err error)
	// EndChunk is called when the chunk is complete.
	EndChunk(chunk DecodedChunk) error
}

// GetName returns the name of the source's first file.
func (s *SequentialSource) GetName() string { return s.files[0].Name }

func (s *SequentialSource) readsStream() bool {
	return slices.ContainsFunc(s.files, func(f File) bool { return f.IsSpooled })
}

// ReadChunks makes one pass over the source, which has at least one chunk. After a transient
// error it starts again at index 0. The first pass over a stream must store every chunk.
// The file named "-" is read from stdin. Only one pass may run at a time.
func (s *SequentialSource) ReadChunks(ctx context.Context, stdin io.Reader, consumer ChunkConsumer) error {
	switch {
	case !s.readsStream():
		return retryAccess(ctx, func() error { return s.decodeChunks(ctx, stdin, consumer) })
	case s.streamChunks != nil:
	case s.policy.IsRaw:
		files := slices.Clone(s.files)
		if err := SpoolFiles(ctx, files, stdin, s.Directory); err != nil {
			return err
		}
		s.streamChunks = []DecodedChunk{{Size: files[0].Size, Split: Split{newWholeRange(files[0])}}}
	default:
		return s.decodeChunks(ctx, stdin, consumer)
	}
	for _, chunk := range s.streamChunks {
		if _, err := consumer.BeginChunk(chunk.Index); err != nil {
			return err
		}
		if err := consumer.EndChunk(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (s *SequentialSource) decodeChunks(ctx context.Context, stdin io.Reader, consumer ChunkConsumer) error {
	if fspath.IsURL(s.Directory) && s.scratch == nil {
		var err error
		if s.scratch, err = tempdir.CreateScratch(); err != nil {
			return newStoreError(s.GetName(), err)
		}
	}
	if s.reader.ScratchDirectory = s.getLocalDirectory(); s.Directory != "" {
		if err := os.MkdirAll(s.getLocalDirectory(), 0o777); err != nil {
			return newStoreError(s.GetName(), err)
		}
	}
	w := newChunkWriter(ctx, s, consumer)
	defer w.discardChunk()
	for _, f := range s.files {
		w.isStream, s.reader.Selection = f.IsSpooled, f.Selection
		w.memberID, w.maxRecordID = f.FirstRecordID, f.MaxRecordID
		var err error
		if f.IsSpooled {
			err = s.readStream(ctx, f, stdin, w.writeMember)
		} else {
			err = s.reader.ForEachMember(ctx, f, w.writeMember)
		}
		if s.isAtLimit = errors.Is(err, errLimitReached); s.isAtLimit {
			if !f.IsSpooled { // an error of the callback skips the check after reading
				if err := CheckFiles(f); err != nil {
					return err
				}
			}
			break
		}
		if err != nil {
			return err
		}
	}
	return w.finishSource()
}

// readStream calls consume for each member of the stream f. A read of a pipe cannot be
// interrupted, so that is done by a goroutine, which may outlive the call by one read.
func (s *SequentialSource) readStream(ctx context.Context, f File, stdin io.Reader, consume MemberFunc) error {
	pipeReader, pipeWriter := io.Pipe()
	defer pipeReader.Close()
	defer context.AfterFunc(ctx, func() { pipeWriter.CloseWithError(context.Cause(ctx)) })()
	go func() { pipeWriter.CloseWithError(copySource(pipeWriter, f, stdin)) }()
	return s.reader.ForEachStreamMember(ctx, f.Name, pipeReader, s.getLocalDirectory(), func(name string, text io.Reader) error {
		err := consume(name, text)
		if err != nil {
			pipeReader.Close() // a decoder that waits for more input must end
		}
		return err
	})
}

func (s *SequentialSource) acquireSlot() (slot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.freeSlots) - 1; last >= 0 {
		slot, s.freeSlots = s.freeSlots[last], s.freeSlots[:last]
		return slot
	}
	s.slotCount++
	return s.slotCount - 1
}

// ReleaseChunk allows the files of a stored chunk to be overwritten. No attempt that can
// still commit may be reading them.
func (s *SequentialSource) ReleaseChunk(chunk DecodedChunk) {
	if !s.readsStream() {
		removeUploads(chunk)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.freeSlots = append(s.freeSlots, chunk.slot)
	}
}

// Close removes the files of all chunks. No pass may be running.
// Objects are left to the removal of the work directory.
func (s *SequentialSource) Close() error {
	switch {
	case s.scratch != nil:
		return s.scratch.Remove()
	case fspath.IsURL(s.Directory):
		return nil
	}
	return os.RemoveAll(s.Directory)
}

func (s *SequentialSource) getLocalDirectory() string {
	if s.scratch != nil {
		return s.scratch.Path
	}
	return s.Directory
}

func newStoreError(name string, err error) error {
	return fmt.Errorf("storing the decoded text of input %s: %w", name, err)
}

// readBlock reads from text until buffer is full or, with isStream, until it has any bytes.
func readBlock(text io.Reader, buffer []byte, isStream bool) (block []byte, err error) {
	size := 0
	for size < len(buffer) && err == nil && !(isStream && size > 0) {
		var byteCount int
		byteCount, err = text.Read(buffer[size:])
		size += byteCount
	}
	return buffer[:size], err
}

func isEndOfText(err error) bool { return err == io.EOF || errors.Is(err, format.ErrIncompleteLine) }
