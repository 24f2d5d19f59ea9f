package program

import (
	"cmp"
	"fmt"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/python"
	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/shuffle"
)

func (p *pythonProgram) Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error {
	switch {
	case p.step.HasReducer:
		return p.sendGroups(attempt, groups, printer, "reduce_groups", "reducing")
	case p.step.Combiner == python.CustomCombiner:
		return p.sendGroups(attempt, groups, printer, "combine_groups", "combining")
	}
	defer attempt.Tracker.BeginActivity(progress.Sorting).EndActivity()
	codec := pyvalue.PairCodec{SortsValues: p.step.SortValues}
	for key, ok := groups.NextKey(); ok && printer.Err() == nil; key, ok = groups.NextKey() {
		for value, ok := groups.NextValue(); ok; value, ok = groups.NextValue() {
			printer.Emit(codec.DecodePair(key, value))
		}
	}
	if err := groups.Err(); err != nil {
		return err
	}
	return printer.Flush()
}

func (p combiningPythonProgram) Combine(attempt *Attempt, pairs shuffle.Stream, sink Sink) error {
	return p.sendGroups(attempt, Groups{Stream: pairs}, sink, "combine_groups", "combining")
}

// A groupSender sends sorted groups to an interpreter, many in a request. A group that does not
// fit ends its request, and the interpreter reads the other values when the app needs them.
type groupSender struct {
	*pythonCall
	method, action string
	inputs         []groupInput
	request        *groupRequest
	idleRequests   []*groupRequest
	reply          pyvalue.Encoder
}

// A groupInput has the values of one input in the current group.
type groupInput struct {
	source   ValueSource
	codec    pyvalue.PairCodec
	value    []byte // the next one, if hasValue
	hasValue bool
}

// readValue advances to the next value, and returns the key that the app yielded with it.
func (in *groupInput) readValue(shuffleKey []byte) (key []byte) {
	in.value, in.hasValue = in.source.NextValue()
	key, in.value = in.codec.DecodePair(shuffleKey, in.value)
	return key
}

type groupRequest struct {
	pyvalue.Encoder
	sender     *groupSender
	listOffset int
	keys       []byte // for an error
	keyEnds    []int
	groupIndex int // of the group whose items come next
}

// sendGroups calls method of the driver for groups, and passes the results to sink. action
// starts the message of an error.
func (p *pythonProgram) sendGroups(attempt *Attempt, groups Groups, sink Sink, method, action string) error {
	call, err := p.startCall(attempt, sink)
	if err != nil {
		return err
	}
	s := &groupSender{pythonCall: call, method: method, action: action}
	s.inputs = []groupInput{{source: groups.Stream, codec: call.pairCodec}}
	for index, source := range groups.Joined {
		s.inputs = append(s.inputs, groupInput{source: source, codec: pyvalue.PairCodec{SortsValues: p.step.GetSuccessor(1 + index).SortValues}})
	}
	s.startRequest()
	for key, ok := groups.NextKey(); ok && err == nil; key, ok = groups.NextKey() {
		if isOpen := s.addGroup(key); isOpen || len(s.request.Data) >= pythonRequestSize {
			err = s.finishRequest(isOpen)
		}
	}
	if err == nil && groups.Err() == nil && len(s.request.keyEnds) > 0 {
		err = s.finishRequest(false)
	}
	return cmp.Or(groups.Err(), call.finishCall(err)) // corrupt input may be the cause of any other error
}

func (s *groupSender) startRequest() {
	if last := len(s.idleRequests) - 1; last >= 0 {
		s.request, s.idleRequests = s.idleRequests[last], s.idleRequests[:last]
	} else {
		s.request = &groupRequest{sender: s}
	}
	r := s.request
	r.keys, r.keyEnds, r.groupIndex = r.keys[:0], r.keyEnds[:0], 0
	r.Reset()
	r.StartTuple(3)
	r.AddString(s.method)
	r.listOffset = r.StartList()
}

// addGroup adds a key and the first of its values, and reports whether there are more. As in a
// dict, the key has the types of its first occurrence.
func (s *groupSender) addGroup(shuffleKey []byte) (isOpen bool) {
	key := shuffleKey
	for index := len(s.inputs) - 1; index >= 0; index-- {
		if firstKey := s.inputs[index].readValue(shuffleKey); s.inputs[index].hasValue {
			key = firstKey
		}
	}
	r := s.request
	r.keys = append(r.keys, key[:min(len(key), 1<<10)]...)
	r.keyEnds = append(r.keyEnds, len(r.keys))
	r.StartTuple(1 + len(s.inputs))
	r.AddEncoded(key)
	for index := range s.inputs {
		s.addValues(&r.Encoder, index)
		isOpen = isOpen || s.inputs[index].hasValue
	}
	return isOpen
}

// addValues adds a list of the next values of an input, which is empty only if there is none.
func (s *groupSender) addValues(encoder *pyvalue.Encoder, inputIndex int) {
	listOffset, count := encoder.StartList(), 0
	for in := &s.inputs[inputIndex]; in.hasValue && len(encoder.Data)-listOffset < 2*pythonRequestSize; count++ {
		encoder.AddEncoded(in.value)
		in.readValue(nil)
	}
	encoder.SetLength(listOffset, count)
}

func (s *groupSender) finishRequest(isOpen bool) error {
	r := s.request
	r.SetLength(r.listOffset, len(r.keyEnds))
	r.AddBool(isOpen)
	s.startRequest()
	if err := s.sendRequest(r.Data, r.handleFrame); err != nil || !isOpen {
		return err
	}
	return s.Wait()
}

func (r *groupRequest) handleFrame(kind python.FrameKind, payload []byte) error {
	switch s := r.sender; kind {
	case python.Done:
		s.idleRequests = append(s.idleRequests, r)
	case python.Items:
		_, err := s.emitItems(payload, &r.groupIndex, func(cause error) error { return r.addKeyToError(r.groupIndex, cause) })
		return err
	case python.Failure:
		exception, err := python.DecodeException(payload)
		return cmp.Or(err, r.addKeyToError(exception.Index, &apptask.Error{Err: exception}))
	case python.Read:
		var inputIndex [1]int
		if err := python.DecodePayload(payload, &inputIndex); err != nil {
			return err
		}
		s.reply.Reset()
		s.addValues(&s.reply, inputIndex[0])
		s.Reply(s.reply.Data)
	}
	return nil
}

func (r *groupRequest) addKeyToError(index int, cause error) error {
	if index < 0 || index >= len(r.keyEnds) {
		return cause
	}
	start := 0
	if index > 0 {
		start = r.keyEnds[index-1]
	}
	return fmt.Errorf("%s key %s: %w", r.sender.action, pyvalue.FormatRepr(r.keys[start:r.keyEnds[index]]), cause)
}
