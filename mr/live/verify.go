package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"mapreduce/mr/internal/input"
)

// verifyFile decodes a file that is not plain text to its end. A checksum follows the
// data that it covers, and a batch cannot be withdrawn once it is sent. Unless hasRows is
// set, it also checks the length of each line.
func verifyFile(ctx context.Context, reader *input.Reader, f input.File, hasRows bool) error {
	fileRange := input.FileRange{File: f, End: f.Size}
	if !reader.IsSequential(fileRange) {
		return nil
	}
	if hasRows {
		return reader.ForEachMember(ctx, f, func(string, io.Reader) error { return context.Cause(ctx) })
	}
	return reader.ReadMembers(ctx, fileRange, func(member *input.Member) error {
		return member.ReadBlocks(func([]byte, int64) error { return context.Cause(ctx) })
	})
}

var errPlainText = errors.New("the stream is plain text")

// verifyStream is verifyFile for a stream that is redirected from a regular file.
// It keeps the file's offset, and does not read any other kind of stream.
func verifyStream(ctx context.Context, reader *input.Reader, stream io.Reader, name string) error {
	file, ok := stream.(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	var source io.Reader = io.NewSectionReader(file, offset, info.Size()-offset)
	isFirstBlock := reader.Decoder == ""
	if reader.Decoder != "" {
		source = file // a decoder may need to seek
	}
	err = reader.ReadStreamBlocks(ctx, name, source, func(_ string, block []byte, _ int64) error {
		if isFirstBlock {
			isFirstBlock = false
			stored := make([]byte, len(block))
			if n, _ := file.ReadAt(stored, offset); bytes.Equal(stored[:n], block) {
				return errPlainText
			}
		}
		return context.Cause(ctx)
	})
	if err == nil || errors.Is(err, errPlainText) {
		_, err = file.Seek(offset, io.SeekStart)
	}
	return err
}

// An InputError is a failure to read an input of [Client.Send]. All inputs before
// it, and exactly its first AcknowledgedLines lines, are acknowledged.
type InputError struct {
	Name              string
	AcknowledgedLines int64
	Err               error
}

func (e *InputError) Unwrap() error { return e.Err }

func (e *InputError) Error() string {
	if e.AcknowledgedLines == 0 {
		return fmt.Sprintf("%v\nnothing of input %s is counted, and all inputs before it are", e.Err, e.Name)
	}
	return fmt.Sprintf("%v\nexactly the first %d lines of input %s are acknowledged and counted, as are all inputs before it",
		e.Err, e.AcknowledgedLines, e.Name)
}
