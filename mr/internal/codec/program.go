package codec

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"

	"mapreduce/mr/internal/command"
)

// A decoderProgram is the outside program of a format, and has the name of that format.
type decoderProgram struct {
	arguments   string
	packageName string
	// The text on its stderr for ErrTruncated and, if it has one, for ErrTrailingData.
	truncatedMessage, trailingMessage string
}

var decoderPrograms = map[Format]decoderProgram{
	Zstd: {"-dc --long=31", "zstd", "premature end", "unsupported format"},
	XZ:   {"-dc", "xz-utils", "Unexpected end of input", ""},
	LZ4:  {"-dcv", "lz4", "Unfinished stream", "undecodable data"}, // only -v reports trailing data
}

// checkProgram returns a [*MissingProgramError] if format needs a program that is not in PATH.
func checkProgram(format Format) error {
	if program, needsProgram := decoderPrograms[format]; needsProgram {
		if _, err := exec.LookPath(string(format)); err != nil {
			return &MissingProgramError{format, program.packageName}
		}
	}
	return nil
}

func startProgram(ctx context.Context, format Format, source io.Reader) (*command.Output, error) {
	if err := checkProgram(format); err != nil {
		return nil, err
	}
	c := command.Command{Line: "LC_ALL=C exec " + string(format) + " " + decoderPrograms[format].arguments, Role: command.Decoder}
	return c.StartFilter(ctx, source)
}

// classifyProgramError returns [ErrTruncated] or [ErrTrailingData] if err is the failure of
// the program of format for that cause, and otherwise err.
func classifyProgramError(format Format, err error) error {
	program, hasProgram := decoderPrograms[format]
	_, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case !hasProgram || !hasExited:
	case strings.Contains(err.Error(), program.truncatedMessage):
		return ErrTruncated
	case program.trailingMessage != "" && strings.Contains(err.Error(), program.trailingMessage):
		return ErrTrailingData
	}
	return err
}
