package mrtest

import (
	"sync"
	"testing"
	"unicode"

	"mapreduce/mr/app"
)

func TestRecordIsOverwrittenAfterMap(t *testing.T) {
	for name, test := range map[string]struct {
		app      app.App
		expected string
	}{
		"lines":  {app.App{}, "##"},
		"words":  {app.App{Word: unicode.IsLetter}, "##"},
		"blocks": {app.App{Blocks: true}, "###"},
	} {
		var retained []byte
		test.app.Map = func(_ *app.Task, record []byte) error { retained = record; return nil }
		if _, err := Run(t.Context(), &test.app, newJob("ab\n")); err != nil || string(retained) != test.expected {
			t.Errorf("%s: the retained record is %q, expected %q; error %v", name, retained, test.expected, err)
		}
	}
}

func TestConcurrentEmitAndCountLoseNothing(t *testing.T) {
	a := &app.App{Combine: addIntegers, Map: func(task *app.Task, line []byte) error {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 125_000 {
					task.EmitInt(line, 1)
					task.Count("pairs", 1)
				}
			})
		}
		group.Wait()
		return nil
	}}
	result, err := Run(t.Context(), a, newJob("k\n"))
	if err != nil || result.Output != "k 1000000\n" || result.Counters["pairs"] != 1_000_000 {
		t.Errorf("got %+v, %v; expected 1000000 pairs", result, err)
	}
}
