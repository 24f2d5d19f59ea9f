package check

import (
	"bytes"
	"slices"
	"testing"

	"mapreduce/mr"
)

func TestRetainedRecordIsReported(t *testing.T) {
	for name, test := range map[string]struct {
		retain   func([]byte) []byte
		expected []Kind
	}{
		"alias": {slices.Clip[[]byte], []Kind{RetainedRecord}},
		"copy":  {bytes.Clone, nil},
	} {
		internedKeys := make(map[string][]byte)
		a := &mr.App{Map: func(task *mr.Task, line []byte) error {
			key := bytes.Fields(line)[0]
			if internedKeys[string(key)] == nil {
				internedKeys[string(key)] = test.retain(key)
			}
			task.EmitInt(internedKeys[string(key)], 1)
			return nil
		}}
		report, err := Run(t.Context(), a, newTableJob(t))
		var actual []Kind
		for _, finding := range report.Findings {
			actual = append(actual, finding.Kind)
		}
		if err != nil || !slices.Equal(actual, test.expected) || report.CountDefects() != len(test.expected) {
			t.Errorf("%s: got %+v, %v; expected kinds %v", name, report, err, test.expected)
		}
	}
}
