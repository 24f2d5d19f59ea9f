package check

import (
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

func TestRecordIDsAndNamedOutputsAreChecked(t *testing.T) {
	callCount := 0
	for name, test := range map[string]struct {
		getResult  func(t *mr.Task) any
		hasFinding bool
	}{
		"record ID":      {func(t *mr.Task) any { return t.GetRecordID() }, false},
		"count of calls": {func(*mr.Task) any { callCount++; return callCount }, true},
	} {
		a := &mr.App{Typed: app.MapOnly[*saleRow, string]{MapWithTask: func(t *mr.Task, _ *saleRow, _ func(string)) error {
			t.EmitTo("numbers", test.getResult(t))
			return nil
		}}}
		if report, err := Run(t.Context(), a, newSalesJob(t, 20, "")); err != nil || len(report.Findings) > 0 != test.hasFinding {
			t.Errorf("%s: got %+v and %v, expected a finding: %t", name, report, err, test.hasFinding)
		}
	}
}
