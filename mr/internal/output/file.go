package output

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"mapreduce/mr/internal/subprocess"
)

// WriteFile writes a result file to w: header, and then what writeRows writes. It returns
// the number of stored bytes that precede the rows, which is all of them if there is no row.
//
// The header and the rows are separate gzip members or zstd frames. So a file followed by
// the stored rows of others is a valid file with one header, without recompression.
func WriteFile(ctx context.Context, w io.Writer, compression string, header []byte, writeRows func(io.Writer) error) (headerSize int, err error) {
	return writeFile(ctx, w, compression, func() []byte { return header }, writeRows)
}

// writeFile is [WriteFile] for a header that is known only once writeRows has a row, or has returned.
func writeFile(ctx context.Context, w io.Writer, compression string, getHeader func() []byte, writeRows func(io.Writer) error) (headerSize int, err error) {
	writeHeader := func() (int, error) {
		header := getHeader()
		if len(header) == 0 && compression == "" {
			return 0, nil
		}
		var stored bytes.Buffer
		member := &memberWriter{ctx: ctx, destination: &stored, compression: compression}
		_, err := member.Write(header)
		if err := cmp.Or(member.Close(), err); err != nil {
			return 0, err
		}
		return w.Write(stored.Bytes())
	}
	rows := &memberWriter{ctx: ctx, destination: w, compression: compression}
	defer rows.Close() // after a panic
	hasRows := false
	err = writeRows(WriterFunc(func(p []byte) (_ int, err error) {
		if !hasRows && len(getHeader()) > 0 {
			if headerSize, err = writeHeader(); err != nil {
				return 0, err
			}
		}
		hasRows = true
		return rows.Write(p)
	}))
	if err := cmp.Or(err, rows.Close()); err != nil {
		return 0, err
	}
	if !hasRows {
		return writeHeader() // even an empty one, since zero bytes are not a valid compressed file
	}
	return headerSize, nil
}

// A memberWriter writes one compressed member, which starts with the first Write.
type memberWriter struct {
	ctx         context.Context
	destination io.Writer
	compression string

	compressor io.WriteCloser // nil unless a member is open
}

func (m *memberWriter) Write(p []byte) (_ int, err error) {
	if m.compression == "" {
		return m.destination.Write(p)
	}
	if m.compressor == nil {
		if m.compression == Gzip {
			compressor := gzipWriters.Get().(*gzip.Writer)
			compressor.Reset(m.destination)
			m.compressor = compressor
		} else {
			m.compressor, err = startZstd(m.ctx, m.destination)
		}
		if err != nil {
			return 0, err
		}
	}
	return m.compressor.Write(p)
}

func (m *memberWriter) Close() error {
	compressor := m.compressor
	if m.compressor = nil; compressor == nil {
		return nil
	}
	if writer, isGzip := compressor.(*gzip.Writer); isGzip {
		defer gzipWriters.Put(writer)
	}
	return compressor.Close()
}

// gzipWriters saves the allocation of a writer, which costs more than compressing a small file.
var gzipWriters = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return writer
}}

// A zstdWriter is the standard input of a zstd process.
type zstdWriter struct {
	stdin io.WriteCloser
	done  chan struct{} // closed when the process has exited and err is set
	err   error
}

func startZstd(ctx context.Context, destination io.Writer) (io.WriteCloser, error) {
	var stderr bytes.Buffer
	var destinationErr error
	cmd := exec.Command("zstd", "-q", "-c")
	cmd.Stderr, cmd.Stdout = &stderr, WriterFunc(func(p []byte) (n int, _ error) {
		n, destinationErr = destination.Write(p)
		return n, destinationErr
	})
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	process, err := subprocess.Start(ctx, cmd)
	if err != nil {
		return nil, fmt.Errorf("starting zstd: %w", err)
	}
	z := &zstdWriter{stdin: stdin, done: make(chan struct{})}
	go func() {
		defer close(z.done)
		defer process.Close()
		if err := process.Wait(); err != nil {
			z.err = cmp.Or(destinationErr, context.Cause(ctx), fmt.Errorf("compressing with zstd: %w: %s", err, bytes.TrimSpace(stderr.Bytes())))
		}
	}()
	return z, nil
}

func (z *zstdWriter) Write(p []byte) (int, error) {
	n, err := z.stdin.Write(p)
	if err != nil {
		err = cmp.Or(z.Close(), fmt.Errorf("writing to zstd: %w", err))
	}
	return n, err
}

func (z *zstdWriter) Close() error {
	z.stdin.Close()
	<-z.done
	return z.err
}

// A WriterFunc is a function that implements [io.Writer].
type WriterFunc func(p []byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
