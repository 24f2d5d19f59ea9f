package program

import (
	"bytes"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/shuffle"
)

// setJoin makes the Join of stage the Reduce of p, the program of its first input.
func (p *typedProgram) setJoin(stage *app.Stage, others []Program) {
	p.funcs.Reduce, p.funcs.NewResultEmit, p.funcs.Result = stage.Join.Reduce, stage.Join.NewResultEmit, stage.GetOutputType().Value
	for _, other := range others {
		p.joined = append(p.joined, other.(*typedProgram))
	}
}

// JoinStreams returns the groups of each key that any of streams has.
func JoinStreams(streams []shuffle.Stream) Groups {
	if len(streams) == 1 {
		return Groups{Stream: streams[0], IsMerged: true}
	}
	join := &joinStream{}
	for _, stream := range streams {
		join.inputs = append(join.inputs, &joinInput{stream: stream, hasCurrentKey: true})
	}
	groups := Groups{Stream: join, IsMerged: true}
	for _, input := range join.inputs[1:] {
		groups.Joined = append(groups.Joined, input)
	}
	return groups
}

// A ValueSource is the values of the current key of a stream.
type ValueSource interface {
	NextValue() (value []byte, ok bool)
}

// A joinStream has the keys of all its inputs, and the values of the first.
type joinStream struct{ inputs []*joinInput }

type joinInput struct {
	stream        shuffle.Stream
	key           []byte
	hasKey        bool // stream has not ended
	hasCurrentKey bool // key is that of the joinStream
}

func (s *joinStream) NextKey() (key []byte, ok bool) {
	for _, input := range s.inputs {
		if input.hasCurrentKey {
			if input.key, input.hasKey = input.stream.NextKey(); !input.hasKey && input.stream.Err() != nil {
				return nil, false
			}
		}
		if input.hasKey && (!ok || bytes.Compare(input.key, key) < 0) {
			key, ok = input.key, true
		}
	}
	for _, input := range s.inputs {
		input.hasCurrentKey = input.hasKey && bytes.Equal(input.key, key)
	}
	return key, ok
}

func (s *joinStream) NextValue() (value []byte, ok bool) { return s.inputs[0].NextValue() }

func (input *joinInput) NextValue() (value []byte, ok bool) {
	if !input.hasCurrentKey {
		return nil, false
	}
	return input.stream.NextValue()
}

func (s *joinStream) Err() error {
	for _, input := range s.inputs {
		if err := input.stream.Err(); err != nil {
			return err
		}
	}
	return nil
}
