package mrtest_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/mrtest"
)

func newStage(name, from string, typed app.Typed) app.Stage {
	return app.Stage{Name: name, Inputs: []app.StageInput{{From: from, App: app.App{Typed: typed}}}}
}

func newCountStage() app.Stage {
	return app.Stage{Name: "Count", Inputs: []app.StageInput{{App: app.App{
		Word:    unicode.IsLetter,
		Map:     func(t *app.Task, word []byte) error { t.EmitInt(word, 1); t.Count("words", 1); return nil },
		Combine: func(a, b int64) int64 { return a + b },
	}}}}
}

func newCopyStage(name, from string) app.Stage {
	return newStage(name, from, app.MapOnly[string, string]{Map: func(line string, emit func(string)) error { emit(line); return nil }})
}

func requireOutput(t *testing.T, a *app.App, job mrtest.Job, expected string) mrtest.Result {
	t.Helper()
	result, err := mrtest.Run(t.Context(), a, job)
	if err != nil || result.Output != expected {
		t.Fatalf("Run returned %q, %v; expected %q", result.Output, err, expected)
	}
	return result
}

func TestDatasetIsInPartitionOrder(t *testing.T) {
	job := mrtest.Job{Inputs: []mrtest.Input{{Name: "in", Text: "a b c a\n"}}}
	const partitionOrder = "c 1\na 2\nb 1\n" // FNV-1a gives the partitions 0, 2 and 9
	requireOutput(t, &app.App{Stages: []app.Stage{newCountStage(), newCopyStage("Copy", "Count")}}, job, partitionOrder)
	requireOutput(t, &app.App{Stages: []app.Stage{newCountStage()}}, job, "a 2\nb 1\nc 1\n")
	requireOutput(t, &app.App{Stages: []app.Stage{newCountStage()}, Drive: func(d app.Driver) error {
		d.RunStage("Count")
		d.GetCounter("Count", "words")
		return nil
	}}, job, partitionOrder)
}

func TestDriverLoopsOnCountersAndSetsParams(t *testing.T) {
	parse := newStage("Numbers", "", app.MapOnly[string, int]{Map: func(line string, emit func(int)) error {
		number, err := strconv.Atoi(line)
		emit(number)
		return err
	}})
	divide := newStage("Divide", "Numbers", app.MapOnly[*int, int]{MapWithTask: func(t *app.Task, number *int, emit func(int)) error {
		divisor, err := strconv.Atoi(t.Param("divisor"))
		if emit(*number / divisor); *number/divisor > 9 {
			t.Count("large", 1)
		}
		return err
	}})
	divide.Output = "Numbers"
	a := &app.App{Stages: []app.Stage{parse, divide}, Drive: func(d app.Driver) error {
		d.RunStage("Numbers")
		for divisor := 2; divisor == 2 || d.GetCounter("Divide", "large") > 0; divisor++ {
			d.SetParam("divisor", strconv.Itoa(divisor))
			d.RunStage("Divide")
		}
		return nil
	}}
	result := requireOutput(t, a, mrtest.Job{Inputs: []mrtest.Input{{Text: "120\n24\n"}}}, "5\n1\n")
	if expected := map[string]int64{"large": 3}; !maps.Equal(result.Counters, expected) {
		t.Errorf("counters are %v, expected %v", result.Counters, expected)
	}
}

func TestJoinReadsInputArguments(t *testing.T) {
	splitLine := app.App{Typed: app.Funcs[string, string, string, string]{Map: func(line string, emit func(string, string)) error {
		key, value, _ := strings.Cut(line, " ")
		emit(key, value)
		return nil
	}}}
	a := &app.App{Stages: []app.Stage{{
		Name: "Join", Inputs: []app.StageInput{{From: "Input1", App: splitLine}, {From: "Input2", App: splitLine}},
		Join: app.NewJoin(func(_ *app.Task, key string, left, right iter.Seq[string], emit func(string)) error {
			emit(fmt.Sprint(key, slices.Collect(right), slices.Collect(left)))
			return nil
		}),
	}}}
	var paths []string
	for index, text := range []string{"a 1\nb 2\n", "c 3\nb 4\n", "b 5\n"} {
		paths = append(paths, filepath.Join(t.TempDir(), "input"))
		if err := os.WriteFile(paths[index], []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, reader := range []*app.App{a, nil} {
		inputs, err := mrtest.ReadInputsWithOptions(t.Context(), paths, mrtest.ReadOptions{App: reader})
		if err != nil {
			t.Fatal(err)
		}
		requireOutput(t, a, mrtest.Job{Inputs: inputs}, "a[] [1]\nb[4 5] [2]\nc[3] []\n")
	}
	if _, err := mrtest.ReadInputsWithOptions(t.Context(), paths[:1], mrtest.ReadOptions{App: a}); err == nil {
		t.Error("one input argument was accepted, expected an error for Input2")
	}
}

func TestSelectionAndSideInput(t *testing.T) {
	find := newStage("Long", "", app.MapOnly[string, int64]{MapWithTask: func(t *app.Task, line string, emit func(int64)) error {
		if len(line) > 1 {
			emit(t.GetRecordID())
		}
		return nil
	}})
	filter := newStage("Filter", "", app.MapOnly[string, string]{MapWithTask: func(t *app.Task, line string, emit func(string)) error {
		emit(fmt.Sprint(line, t.GetSideInput("Long")))
		return nil
	}})
	filter.SideInputs = []app.SideInput{app.NewSideInput("Long", func(ids iter.Seq[*int64]) (int, error) { return len(slices.Collect(ids)), nil })}
	job := mrtest.Job{Inputs: []mrtest.Input{{Text: "a\nbb\n"}, {Text: "cc\nd\n"}}}
	filter.Only = "Long"
	requireOutput(t, &app.App{Stages: []app.Stage{find, filter}}, job, "bb2\ncc2\n")
	filter.Only, filter.Except = "", "Long"
	requireOutput(t, &app.App{Stages: []app.Stage{find, filter}}, job, "a2\nd2\n")
}

func TestInvalidDriverCallsFailTheJob(t *testing.T) {
	for name, drive := range map[string]func(d app.Driver){
		"no stage":          func(app.Driver) {},
		"unknown stage":     func(d app.Driver) { defer func() { _ = recover() }(); d.RunStage("Other") },
		"unknown dataset":   func(d app.Driver) { d.RunStage("Count"); d.DeleteDataset("Other") },
		"unwritten dataset": func(d app.Driver) { d.RunStage("Copy") },
		"deleted dataset":   func(d app.Driver) { d.RunStage("Count"); d.DeleteDataset("Count"); d.RunStage("Copy") },
		"early counter":     func(d app.Driver) { d.RunStage("Count"); d.GetCounter("Copy", "lines") },
		"endless loop": func(d app.Driver) {
			for {
				d.RunStage("Count")
			}
		},
	} {
		a := &app.App{Stages: []app.Stage{newCountStage(), newCopyStage("Copy", "Count")}, Drive: func(d app.Driver) error { drive(d); return nil }}
		if _, err := mrtest.Run(t.Context(), a, mrtest.Job{}); !errors.Is(err, mrtest.ErrDriverCall) {
			t.Errorf("%s: Run returned %v, expected ErrDriverCall", name, err)
		}
	}
}
