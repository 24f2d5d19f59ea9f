package storage

import (
	"context"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"mapreduce/mr/internal/rclone"
)

// An AccessError is a failed operation of a [Store]. A retry may succeed, later or on
// another host.
type AccessError struct {
	Name string // of the file, directory or pattern, as the user gave it
	Err  error
}

func (e *AccessError) Error() string { return "input " + e.Name + ": " + e.Err.Error() }

func (e *AccessError) Unwrap() error { return e.Err }

const (
	// MaxAttempts is the number of calls after which [RetryAccess] returns the error.
	MaxAttempts    = 4
	initialBackoff = 20 * time.Millisecond // quadruples after each attempt
)

// RetryAccess calls operation until it returns no [*AccessError], at most [MaxAttempts]
// times. It does not retry after a denied permission or an unresolvable path.
func RetryAccess(ctx context.Context, operation func() error) error {
	for attempt, backoff := 1, initialBackoff; ; attempt, backoff = attempt+1, 4*backoff {
		err := operation()
		_, isAccessError := errors.AsType[*AccessError](err)
		_, wasRetried := errors.AsType[*rclone.Error](err)
		if !isAccessError || wasRetried || attempt == MaxAttempts || IsUnresolvablePath(err) || errors.Is(err, fs.ErrPermission) {
			return err
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// IsUnresolvablePath reports whether err means that a path names no file.
func IsUnresolvablePath(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errors.Is(err, fs.ErrNotExist) || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG
}
