package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/storage"
)

// A Reader reads file ranges, one at a time, into a buffer that it reuses. The zero
// Reader is ready for use.
//
// Every method checks before and after reading that the file is unchanged. It returns
// permanent errors as [*Error], failed system calls as [*storage.AccessError], and errors
// of a callback unchanged. If the version of the file changes during [Reader.ReadBlocks],
// [Reader.ReadAll] or [Reader.HashRange], the range is reread and its checksum compared.
// A file that has grown is read to the end of the line at its planned length;
// if that line has no LF yet, it is omitted.
type Reader struct {
	// Tracker, if not nil, counts the bytes of each read from a file.
	Tracker *progress.Tracker
	// Disk opens the files.
	Disk disk.Disk
	// Decoder, if set, is the shell command that replaces the built-in decoding.
	Decoder string
	// Selection selects the members of a stream. A [File] has its own.
	Selection Selection
	// ScratchDirectory holds temporary copies of decoded data; "" is the system's.
	ScratchDirectory string
	// IsWordRune, if set, allows lines of any length; see [format.BlockReader.IsWordRune].
	IsWordRune func(rune) bool

	// RowDetector is set if records are rows, and not lines.
	RowDetector *rows.Detector
	// KeepsQuotedCR is set by a caller that finds the rows in a member's text itself. In a file
	// whose lines end in CR alone, a CR within quotes is then data.
	KeepsQuotedCR bool

	buffer       []byte
	prefetcher   *storage.Prefetcher // see Prefetch
	hasher       storage.RangeHasher
	lastChecksum storage.RangeChecksum

	sampledBlockID int64
}

// GetLastChecksum describes the range of the latest successful call of [Reader.ReadBlocks],
// [Reader.ReadAll] or [Reader.HashRange]. [VerifyRanges] detects later changes to that range.
func (r *Reader) GetLastChecksum() storage.RangeChecksum { return r.lastChecksum }

// ReadBlocks calls consume with the lines that start in fileRange, about 256 KiB at a time:
// decoded, without a byte-order mark, and each ending in LF. A CR before an LF is kept. consume may
// modify block until it returns. offset counts from the start of the file, or of the
// decoded text of the member if the range is sequential.
func (r *Reader) ReadBlocks(fileRange FileRange, consume func(block []byte, offset int64) error) error {
	return r.ReadMembers(context.Background(), fileRange, func(m *Member) error { return m.ReadBlocks(consume) })
}

// ReadStreamBlocks is [Reader.ReadBlocks] for a live stream: it calls consume with the complete
// lines after each read of source, and with the name of their member.
func (r *Reader) ReadStreamBlocks(ctx context.Context, name string, source io.Reader, consume func(name string, block []byte, offset int64) error) error {
	return r.ForEachStreamMember(ctx, name, source, r.ScratchDirectory, func(name string, text io.Reader) error {
		return r.ReadMemberStream(ctx, name, text, func(block []byte, offset int64) error { return consume(name, block, offset) })
	})
}

// ReadMemberStream is [Reader.ReadStreamBlocks] for the text of one member.
func (r *Reader) ReadMemberStream(ctx context.Context, name string, text io.Reader, consume func(block []byte, offset int64) error) error {
	if r.buffer == nil {
		r.buffer = format.NewBuffer()
	}
	lines := newBlockReader(ctx, name, text, 0)
	lines.IsStreaming, lines.RejectCRLineEnds, lines.IsWordRune = true, true, r.IsWordRune
	return lines.ForEachBlock(r.buffer, consume)
}

func newBlockReader(ctx context.Context, name string, text io.Reader, offset int64) format.BlockReader {
	return format.BlockReader{Source: text, Offset: offset, WrapError: func(err error) error { return wrapReadError(ctx, name, err) }}
}

// ReadAll returns the concatenated results of [Member.ReadAll] for the members of f.
func (r *Reader) ReadAll(f File) (all string, _ error) {
	var texts []string
	err := r.ReadMembers(context.Background(), newWholeRange(f), func(m *Member) error {
		text, err := m.ReadAll()
		texts = append(texts, text)
		return err
	})
	if err != nil {
		return "", err
	}
	return strings.Join(texts, ""), nil
}

// HashRange writes to hash everything that determines the text of fileRange, which excludes
// the file's name and version. Several ranges may share a hash: each ends with its length.
//
// A log that grows between two calls can complete its last line. So before a result is
// stored under the hash of a file whose version has changed, it must be hashed again.
func (r *Reader) HashRange(fileRange FileRange, hash io.Writer) error {
	f := &fileRange.File
	if f.Selection != (Selection{}) || f.IsResult && f.IsEncoded {
		fmt.Fprintf(hash, "%q %t %t\n", f.Selection.Include, f.Selection.Hidden, f.IsResult)
	}
	if chunk := fileRange.Chunk; chunk != nil {
		fmt.Fprintf(hash, "%t %q\n", chunk.StartsMidFile, chunk.Head)
	}
	if r.RowDetector != nil && !r.IsSequential(fileRange) {
		return r.hashRowRange(fileRange, hash)
	}
	hashBytes := func(raw io.Reader, offset int64) error {
		size, err := io.CopyBuffer(hash, raw, r.buffer)
		isIncomplete := err == format.ErrIncompleteLine
		if err != nil && !isIncomplete {
			return wrapError(f.Name, err)
		}
		_, err = fmt.Fprintf(hash, "\n%t %t %d %d", f.IsEncoded, isIncomplete, offset, size)
		return err
	}
	if !r.IsSequential(fileRange) {
		return r.readLines(fileRange, hashBytes)
	}
	return r.readWhole(context.Background(), f, func(whole *storage.WholeReader) error { return hashBytes(io.NewSectionReader(whole, 0, f.Size), 0) })
}

// readLines calls consume with the lines of fileRange, which is not sequential, and their offset.
func (r *Reader) readLines(fileRange FileRange, consume func(text io.Reader, offset int64) error) error {
	if fileRange.Chunk != nil {
		fileRange.File.HasBOM = false // these bytes are already decoded
	}
	f := &fileRange.File
	return r.readAndRecord(f, func(source *storage.SnapshotReader) error {
		r.hasher.Reset(storage.SelectAlgorithm(f.IsResult), max(fileRange.Start-1, f.getTextStart()))
		lines, err := r.openLines(source, fileRange, &r.hasher)
		if err != nil {
			return err
		}
		r.hasher.MarkLinesStart()
		return consume(io.TeeReader(lines, &r.hasher), lines.Offset)
	})
}

// readWhole calls consume with the stored bytes of f, of which it may read any.
func (r *Reader) readWhole(ctx context.Context, f *File, consume func(whole *storage.WholeReader) error) error {
	return r.readAndRecord(f, func(source *storage.SnapshotReader) (err error) {
		r.hasher.Reset(storage.SelectAlgorithm(f.IsResult), 0)
		whole := source.NewWholeReader(&r.hasher)
		defer func() {
			if readErr := whole.Close(); readErr != nil { // consume may have ignored or replaced it
				err = wrapError(f.Name, readErr)
			}
		}()
		if err := consume(whole); err != nil {
			return err
		}
		return wrapReadError(ctx, f.Name, whole.CompleteChecksum(r.buffer, ctx.Err))
	})
}

// readAndRecord is readSnapshot, and records the checksum.
func (r *Reader) readAndRecord(f *File, read func(source *storage.SnapshotReader) error) error {
	checksum, err := r.readSnapshot(f, read)
	if err == nil {
		err = f.verifyListedCRC([]storage.RangeChecksum{checksum})
	}
	if err == nil {
		r.lastChecksum = checksum
	}
	return err
}

// openLines returns a reader of the lines that start in fileRange, a range of plain text
// in source. It writes the bytes that it searches for the first line to hasher.
func (r *Reader) openLines(source io.ReaderAt, fileRange FileRange, hasher io.Writer) (_ *format.RangeReader, err error) {
	f := &fileRange.File
	lines := &format.RangeReader{Source: source, Offset: f.getTextStart(), End: fileRange.End, PlannedSize: f.Size, HasMultilineRecords: r.RowDetector != nil}
	if fileRange.Start > lines.Offset {
		lines.Offset, err = format.FindFirstLine(source, fileRange.Start, fileRange.End, r.buffer, hasher)
	}
	return lines, wrapError(f.Name, err)
}

// readSnapshot calls read with the open file, between two checks that it is the planned
// version. It returns the checksum of the bytes that read has written to r.hasher.
func (r *Reader) readSnapshot(f *File, read func(source *storage.SnapshotReader) error) (checksum storage.RangeChecksum, _ error) {
	if r.buffer == nil {
		r.buffer = format.NewBuffer()
	}
	source, err := r.getSnapshot(f).Open(r.Tracker)
	if err != nil {
		return checksum, wrapError(f.Name, err)
	}
	defer source.Close()
	r.hasher.Reset(storage.CRC32C, 0)
	readErr := read(source)
	if _, isInputError := errors.AsType[*Error](readErr); readErr != nil && !isInputError {
		return checksum, readErr
	}
	checksum = r.hasher.GetChecksum(f.IsResult)
	// A change takes precedence over readErr, of which it would be the cause.
	if checksum.Version, err = source.Revalidate(checksum); err != nil {
		return checksum, wrapError(f.Name, err)
	}
	return checksum, readErr
}
