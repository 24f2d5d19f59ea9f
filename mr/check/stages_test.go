package check

import (
	"strings"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/app"
)

func TestStagesAreChecked(t *testing.T) {
	callCount := 0
	addValues := func(a, b int) int { return a + b }
	for name, test := range map[string]struct {
		getValue func(length int) int
		combine  func(a, b int) int
		expected []Kind
	}{
		"correct":      {func(length int) int { return length }, addValues, nil},
		"stateful Map": {func(int) int { callCount++; return callCount }, addValues, []Kind{Nondeterministic}},
		"difference":   {func(length int) int { return length }, func(a, b int) int { return a - b }, []Kind{BadCombiner}},
	} {
		setupCount := 0
		a := &mr.App{
			Setup: func(*mr.Task) error { setupCount++; return nil },
			Stages: []mr.Stage{
				{Name: "Lengths", Inputs: []mr.StageInput{{App: mr.App{Typed: app.MapOnly[string, int]{
					Map: func(line string, emit func(int)) error { emit(len(line)); return nil },
				}}}}},
				{Name: "Sum", Inputs: []mr.StageInput{{From: "Lengths", App: mr.App{Typed: app.Funcs[*int, string, int, int]{
					Map:     func(length *int, emit func(string, int)) error { emit("all", test.getValue(*length)); return nil },
					Combine: test.combine,
				}}}}},
			},
			Drive: func(d mr.Driver) error { d.RunStage("Lengths"); d.RunStage("Sum"); return nil },
		}
		report, err := Run(t.Context(), a, mr.Job{Inputs: []string{"-"}, Stdin: strings.NewReader("a\nbb\nccc\ndddd\n")})
		if err != nil || report.Lines != 4 || setupCount != 1 || len(report.Findings) != len(test.expected) {
			t.Fatalf("%s: got %+v and %v after %d calls of Setup, expected 4 lines, the findings %v and 1 call", name, report, err, setupCount, test.expected)
		}
		for index, finding := range report.Findings {
			if finding.Kind != test.expected[index] || !strings.Contains(finding.Text, "tage Sum") {
				t.Errorf("%s: got %+v, expected the kind %v and the name of the stage", name, finding, test.expected[index])
			}
		}
	}
}
