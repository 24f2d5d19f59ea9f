package apptask

import (
	"fmt"
	"runtime/debug"
)

// An Error is a failure of the user's code: an error that it returned, a panic,
// or a command's exit.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// CallApp runs the user's code in f. It returns an error of f as an [*Error], and
// a panic as [ConvertPanic] does.
func CallApp(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = ConvertPanic(p)
		}
	}()
	if err := f(); err != nil {
		return &Error{err}
	}
	return nil
}

// ConvertPanic converts the panic value p to an error. It must be called by the
// deferred function that recovered.
//
// If the engine was calling the app, the result is an [*Error] with p, the app's
// stack frames, and those of the standard library that the app called. Otherwise
// the panic is the engine's: the result has the full stack, and is not an *Error.
// Engine code that detects a mistake of the app outside the app's calls panics
// with an *Error, which is returned unchanged.
func ConvertPanic(p any) error {
	if appError, ok := p.(*Error); ok {
		return appError
	}
	frames := selectAppFrames(collectPanicFrames())
	if len(frames) == 0 {
		return fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
	}
	return &Error{fmt.Errorf("panic: %v\n\n%s", p, formatFrames(frames))}
}
