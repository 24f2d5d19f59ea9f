package live

import (
	"context"
	"errors"
	"fmt"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/live/internal/aggregate"
	"mapreduce/mr/live/internal/message"
)

// A mapper converts the text of a batch to its delta, one batch at a time.
type mapper struct {
	env       *apptask.Env
	program   program.Program
	collector aggregate.Collector
}

func (m *mapper) mapBatch(parts []message.Part, b *buffer) error {
	b.delta.Counters = make(map[string]int64)
	attempt := &program.Attempt{Context: context.Background(), Tracker: new(progress.Tracker), Env: m.env, Counters: b.delta.Counters}
	return m.collector.CollectBatch(&b.delta, func(sink program.Sink) error {
		text := b.text
		for _, part := range parts {
			if err := m.mapPart(attempt, part, text[:part.Size:part.Size], sink); err != nil {
				return err
			}
			text = text[part.Size:]
		}
		return nil
	})
}

// mapPart maps the text of part as a whole file.
func (m *mapper) mapPart(attempt *program.Attempt, part message.Part, text []byte, sink program.Sink) error {
	if text[len(text)-1] != '\n' {
		return errors.New("the batch ends in the middle of a line")
	}
	return m.program.Map(attempt, program.Source{Name: part.From.File, ReadBlocks: func(consume func([]byte) error) error {
		err := consume(text)
		if failure, ok := err.(*record.LineError); ok {
			return failure.Describe(text, fmt.Sprint(part.From.SkipLines(text[part.HeaderSize:max(failure.Start, part.HeaderSize)])))
		}
		return err
	}}, sink)
}
