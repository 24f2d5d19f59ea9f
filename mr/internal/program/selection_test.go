package program

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
)

// mapSelectedText maps text with a, and returns what that prints.
func mapSelectedText(t *testing.T, a *app.App, text string, ids *RecordIDs, isSelected func(int64) bool) (string, error) {
	p, env := New(a), new(apptask.Env)
	if err := p.SetUp(env); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	printer := output.NewPrinter(&printed, nil, output.RecordStyle)
	err := p.Map(&Attempt{Context: t.Context(), Tracker: progress.NewTracker(t.Context()), Env: env}, Source{
		IDs: ids, IsSelected: isSelected,
		ReadBlocks: func(consume func([]byte) error) error { return consume([]byte(text)) },
		ReadFile: func(consume func(*io.SectionReader) error) error {
			return consume(io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
		},
	}, printer)
	printer.Flush()
	return printed.String(), err
}

func TestMapSkipsUnselectedRecords(t *testing.T) {
	printRecord := func(t *app.Task, record []byte) error { t.Emit(record, nil); return nil }
	for _, test := range []struct {
		app         app.App
		expected    string
		expectedIDs []int64
	}{
		{app.App{Map: printRecord}, "b\n", []int64{100, 103, 105}},
		{app.App{Map: printRecord, Blocks: true}, "b\n\n", []int64{100, 103, 105}},
		{app.App{MapFile: func(t *app.Task, _ io.Reader) error { return printRecord(t, nil) }}, "", []int64{100}},
	} {
		var ids []int64
		actual, err := mapSelectedText(t, &test.app, "a\r\nb\nc\n", &RecordIDs{BaseID: 100, BlockID: 100, MaxID: 200}, func(id int64) bool {
			ids = append(ids, id)
			return id == 103
		})
		if err != nil || actual != test.expected || !slices.Equal(ids, test.expectedIDs) {
			t.Errorf("got %q, the IDs %v and %v, expected %q and %v", actual, ids, err, test.expected, test.expectedIDs)
		}
	}
}

func TestRecordIDOverflowFailsTask(t *testing.T) {
	a := &app.App{Map: func(t *app.Task, _ []byte) error { t.GetRecordID(); return nil }}
	if _, err := mapSelectedText(t, a, "a\nb\n", &RecordIDs{MaxID: 1}, nil); !errors.Is(err, apptask.ErrRecordIDOverflow) {
		t.Errorf("got %v, expected %v", err, apptask.ErrRecordIDOverflow)
	}
}

func TestEmitToFailsWithoutNamedOutputs(t *testing.T) {
	a := &app.App{Map: func(t *app.Task, line []byte) error { t.EmitTo("rejects", line); return nil }}
	if _, err := mapSelectedText(t, a, "a\n", nil, nil); !errors.Is(err, apptask.ErrNoNamedOutputs) {
		t.Errorf("got %v, expected %v", err, apptask.ErrNoNamedOutputs)
	}
}
