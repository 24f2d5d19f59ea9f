package codec

import (
	"errors"
	"fmt"
	"io"
)

var (
	// ErrTruncated means that encoded data ends before its last block or rune does.
	ErrTruncated = errors.New("truncated")
	// ErrTrailingData means that complete encoded data is followed by other bytes.
	ErrTrailingData = errors.New("it is complete, but followed by trailing garbage")
	// ErrTooManyLayers means that the data has maxLayers or more nested encodings or archives.
	ErrTooManyLayers = fmt.Errorf("it has more than %d layers of compression or of archives: decompress it first", maxLayers-1)
)

// An UnsupportedError rejects data in a format that has no built-in decoder.
type UnsupportedError struct {
	Format  Format
	Command string // decodes stdin to stdout; it has no single quote
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("it is in %s format, which has no built-in decoder: add -decoder '%s'", e.Format, e.Command)
}

// A MissingProgramError reports that the program that decodes Format is not in PATH.
type MissingProgramError struct {
	Format  Format // also the name of the program
	Package string // on Debian
}

func (e *MissingProgramError) Error() string {
	return fmt.Sprintf("it is in %[1]s format, and the program %[1]s is not in PATH: run `apt install %[2]s` or `brew install %[1]s`", e.Format, e.Package)
}

// A DecodeError is a failure to decode data in a supported format.
type DecodeError struct {
	Format Format
	Err    error
}

func (e *DecodeError) Error() string {
	if e.Err == ErrTruncated {
		return fmt.Sprintf("its %s data is truncated: fetch the file again, or wait until it is complete", e.Format)
	}
	return fmt.Sprintf("decoding its %s data: %v", e.Format, e.Err)
}

func (e *DecodeError) Unwrap() error { return e.Err }

func wrapDecodeError(format Format, err error) error {
	switch err.(type) {
	case nil, *DecodeError, *MissingProgramError:
		return err
	}
	switch err {
	case io.EOF:
		return err
	case io.ErrUnexpectedEOF:
		err = ErrTruncated
	}
	return &DecodeError{format, classifyProgramError(format, err)}
}
