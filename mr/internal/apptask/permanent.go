package apptask

import "errors"

// ErrPermanent matches an [Error] that every further attempt of its task would repeat.
var ErrPermanent = errors.New("the app fails deterministically")

// MarkPermanent returns an error with the message and the identity of err that also matches [ErrPermanent].
func MarkPermanent(err error) error { return permanentError{err} }

type permanentError struct{ error }

func (e permanentError) Unwrap() []error { return []error{e.error, ErrPermanent} }
