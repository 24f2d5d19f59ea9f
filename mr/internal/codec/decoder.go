package codec

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"context"
	"io"
)

// newDecoder returns the decoder of a format that is neither plain, an archive nor rejected.
func newDecoder(ctx context.Context, format Format, source *bufio.Reader) (io.Reader, error) {
	switch format {
	case UTF16LE:
		return &utf16Reader{source: source}, nil
	case UTF16BE:
		return &utf16Reader{source: source, lowByteIndex: 1}, nil
	case Gzip:
		decoder := new(gzip.Reader)
		return &multistreamReader{source: source, magic: "\x1f\x8b", openStream: func() (io.Reader, error) {
			err := decoder.Reset(source)
			decoder.Multistream(false)
			return decoder, err
		}}, nil
	case Zlib:
		return &multistreamReader{source: source, magic: "x", openStream: func() (io.Reader, error) { return zlib.NewReader(source) }}, nil
	case Bzip2:
		padded := &paddedReader{Reader: source}
		return &terminalReader{source: &bzip2Reader{bzip2.NewReader(padded), padded}}, nil
	}
	return startProgram(ctx, format, source)
}

// A multistreamReader decodes concatenated streams, which NUL padding may follow.
type multistreamReader struct {
	source     *bufio.Reader
	magic      string                    // starts each stream after the first
	openStream func() (io.Reader, error) // reads no byte after the stream
	stream     io.Reader
	err        error // io.EOF at the end of stream
}

func (m *multistreamReader) Read(buffer []byte) (byteCount int, _ error) {
	if m.err == io.EOF {
		next, err := m.source.Peek(len(m.magic))
		if len(next) == 0 {
			return 0, err
		}
		if !matchPrefix(next, m.magic) {
			return 0, skipPadding(m.source)
		}
		m.stream = nil
	}
	if m.stream == nil {
		if m.stream, m.err = m.openStream(); m.err == io.EOF {
			m.err = io.ErrUnexpectedEOF
		}
	}
	if m.err == nil {
		if byteCount, m.err = m.stream.Read(buffer); m.err == io.EOF {
			return byteCount, nil
		}
	}
	return byteCount, m.err
}

// skipPadding returns io.EOF if the rest of source is NUL bytes, and otherwise
// [ErrTrailingData] or the error of source.
func skipPadding(source *bufio.Reader) error {
	for {
		c, err := source.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 {
			source.UnreadByte() // so that another call has the same result
			return ErrTrailingData
		}
	}
}

// errBzip2Continuation is how package bzip2 reports that the two bytes after a complete
// stream do not start another.
const errBzip2Continuation = bzip2.StructuralError("bad magic value in continuation file")

// A bzip2Reader accepts NUL padding after the last stream.
type bzip2Reader struct {
	decoder io.Reader
	source  *paddedReader
}

func (b *bzip2Reader) Read(buffer []byte) (int, error) {
	byteCount, err := b.decoder.Read(buffer)
	switch {
	case err == errBzip2Continuation && b.source.lastBytes == 0:
		err = skipPadding(b.source.Reader)
	case err == errBzip2Continuation:
		err = ErrTrailingData
	case err != nil && b.source.paddingCount > 0:
		err = ErrTruncated
	}
	return byteCount, err
}

// A paddedReader appends two NUL bytes, so that complete bzip2 data always ends in
// errBzip2Continuation, however many bytes follow it.
type paddedReader struct {
	*bufio.Reader
	lastBytes    uint16
	paddingCount int
}

func (p *paddedReader) ReadByte() (byte, error) {
	c, err := p.Reader.ReadByte()
	if err == io.EOF && p.paddingCount < 2 {
		p.paddingCount, err = p.paddingCount+1, nil
	}
	p.lastBytes = p.lastBytes<<8 | uint16(c)
	return c, err
}
