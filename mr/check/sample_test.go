package check

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

func TestOnlyStartOfStreamIsRead(t *testing.T) {
	type row struct{ Word string }
	lineApp := app.MapOnly[string, string]{Map: func(line string, emit func(string)) error { emit(line); return nil }}
	rowApp := app.MapOnly[*row, string]{Map: func(r *row, emit func(string)) error { emit(r.Word); return nil }}
	for _, test := range []struct {
		app          mr.App
		head, record string
	}{
		{mr.App{Typed: lineApp}, "", "a line\n"},
		{mr.App{Typed: rowApp}, "word\n", "\"a\nword\"\n"},
		{mr.App{Typed: rowApp}, "[", `{"word":"a"},`},
	} {
		stdin := io.MultiReader(strings.NewReader(test.head), struct{ io.Reader }{strings.NewReader(strings.Repeat(test.record, 100_000))},
			iotest.ErrReader(errors.New("the whole stream was read")))
		report, err := Run(t.Context(), &test.app, mr.Job{Inputs: []string{"-"}, Stdin: stdin})
		if err != nil || report.Lines != maxRecordsPerFile || len(report.Findings) > 0 {
			t.Errorf("%q: got %+v and %v, expected %d lines and no finding", test.record, report, err, maxRecordsPerFile)
		}
	}
}
