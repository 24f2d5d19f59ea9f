package mr

import (
	"fmt"
	"iter"
	"strings"

	"mapreduce/mr/app"
)

type simulatedEntry struct{ Word, Text string }

// newStagedApp returns an app with fused and stored datasets, a loop, a join and a side input.
// Its Maps and Reduces count the versions that they emit, and the number of rounds depends on those.
func (s *simulation) newStagedApp(version func(name string) int64) *App {
	countVersion := func(t *Task, name string) int64 {
		name = fmt.Sprint(name, " in round ", t.Param("round"))
		v := version(name)
		t.Count(name, v)
		t.Count("versions", v)
		t.EmitTo("versions", fmt.Sprint(name, v))
		return v
	}
	concatenate := func(t *Task, word string, texts iter.Seq[string], emit func(simulatedEntry)) error {
		entry := simulatedEntry{Word: word}
		for text := range texts {
			entry.Text += text + ";"
		}
		if word == "a" {
			entry.Text += fmt.Sprint(countVersion(t, "reduce"))
		}
		emit(entry)
		return nil
	}
	mapLine := func(t *Task, line string, emit func(word, text string)) error {
		if strings.HasPrefix(line, "file") {
			emit(fmt.Sprint("v", countVersion(t, line)%5), line)
			for word := range strings.FieldsSeq(line) {
				emit(word, line)
			}
		}
		return nil
	}
	mapEntry := func(t *Task, entry *simulatedEntry, emit func(word, text string)) error {
		if emit(entry.Word, entry.Text); entry.Word == "b" {
			emit(fmt.Sprint("v", countVersion(t, "map")%5), entry.Word)
		}
		return nil
	}
	lines := app.Funcs[string, string, string, simulatedEntry]{MapWithTask: mapLine}
	entries := app.Funcs[*simulatedEntry, string, string, simulatedEntry]{MapWithTask: mapEntry}
	join := Stage{
		Name: "Join", Inputs: []StageInput{{App: App{Typed: lines, TotalOrder: s.ordered}}, {From: "Entries", App: App{Typed: entries, TotalOrder: s.ordered}}},
		Join: app.NewJoin(func(t *Task, word string, lines, texts iter.Seq[string], emit func(simulatedEntry)) error {
			return concatenate(t, word, texts, func(entry simulatedEntry) {
				for line := range lines {
					entry.Text += line
				}
				emit(simulatedEntry{word, fmt.Sprint(entry.Text, t.GetSideInput("Entries"))})
			})
		}),
		SideInputs: []app.SideInput{app.NewSideInput("Entries", func(entries iter.Seq[*simulatedEntry]) (size int, _ error) {
			for entry := range entries {
				size += len(entry.Text)
			}
			return size, nil
		})},
	}
	lines.ReduceWithTask, entries.ReduceWithTask = concatenate, concatenate
	return &App{
		ID: "stages",
		Stages: []Stage{
			{Name: "Start", Output: "Entries", Inputs: []StageInput{{App: App{Typed: lines}}}},
			{Name: "Repeat", Output: "Entries", Inputs: []StageInput{{From: "Entries", App: App{Typed: entries}}}},
			join,
		},
		Drive: func(d Driver) error {
			d.RunStage("Start")
			for round := range 2 {
				d.SetParam("round", fmt.Sprint(round))
				if d.RunStage("Repeat"); d.GetCounter("Repeat", "versions")%3 == 0 {
					break
				}
			}
			d.SetParam("round", "last")
			if d.RunStage("Join"); s.seed%3 == 0 {
				d.GetCounter("Join", "versions")
			}
			return nil
		},
	}
}
