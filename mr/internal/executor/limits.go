package executor

import (
	"fmt"
	"strings"
)

// The limits, in bytes, of an attempt's result or error.
const (
	maxErrorLength   = 64 << 10
	maxBadLineLength = 64 << 10 // of [taskresult.BadLine.Text]
	maxCauseLength   = 1 << 10  // of [taskresult.BadLine.Cause]
	// maxSkippedBytes bounds the bad lines of one task, which one report and one
	// journal record must hold.
	maxSkippedBytes = 1 << 30
	badLineOverhead = 32 // at least the encoded size of an empty taskresult.BadLine
)

// truncateText returns a copy of text, without its middle if it has more than
// limit bytes.
func truncateText(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	head, tail := text[:limit/2], text[len(text)-limit/2:]
	return fmt.Sprintf("%s[%d bytes omitted]%s", strings.ToValidUTF8(head, ""), len(text)-limit, strings.ToValidUTF8(tail, ""))
}

// truncateError returns err, or an error that wraps it if its message is longer
// than maxErrorLength.
func truncateError(err error) error {
	if err == nil {
		return nil
	}
	if message := err.Error(); len(message) > maxErrorLength {
		return &truncatedError{truncateText(message, maxErrorLength), err}
	}
	return err
}

type truncatedError struct {
	message string
	cause   error
}

func (e *truncatedError) Error() string { return e.message }
func (e *truncatedError) Unwrap() error { return e.cause }
