package input

import (
	"bytes"
	"context"
	"errors"
	"io"

	"mapreduce/mr/internal/storage"
)

// An encoded file can be read only from its start, so its sample is taken from a prefix
// of prefixFactor times the size of the sample, up to maxPrefixSize.
const (
	prefixFactor  = 64
	maxPrefixSize = 8 << 20
)

var errPrefixComplete = errors.New("the prefix has the required size")

// SampleBlocks calls consume with about blockCount blocks, evenly spaced in fileRange, of about
// blockSize bytes each but at least one line. They are like those of [Reader.ReadBlocks], the
// same on every call, and contain no line twice. If fileRange has at most
// blockCount*blockSize bytes of text, they contain all of it.
func (r *Reader) SampleBlocks(fileRange FileRange, blockCount, blockSize int, consume func(block []byte) error) error {
	return r.SampleMembers(context.Background(), fileRange, blockCount, blockSize, func(_ string, readBlocks BlockIterator) error { return readBlocks(consume) })
}

// A BlockIterator calls consume with blocks of whole lines, until that fails.
type BlockIterator = func(consume func(block []byte) error) error

// SampleMembers is [Reader.SampleBlocks] with one call of consume for each sampled member.
func (r *Reader) SampleMembers(ctx context.Context, fileRange FileRange, blockCount, blockSize int, consume func(name string, readBlocks BlockIterator) error) error {
	blockCount, blockSize = max(blockCount, 1), max(blockSize, 1)
	f := &fileRange.File
	if !r.IsSequential(fileRange) {
		return consume(f.Name, func(consume func([]byte) error) error {
			_, err := r.readSnapshot(f, func(source *storage.SnapshotReader) error {
				return r.sampleText(source, fileRange, blockCount, blockSize, consume)
			})
			return err
		})
	}
	type memberPrefix struct {
		name          string
		firstRecordID int64
		text          []byte
	}
	var prefixes []*memberPrefix
	totalSize, sizeLimit := 0, max(blockCount*blockSize, min(prefixFactor*blockCount*blockSize, maxPrefixSize))
	err := r.ReadMembers(ctx, fileRange, func(m *Member) error {
		prefix := &memberPrefix{name: m.Name, firstRecordID: m.firstRecordID}
		prefixes = append(prefixes, prefix)
		return m.ReadBlocks(func(block []byte, _ int64) error {
			prefix.text = append(prefix.text, block...)
			if totalSize += len(block); totalSize >= sizeLimit {
				return errPrefixComplete
			}
			return nil
		})
	})
	if err == errPrefixComplete { // an error of the callback skips the check after reading
		_, err = f.getSnapshot(storage.Local{Disk: r.Disk}).Check()
		err = wrapError(f.Name, err)
	}
	for i := 0; i < len(prefixes) && err == nil; i++ {
		name, text := prefixes[i].name, prefixes[i].text
		share := max(divideUp(int64(blockCount*len(text)), int64(max(totalSize, 1))), 1)
		err = consume(name, func(consume func([]byte) error) error {
			return r.sampleText(bytes.NewReader(text), newWholeRange(File{Name: name, Size: int64(len(text)), FirstRecordID: prefixes[i].firstRecordID}), int(share), blockSize, consume)
		})
	}
	return err
}

// sampleText divides fileRange into blockCount ranges, and reads a block from the start of each.
func (r *Reader) sampleText(source io.ReaderAt, fileRange FileRange, blockCount, blockSize int, consume func(block []byte) error) error {
	stride := divideUp(fileRange.End-fileRange.Start, int64(blockCount))
	for _, subrange := range fileRange.divide(stride, stride) {
		lines, err := r.openLines(source, subrange, io.Discard)
		if err != nil {
			return err
		}
		lines.End = min(lines.Offset+int64(blockSize), lines.End)
		blocks := newBlockReader(context.Background(), fileRange.File.Name, lines, lines.Offset)
		blocks.IsWordRune = r.IsWordRune
		err = blocks.ForEachBlock(r.buffer, func(block []byte, offset int64) error {
			r.sampledBlockID = fileRange.File.getBaseID() + offset
			return consume(block)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
