package input

import (
	"context"
	"errors"
	"io/fs"

	"mapreduce/mr/internal/storage"
)

// An Error is a permanent error in an input: a retry would fail in the same way.
type Error struct {
	Name string // of the file, directory or pattern, as the user gave it
	Err  error
}

func (e *Error) Error() string { return "input " + e.Name + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// wrapError attributes err to the input name: as a [*storage.AccessError] if a file
// operation failed, without the operation's copy of the path, and otherwise as an [*Error].
// It returns nil if err is nil.
func wrapError(name string, err error) error {
	if err == nil {
		return nil
	}
	switch err.(type) {
	case *Error, *storage.AccessError:
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &storage.AccessError{Name: name, Err: pathErr.Err}
	}
	return &Error{name, err}
}

// wrapReadError is wrapError for a read that fails when ctx ends, and then returns its cause.
func wrapReadError(ctx context.Context, name string, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return wrapError(name, err)
}

// retryAccess is [storage.RetryAccess] for the host that listed the inputs, where a path
// that names no file is an [*Error].
func retryAccess(ctx context.Context, operation func() error) error {
	err := storage.RetryAccess(ctx, operation)
	if accessErr, ok := errors.AsType[*storage.AccessError](err); ok && storage.IsUnresolvablePath(err) {
		return &Error{accessErr.Name, accessErr.Err}
	}
	return err
}
