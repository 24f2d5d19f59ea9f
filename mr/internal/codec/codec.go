// Package codec converts stored bytes into text. It detects a [Format] by its signature,
// decodes compression and UTF-16, lists the members of archives, and rejects other known
// binary formats. Formats that Go's library lacks are decoded by their own programs.
package codec

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"

	"mapreduce/mr/internal/command"
)

// BOM is the byte-order mark in UTF-8.
const BOM = "\xef\xbb\xbf"

// maxLayers bounds the nested encodings of one file, and separately the nested archives,
// since a gzip or zip file can be made to contain itself.
const maxLayers = 4

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 32<<10) }}

// A Walker decodes a file, and the members of an archive.
type Walker struct {
	Filter           MemberFilter
	ScratchDirectory string // for a copy of a zip archive that is not a file; "" for the system's

	// Consume is called with the text of each file, decoded and without a byte-order mark.
	// What it leaves unread is decoded and discarded. Its errors are returned unchanged.
	Consume func(name string, text io.Reader) error
	// WrapError is applied to all other errors, with the name of the file or member.
	WrapError func(name string, err error) error
}

// Walk decodes source. It waits only for the bytes that determine the format, so source
// may be a live stream. A zip archive is read in place if source is an [*io.SectionReader].
func (w Walker) Walk(ctx context.Context, name string, source io.Reader) error {
	return w.walkLayer(ctx, name, source, 0, 0)
}

// walkLayer decodes source, which is within layerCount encodings of a file that is within
// archiveCount archives.
func (w Walker) walkLayer(ctx context.Context, name string, source io.Reader, layerCount, archiveCount int) (err error) {
	if layerCount == maxLayers || archiveCount == maxLayers {
		return w.WrapError(name, ErrTooManyLayers)
	}
	buffered := readers.Get().(*bufio.Reader)
	buffered.Reset(&terminalReader{source: source})
	defer func() {
		if err == nil { // otherwise a goroutine of a decoder may still be reading
			buffered.Reset(nil)
			readers.Put(buffered)
		}
	}()
	storedName := name
	if layerCount > 0 {
		storedName = "" // its extension describes the outermost layer
	}
	format, err := peekFormat(buffered, storedName)
	if err == nil {
		err = format.CheckSupported()
	}
	if err != nil {
		return w.WrapError(name, err)
	}
	switch format {
	case PlainWithBOM:
		buffered.Discard(len(BOM)) // cannot fail after the peek
		fallthrough
	case Plain:
		return w.consumeText(name, buffered)
	case Tar:
		return w.walkTar(ctx, name, buffered, archiveCount+1)
	case Zip:
		if section, isFile := source.(*io.SectionReader); isFile {
			return w.walkZip(ctx, name, section, archiveCount+1)
		}
		return w.walkZipStream(ctx, name, buffered, archiveCount+1)
	}
	return w.decodeLayer(ctx, name, format, buffered, func(decoded io.Reader) error {
		return w.walkLayer(ctx, name, decoded, layerCount+1, archiveCount)
	})
}

// WalkExactly is [Walker.Walk] for source in a known compression format, whose content is
// text whatever its signature. A byte-order mark is kept unless stripsBOM is set.
func (w Walker) WalkExactly(ctx context.Context, name string, source io.Reader, format Format, stripsBOM bool) error {
	return w.decodeLayer(ctx, name, format, bufio.NewReaderSize(source, 32<<10), func(text io.Reader) error {
		if stripsBOM {
			text = SkipBOM(text)
		}
		return w.consumeText(name, text)
	})
}

// decodeLayer calls consume with source, decoded from format.
func (w Walker) decodeLayer(ctx context.Context, name string, format Format, source *bufio.Reader, consume func(io.Reader) error) error {
	decoder, err := newDecoder(ctx, format, source)
	if err != nil {
		return w.WrapError(name, wrapDecodeError(format, err))
	}
	if process, isProcess := decoder.(*command.Output); isProcess {
		defer process.Close()
	}
	return consume(layerReader{decoder, format})
}

// consumeText reads text to its end, where the checksums of all layers are verified.
func (w Walker) consumeText(name string, text io.Reader) error {
	if err := w.Consume(name, text); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, text); err != nil {
		return w.WrapError(name, err)
	}
	return nil
}

// SkipBOM returns text without a leading [BOM]. It waits for no more bytes than match one.
func SkipBOM(text io.Reader) io.Reader {
	buffered := bufio.NewReader(&terminalReader{source: text})
	for size := 1; size <= len(BOM); size++ {
		if head, _ := buffered.Peek(size); !bytes.Equal(head, []byte(BOM[:size])) { // the next read repeats an error
			return buffered
		}
	}
	buffered.Discard(len(BOM))
	return buffered
}

// peekFormat returns the format of source, and consumes none of it.
func peekFormat(source *bufio.Reader, name string) (Format, error) {
	for size := 1; ; size = max(size+1, source.Buffered()) {
		head, err := source.Peek(size)
		format, isFinal := findFormat(name, head)
		if isFinal || err == io.EOF {
			return format, nil
		}
		if err != nil {
			return Plain, err
		}
	}
}

// A terminalReader repeats the first error of source. A terminal returns io.EOF only once.
type terminalReader struct {
	source io.Reader
	err    error
}

func (t *terminalReader) Read(buffer []byte) (byteCount int, _ error) {
	if t.err == nil {
		byteCount, t.err = t.source.Read(buffer)
	}
	return byteCount, t.err
}

// A layerReader returns the errors of decoder as [*DecodeError].
type layerReader struct {
	decoder io.Reader
	format  Format
}

func (l layerReader) Read(buffer []byte) (int, error) {
	byteCount, err := l.decoder.Read(buffer)
	return byteCount, wrapDecodeError(l.format, err)
}
