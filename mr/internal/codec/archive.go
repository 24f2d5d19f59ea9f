package codec

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
)

// A MemberFilter reports whether the member at memberPath in the archive named
// archiveName is read.
type MemberFilter func(archiveName, memberPath string) bool

const (
	tarBlockSize     = 512
	zipMethodBzip2   = 12
	zipFlagEncrypted = 1
)

var (
	errZipDirectory   = fmt.Errorf("it has no valid central directory, so it is corrupt or %w", ErrTruncated)
	errOfficeDocument = errors.New("it is an Office document, such as .xlsx: export it as CSV or text, or convert it with -decoder")
)

// walkMember decodes one regular file of an archive in format, unless w.Filter excludes it.
func (w Walker) walkMember(ctx context.Context, archiveName, memberPath string, format Format, archiveCount int, open func() (io.Reader, error)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	memberPath = path.Clean("/" + memberPath)[1:]
	if !w.Filter(archiveName, memberPath) {
		return nil
	}
	name := archiveName + "/" + memberPath
	content, err := open()
	if err != nil {
		return w.WrapError(name, wrapDecodeError(format, err))
	}
	return w.walkLayer(ctx, name, layerReader{content, format}, 0, archiveCount)
}

func (w Walker) walkTar(ctx context.Context, name string, source *bufio.Reader, archiveCount int) error {
	counter := &CountingReader{Source: source}
	archive := tar.NewReader(counter)
	for {
		_, err := io.Copy(io.Discard, archive) // an excluded member
		var header *tar.Header
		if counter.ByteCount = 0; err == nil {
			header, err = archive.Next()
		}
		if err == io.EOF && counter.ByteCount < tarBlockSize { // package tar does not require the end marker
			err = ErrTruncated
		} else if err == io.EOF {
			if err = skipPadding(source); err == io.EOF {
				return nil
			}
		}
		if err != nil && err != tar.ErrInsecurePath { // no member is extracted
			return w.WrapError(name, wrapDecodeError(Tar, err))
		}
		if header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse || header.Typeflag == tar.TypeCont {
			if err := w.walkMember(ctx, name, header.Name, Tar, archiveCount, func() (io.Reader, error) { return archive, nil }); err != nil {
				return err
			}
		}
	}
}

// A CountingReader counts the bytes that are read from Source.
type CountingReader struct {
	Source    io.Reader
	ByteCount int64
}

func (c *CountingReader) Read(buffer []byte) (int, error) {
	byteCount, err := c.Source.Read(buffer)
	c.ByteCount += int64(byteCount)
	return byteCount, err
}

func (w Walker) walkZip(ctx context.Context, name string, source *io.SectionReader, archiveCount int) error {
	archive, err := zip.NewReader(source, source.Size())
	if err == zip.ErrFormat || err == io.EOF {
		err = errZipDirectory
	}
	if err != nil && err != zip.ErrInsecurePath {
		return w.WrapError(name, wrapDecodeError(Zip, err))
	}
	archive.RegisterDecompressor(zipMethodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	for _, member := range archive.File {
		if member.Name == "[Content_Types].xml" {
			return w.WrapError(name, errOfficeDocument)
		}
	}
	for _, member := range archive.File {
		if !member.Mode().IsRegular() {
			continue
		}
		var content io.ReadCloser
		err := w.walkMember(ctx, name, member.Name, Zip, archiveCount, func() (_ io.Reader, err error) {
			if member.Flags&zipFlagEncrypted != 0 {
				return nil, errors.New("the member is encrypted: extract the archive first")
			}
			if content, err = member.Open(); err == zip.ErrAlgorithm {
				err = fmt.Errorf("%w %d: extract the archive first", err, member.Method)
			} else if err == io.EOF {
				err = ErrTruncated
			}
			return content, err
		})
		if err != nil {
			return err
		}
		if content != nil {
			content.Close() // lets package zip reuse the decompressor
		}
	}
	return nil
}

// walkZipStream copies source to a file, since a zip archive lists its members at its end.
func (w Walker) walkZipStream(ctx context.Context, name string, source io.Reader, archiveCount int) error {
	file, content, err := CopyToTemporaryFile(w.ScratchDirectory, source)
	if err != nil {
		return w.WrapError(name, err)
	}
	defer file.Close()
	return w.walkZip(ctx, name, content, archiveCount)
}

// CopyToTemporaryFile copies source to an unlinked file in directory, which it creates if
// necessary. content is valid until file is closed.
func CopyToTemporaryFile(directory string, source io.Reader) (file *os.File, content *io.SectionReader, err error) {
	if directory != "" {
		if err := os.MkdirAll(directory, 0o777); err != nil {
			return nil, nil, err
		}
	}
	if file, err = os.CreateTemp(directory, "input-copy-"); err != nil {
		return nil, nil, err
	}
	var size int64
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, source)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, io.NewSectionReader(file, 0, size), nil
}
