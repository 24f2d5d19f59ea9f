package mrtest

import (
	"math"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/input"
)

// assignRecordIDs returns inputs with the record IDs of one file each, unless they have IDs.
// Views always do: all those of a job's only file start at 0.
func assignRecordIDs(inputs []Input) []Input {
	if slices.ContainsFunc(inputs, func(in Input) bool { return in.FirstRecordID != 0 || in.view != nil }) {
		return inputs
	}
	inputs = slices.Clone(inputs)
	for i := range inputs {
		inputs[i].FirstRecordID, _ = input.GetRecordIDRange(i, len(inputs))
	}
	return inputs
}

// listLineIDs returns the record ID of each line of in.
func listLineIDs(in Input) (ids []int64) {
	id := in.FirstRecordID
	for line := range strings.Lines(in.Text) {
		ids, id = append(ids, id), id+int64(len(line))
	}
	return ids
}

// setRecordID makes id the result of t.GetRecordID.
func setRecordID(t *app.Task, id int64) {
	apptask.SetRecordIDSource(t, func() int64 { return id }, math.MaxInt64)
}
