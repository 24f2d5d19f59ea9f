package record

import (
	"errors"
	"fmt"
	"strings"
)

// maxQuotedBytes bounds the input text in an error message.
const maxQuotedBytes = 500

// ErrNoFailingLine accompanies the failure of Map on a block, if it succeeds on each line.
var ErrNoFailingLine = errors.New("(Map fails on a block of lines, but on none of them alone)")

// A LineError is a failure of Map on the line block[Start:End], LF included.
type LineError struct {
	Start, End int
	Err        error // an [*apptask.Error]
}

func (e *LineError) Error() string { return e.Err.Error() }
func (e *LineError) Unwrap() error { return e.Err }

// Describe returns the error that a user sees for e: location and the cause, the
// text of the line in block, any hints, and last the stack of a panic. It wraps e.Err.
func (e *LineError) Describe(block []byte, location string, hints ...string) error {
	return NewMapError(location, TrimLineEnd(block[e.Start:e.End]), e.Err, hints...)
}

// NewMapError is [LineError.Describe] for a line whose block is no longer available.
func NewMapError(location string, line []byte, cause error, hints ...string) error {
	summary, stack, _ := strings.Cut(cause.Error(), "\n")
	lines := append([]string{location + ": " + summary, "the line is " + QuoteText(line)}, hints...)
	return &mapError{strings.TrimSpace(strings.Join(append(lines, stack), "\n")), cause}
}

// A mapError has a message that already includes that of its cause.
type mapError struct {
	message string
	cause   error
}

func (e *mapError) Error() string { return e.message }
func (e *mapError) Unwrap() error { return e.cause }

// QuoteText quotes the first maxQuotedBytes of text, for an error message.
func QuoteText(text []byte) string {
	if len(text) > maxQuotedBytes {
		return fmt.Sprintf("%q...", text[:maxQuotedBytes])
	}
	return fmt.Sprintf("%q", text)
}
