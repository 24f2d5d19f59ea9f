package python

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/pyvalue"
)

// maxPendingRequests is enough for the interpreter to have a request while the engine
// processes the frames of the previous one.
const maxPendingRequests = 3

// An Exception is one that the app has raised, or a mistake in its declarations.
type Exception struct {
	Summary, Traceback string
	// IsTransient means that another attempt, or another host, may succeed.
	IsTransient bool
	// Index is that of the record or group in its request, or -1.
	Index int
	// Location says what the oracle was doing.
	Location string
}

func (e *Exception) Error() string { return strings.TrimSpace(e.Summary + "\n" + e.Traceback) }

// Is matches [apptask.ErrPermanent] unless e is transient.
func (e *Exception) Is(target error) bool { return target == apptask.ErrPermanent && !e.IsTransient }

// DecodePayload stores the marshalled payload of a frame in target, as json.Unmarshal does.
func DecodePayload[T any](payload []byte, target *T) error {
	var decoder pyvalue.Decoder
	decoder.Reset(payload)
	encoded, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	var reader pyvalue.Reader
	reader.Reset(encoded)
	reader.ReadToken()
	text, err := reader.AppendJSON(nil, false)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target)
}

// DecodeException returns the [*Exception] of a [Failure] frame, or else the error of decoding it.
func DecodeException(payload []byte) (*Exception, error) {
	exception := new(Exception)
	return exception, DecodePayload(payload, exception)
}

// NewRequest starts a request for method, to which the caller adds argumentCount arguments.
func NewRequest(method string, argumentCount int) *pyvalue.Encoder {
	request := new(pyvalue.Encoder)
	request.StartTuple(1 + argumentCount)
	request.AddString(method)
	return request
}

// AddEnvironment adds two arguments to request: the parameters and the paths of -file.
func AddEnvironment(request *pyvalue.Encoder, params map[string]string, files []string) {
	AddParams(request, params)
	request.AddStrings(files)
}

// AddParams adds a dict of str to request.
func AddParams(request *pyvalue.Encoder, params map[string]string) {
	request.StartDict()
	for _, name := range slices.Sorted(maps.Keys(params)) {
		request.AddString(name)
		request.AddString(params[name])
	}
	request.EndDict()
}

// A FrameHandler receives the frames of one request. payload is valid until it returns.
type FrameHandler func(kind FrameKind, payload []byte) error

// A Session is the exclusive use of an interpreter. After its first error, which may be that
// of a handler, all methods return that error. It must be closed.
type Session struct {
	// OnProgress, if set, is called for each frame, and when the app has started another record.
	OnProgress func()
	// OnWait, if set, is called before and after the session waits for frames; after an error it
	// stays in the waiting state. Handlers get [Progress] frames only if it is set.
	OnWait func(isWaiting bool)

	ctx         context.Context
	module      *Module
	interpreter *interpreter
	stopWatch   func() bool
	handlers    []FrameHandler // of the requests that are not done
	err         error
}

// Send queues request, which must not change until handle has received [Done]. If several
// requests are pending, it handles frames until the oldest is done.
func (s *Session) Send(request []byte, handle FrameHandler) error {
	if len(request) > maxMessageSize && s.err == nil {
		s.err = &apptask.Error{Err: fmt.Errorf("a record for Python has %d bytes, expected less than 2 GiB", len(request))}
	}
	if s.err == nil {
		s.handlers = append(s.handlers, handle)
		s.interpreter.outbox <- request
	}
	return s.handleFrames(maxPendingRequests - 1)
}

// Reply answers a [Read] frame with a marshalled value, which must not change until the next
// frame. No request may be pending after the one that reads.
func (s *Session) Reply(value []byte) { s.interpreter.outbox <- value }

// Wait handles frames until all requests are done.
func (s *Session) Wait() error { return s.handleFrames(0) }

func (s *Session) handleFrames(maxPendingCount int) error {
	if s.OnWait != nil && s.err == nil {
		s.OnWait(true)
		defer func() { s.OnWait(s.err != nil) }()
	}
	for len(s.handlers) > maxPendingCount && s.err == nil {
		kind, payload, err := s.interpreter.readFrame()
		switch {
		case s.ctx.Err() != nil:
			s.err = context.Cause(s.ctx)
		case err != nil:
			s.err = &apptask.Error{Err: err}
		case kind != Progress || s.OnWait != nil:
			if s.err = s.handlers[0](kind, payload); kind == Done {
				s.handlers = slices.Delete(s.handlers, 0, 1)
			}
		}
		if s.OnProgress != nil {
			s.OnProgress()
		}
	}
	return s.err
}

// NewResultHandler returns a handler that stores the result of a request, and returns its
// [*Exception] within an [*apptask.Error].
func NewResultHandler[Result any](result *Result) FrameHandler {
	return func(kind FrameKind, payload []byte) error {
		switch kind {
		case Progress:
			return nil
		case Done:
			return DecodePayload(payload, result)
		}
		exception, err := DecodeException(payload)
		if err != nil {
			return err
		}
		return &apptask.Error{Err: exception}
	}
}

// Call sends request, and waits until it is done.
func (s *Session) Call(request *pyvalue.Encoder, handle FrameHandler) error {
	s.Send(request.Data, handle)
	return s.Wait()
}

// Close returns the interpreter to its module or, if it may be busy, kills it.
func (s *Session) Close() {
	if s.stopWatch() && s.err == nil && len(s.handlers) == 0 {
		s.module.addIdleInterpreter(s.interpreter)
		return
	}
	s.interpreter.kill()
	s.interpreter.close()
}
