// Package record calls a record-form app's Map on blocks of lines, and attributes
// its failures to a line.
package record

import (
	"bytes"
	"errors"
	"fmt"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/simd"
)

// A Mapper splits blocks into the records that an app's Map takes. It is not safe
// for concurrent use.
type Mapper struct {
	tracker *progress.Tracker // of the current call of MapBlock

	app     *app.App
	env     *apptask.Env
	words   *simd.WordSplitter
	matcher *simd.Matcher
	lfBlock []byte // a block without its CRs

	acceptsCR bool // in a word

	// offset is an offset within the line being mapped, or -1. It locates a failure.
	offset int

	isSelected func() bool                   // nil if every record is
	mapRecord  func(*app.Task, []byte) error // the app's Map, for the selected records
}

// NewMapper calls the app's Setup and Match, and returns a mapper for it.
func NewMapper(a *app.App, env *apptask.Env) (*Mapper, error) {
	m := &Mapper{app: a, env: env, mapRecord: a.Map}
	if err := apptask.CallApp(m.setUpApp); err != nil {
		return nil, fmt.Errorf("setting up the app: %w", err)
	}
	return m, nil
}

func (m *Mapper) setUpApp() error {
	t := m.newDiscardingTask("")
	if m.app.Setup != nil {
		if err := m.app.Setup(t); err != nil {
			return err
		}
	}
	if m.app.Word != nil {
		m.words, m.acceptsCR = simd.NewWordSplitter(m.app.Word), m.app.Word('\r')
	}
	if m.app.Match != nil {
		re, err := m.app.Match(t)
		if err != nil {
			return err
		}
		if re != nil {
			m.matcher = simd.NewMatcher(re)
		}
	}
	return apptask.GetSetupError(t)
}

// newDiscardingTask returns a task whose pairs and counts are discarded.
func (m *Mapper) newDiscardingTask(file string) *app.Task {
	return apptask.NewTask(m.env, file, discardSink{}, make(map[string]int64))
}

type discardSink struct{}

func (discardSink) EmitTo(string, any) error  { return nil }
func (discardSink) Emit(_, _ []byte)          {}
func (discardSink) EmitInt(_ []byte, _ int64) {}

// MapBlock maps a block of whole lines, each ending in LF. It records progress in
// tracker for each record, and checks for cancellation between lines. A failure of
// the app is a [*LineError] if it can be attributed to one line; some lines after
// that one may have been mapped too.
func (m *Mapper) MapBlock(t *app.Task, block []byte, tracker *progress.Tracker) error {
	m.tracker = tracker
	err := m.mapRecords(t, block)
	if taskErr := apptask.GetTaskError(t); taskErr != nil {
		return taskErr
	}
	return err
}

func (m *Mapper) mapRecords(t *app.Task, block []byte) error {
	if len(block) == 0 {
		return nil
	}
	if m.app.Blocks && m.isSelected != nil {
		return m.mapSelectedLines(t, block)
	}
	if m.app.Blocks {
		return m.mapWholeBlock(t, block)
	}
	var cancelErr error
	err := apptask.CallApp(func() (err error) {
		for m.offset = 0; m.offset < len(block) && err == nil && cancelErr == nil; cancelErr = m.tracker.Tick() {
			if m.words != nil {
				err = m.mapWords(t, block)
			} else {
				err = m.mapLines(t, block)
			}
		}
		return err
	})
	if err == nil {
		return cancelErr
	}
	if m.offset < 0 {
		return err
	}
	start := bytes.LastIndexByte(block[:m.offset], '\n') + 1
	return &LineError{start, start + bytes.IndexByte(block[start:], '\n') + 1, err}
}

// mapLines maps the lines that match and moves past them, until Map fails or the task is cancelled.
func (m *Mapper) mapLines(t *app.Task, block []byte) error {
	for offset := m.offset; offset < len(block) && !m.tracker.IsCancelled(); m.offset = offset {
		rest := block[offset:]
		var start, end int
		if m.matcher == nil {
			end = bytes.IndexByte(rest, '\n') + 1
		} else if start, end = m.matcher.FindLine(rest); start < 0 {
			m.offset = len(block)
			break
		}
		m.offset, offset = offset+start, offset+end
		m.tracker.Mark()
		if err := m.mapRecord(t, TrimLineEnd(rest[start:end])); err != nil {
			return err
		}
	}
	return nil
}

// TrimLineEnd returns a line that ends in LF without its LF or CRLF. Appending to the
// result does not overwrite the next line.
func TrimLineEnd(line []byte) []byte {
	end := len(line) - 1
	if end > 0 && line[end-1] == '\r' {
		end--
	}
	return line[:end:end]
}

// mapWords maps the next few thousand words, and moves past them unless Map fails.
func (m *Mapper) mapWords(t *app.Task, block []byte) error {
	base, text, mapWord, acceptsCR := m.offset, block[m.offset:], m.mapRecord, m.acceptsCR
	m.offset = -1 // a panic of Word is not attributed to a line
	edges, rest := m.words.FindEdges(text)
	for i := 1; i < len(edges); i += 2 {
		start, end := edges[i-1], edges[i]
		if acceptsCR && text[end-1] == '\r' && text[end] == '\n' {
			if end--; end == start {
				continue
			}
		}
		m.offset = base + int(start)
		m.tracker.Mark()
		if err := mapWord(t, text[start:end:end]); err != nil {
			return err
		}
	}
	m.offset = base + rest
	return nil
}

// mapWholeBlock calls Map with the whole block. If that fails, it calls Map with each
// line alone to find the one that causes the failure.
func (m *Mapper) mapWholeBlock(t *app.Task, block []byte) error {
	err := m.callWithLF(t, block)
	if err == nil {
		return m.tracker.Tick()
	}
	discardingTask, start := m.newDiscardingTask(t.File()), 0
	apptask.SetNamedSink(discardingTask, discardSink{})
	for line := range bytes.Lines(block) {
		if err := m.callWithLF(discardingTask, line); err != nil {
			return &LineError{start, start + len(line), err}
		}
		if err := m.tracker.Tick(); err != nil {
			return err
		}
		start += len(line)
	}
	return errors.Join(err, ErrNoFailingLine)
}

func (m *Mapper) callWithLF(t *app.Task, block []byte) error {
	if bytes.IndexByte(block, '\r') >= 0 {
		m.lfBlock = append(m.lfBlock[:0], block...)
		block = format.ConvertCRLF(m.lfBlock)
	}
	return apptask.CallApp(func() error { return m.app.Map(t, block[:len(block):len(block)]) })
}
