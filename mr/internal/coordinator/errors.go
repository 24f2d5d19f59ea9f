package coordinator

import (
	"errors"
	"fmt"
	"strings"
)

// Reasons why a job fails, to test for with [errors.Is].
var (
	ErrTaskFailed      = errors.New("a task failed")
	ErrNoWorker        = errors.New("no worker joined")
	ErrAmbiguousResume = errors.New("the output directory holds an interrupted job of the same commands")
	ErrTooManySkipped  = errors.New("more lines are bad")
	ErrSourceChanged   = errors.New("the file has changed during the job, or its decoder is not deterministic")
	ErrUnreliableDisk  = errors.New("check the disk")

	errPublicationFailed = errors.New("publication failed") // the work directory may hold earlier results
)

// A classifiedError matches its class in [errors.Is], without changing its message.
type classifiedError struct {
	error
	class error
}

func (e classifiedError) Unwrap() []error { return []error{e.error, e.class} }

// newDiskError wraps a failure of the coordinator's own file operation.
func newDiskError(operation string, err error) error {
	return fmt.Errorf("%s: %w; fix the cause and run the job again", operation, err)
}

// formatFailureHistory gives the last cause in full, and then a line for each attempt.
func formatFailureHistory(t *task, verb string, failures []attemptFailure) string {
	lastCause := failures[len(failures)-1].cause
	var lines strings.Builder
	for _, failure := range failures {
		fmt.Fprintf(&lines, "\n  %s", failure.attemptName)
		if getFirstLine(failure.cause) != getFirstLine(lastCause) {
			fmt.Fprintf(&lines, ": %s", getFirstLine(failure.cause))
		}
	}
	return fmt.Sprintf("%v %s %d times: %s%s", t, verb, len(failures), strings.TrimRight(lastCause, "\n"), &lines)
}

// getFirstLine returns at most 300 characters of message, without its stack or stderr.
func getFirstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return fmt.Sprintf("%.300s", line)
}
