package mr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/executor"
)

type wordCount struct {
	Word  string
	Count int64
}

func addIntegers(a, b int64) int64 { return a + b }

func newStage(name, from string, typed app.Typed) Stage {
	return Stage{Name: name, Inputs: []StageInput{{From: from, App: App{Typed: typed}}}}
}

// newCountStage writes pairs of a word and its count.
func newCountStage() Stage {
	return newStage("Count", "", app.Funcs[string, string, int64, wordCount]{
		Map: func(line string, emit func(string, int64)) error {
			for word := range strings.FieldsSeq(line) {
				emit(word, 1)
			}
			return nil
		},
		Combine: addIntegers,
	})
}

// newLoopApp counts words, and then adds the round's number to each count in each of roundCount rounds.
func newLoopApp(roundCount int, hook func(round int) error) *App {
	loop := newStage("Add", "Count", app.Funcs[*wordCount, string, int64, wordCount]{
		MapWithTask: func(t *Task, counted *wordCount, emit func(string, int64)) error {
			round, _ := strconv.Atoi(t.Param("round"))
			emit(counted.Word, counted.Count)
			emit(counted.Word, int64(round))
			t.Count("rounds", int64(round))
			return hook(round)
		},
		Combine: addIntegers,
	})
	loop.Output = "Count"
	return &App{ID: "loop", Stages: []Stage{newCountStage(), loop}, Drive: func(d Driver) error {
		d.RunStage("Count")
		for round := 1; round <= roundCount; round++ {
			d.SetParam("round", strconv.Itoa(round))
			d.RunStage("Add")
			d.Log(fmt.Sprint("round ", round, ": ", d.GetCounter("Add", "rounds")))
		}
		return nil
	}}
}

func ignoreRound(int) error { return nil }

func (f *fixture) runAndCheck(a *App) *Summary {
	f.t.Helper()
	summary, err := Run(f.t.Context(), a, f.Job)
	f.checkResults(a, summary, err)
	return summary
}

// listRandomStages returns stages of every kind that read and write the datasets A and B, or IDs.
func listRandomStages(d *randomSource) []Stage {
	mapCounted := func(t *Task, counted *wordCount, emit func(string, int64)) error {
		t.Count("mapped "+t.Param("step"), 1)
		emit(counted.Word[:len(counted.Word)/2+1], counted.Count)
		return nil
	}
	mapLine := func(t *Task, line string, emit func(string, int64)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, t.GetRecordID()%1009)
		}
		return nil
	}
	hashInOrder := func(values iter.Seq[int64]) (hash int64) {
		for value := range values {
			hash = (hash*31 + value) % 1_000_003
		}
		return hash
	}
	reduce := func(t *Task, word string, values iter.Seq[int64], emit func(wordCount)) error {
		t.Count("reduced", 1)
		emit(wordCount{word + t.Param("step"), hashInOrder(values)})
		return nil
	}
	lines := App{Typed: app.Funcs[string, string, int64, wordCount]{MapWithTask: mapLine, ReduceWithTask: reduce}}
	counted := App{Typed: app.Funcs[*wordCount, string, int64, wordCount]{MapWithTask: mapCounted, ReduceWithTask: reduce}}
	combined := App{Typed: app.Funcs[*wordCount, string, int64, wordCount]{MapWithTask: mapCounted, Combine: addIntegers, ReduceWithTask: reduce}}
	ordered, sorted := counted, counted
	ordered.TotalOrder, sorted.SortValues = true, true
	copied := App{Typed: app.MapOnly[*wordCount, wordCount]{MapWithTask: func(t *Task, counted *wordCount, emit func(wordCount)) error {
		emit(wordCount{counted.Word, counted.Count + t.GetSideInput("B").(int64)})
		return nil
	}}}
	loadSum := app.NewSideInput("B", func(records iter.Seq[*wordCount]) (sum int64, _ error) {
		for record := range records {
			sum = (sum*3 + record.Count) % 1009
		}
		return sum, nil
	})
	listIDs := App{Typed: app.Funcs[string, int, int64, int64]{
		MapWithTask: func(t *Task, line string, emit func(int, int64)) error {
			emit(len(line), t.GetRecordID())
			return nil
		},
		Reduce: func(length int, ids iter.Seq[int64], emit func(int64)) error {
			for id := range ids {
				if length%3 > 0 {
					emit(id)
				}
			}
			return nil
		},
	}}
	recordForm := App{Combine: addIntegers, Word: func(r rune) bool { return r > ' ' }, Map: func(t *Task, word []byte) error {
		t.EmitInt(word, 1)
		return nil
	}}
	stages := []Stage{
		{Name: "A", Inputs: []StageInput{{App: lines}}},
		{Name: "B", Inputs: []StageInput{{From: "Input1", App: lines}, {From: "Input2", App: lines}}},
		{Name: "IDs", Inputs: []StageInput{{App: listIDs}}},
		{Name: "Pairs", Inputs: []StageInput{{App: recordForm}}},
		{Name: "PairLines", Output: "Pairs", Inputs: []StageInput{{From: "Pairs", App: recordForm}}},
		{Name: "TypedPairs", Inputs: []StageInput{{From: "Pairs", App: counted}}},
		{Name: "Only", Only: "IDs", Inputs: []StageInput{{App: lines}}},
		{Name: "Except", Except: "IDs", Inputs: []StageInput{{App: lines}, {From: "A", App: counted}}},
		{Name: "Combine", Inputs: []StageInput{{From: "A", App: combined}}},
		{Name: "Order", Inputs: []StageInput{{From: "B", App: ordered}}},
		{Name: "Sort", Inputs: []StageInput{{From: "A", App: sorted}}},
		{Name: "Copy", Inputs: []StageInput{{From: "A", App: copied}, {From: "B", App: copied}}, SideInputs: []app.SideInput{loadSum}},
		{Name: "Join", Inputs: []StageInput{
			{From: "A", App: App{Typed: app.Funcs[*wordCount, string, int64, int]{MapWithTask: mapCounted, Combine: addIntegers}}},
			{From: "B", App: App{Typed: app.Funcs[*wordCount, string, int64, int]{MapWithTask: mapCounted}}},
			{App: App{Typed: app.Funcs[string, string, int64, int]{MapWithTask: mapLine}}},
		}, Join: app.NewJoin3(func(_ *Task, word string, a, b, c iter.Seq[int64], emit func(wordCount)) error {
			emit(wordCount{word, hashInOrder(c) + 2*hashInOrder(a) + 5*hashInOrder(b)})
			return nil
		})},
	}
	for index := 5; index < len(stages); index++ {
		stages[index].Output = pickOne(d, "A", "B")
	}
	return stages
}

func TestRandomStagesMatchOracle(t *testing.T) {
	forEachSeed(t, 100, func(t *testing.T, seed uint64) {
		d := newRandomSource(seed, "job")
		f := newFixture(t, 2+d.drawInt(2))
		f.Reduces, f.Workers, f.Split, f.Memory = pickOne(d, 1, 3, 13), 1+d.drawInt(3), pickOne[int64](d, 0, 700), pickOne[int64](d, 0, 1)
		for _, path := range f.Inputs {
			var text strings.Builder
			for range d.drawInt(1500) {
				fmt.Fprint(&text, "w", d.drawInt(300), pickOne(d, " ", " ", "\n"))
			}
			if requireNoError(t, os.WriteFile(path, []byte(text.String()), 0o666)); d.drawBool(0.2) {
				writeGzip(t, path, text.String())
			}
		}
		stages := listRandomStages(d)
		f.runAndCheck(&App{Stages: stages, Drive: func(driver Driver) error {
			random := rand.New(rand.NewPCG(seed, 0))
			for _, stage := range stages[:4] {
				driver.RunStage(stage.Name)
			}
			for step := range random.IntN(6) {
				name := stages[4+random.IntN(len(stages)-4)].Name
				if driver.RunStage(name); random.IntN(3) == 0 {
					driver.SetParam("step", fmt.Sprint(driver.GetCounter(name, "reduced")+driver.GetCounter("A", "reduced")+int64(step)))
				}
			}
			return nil
		}})
		f.expectNoWorkDirectory()
	})
}

func TestSelectionSpansManyBlocks(t *testing.T) {
	f := newFixture(t, 1)
	var text, expected strings.Builder
	for number := range 60_000 {
		if fmt.Fprintln(&text, number); number%7 > 0 {
			fmt.Fprintln(&expected, number)
		}
	}
	requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text.String()), 0o666))
	f.Split = 40_000
	keep := newStage("Keep", "", app.MapOnly[string, string]{Map: func(line string, emit func(string)) error { emit(line); return nil }})
	keep.Only = "IDs"
	_, err := Run(t.Context(), &App{Stages: []Stage{newStage("IDs", "", app.MapOnly[string, int64]{
		MapWithTask: func(t *Task, line string, emit func(int64)) error {
			if number, _ := strconv.Atoi(line); number%7 > 0 {
				emit(t.GetRecordID())
			}
			return nil
		},
	}), keep}}, f.Job)
	if requireNoError(t, err); f.readOutput() != expected.String() {
		t.Errorf("got %d bytes of selected lines, expected %d", len(f.readOutput()), expected.Len())
	}
}

func TestReduceIsFusedWithItsOnlyReader(t *testing.T) {
	f := newFixture(t, 2)
	a := newLoopApp(0, ignoreRound)
	a.Drive = nil
	var names []string
	for _, phase := range f.runAndCheck(a).Phases {
		names = append(names, phase.Name)
	}
	if expected := []string{"1 Count map", "1 Count reduce + 2 Add map", "2 Add reduce"}; !slices.Equal(names, expected) {
		t.Errorf("got the stages %q, expected %q", names, expected)
	}
}

func TestLoopResumesInItsRound(t *testing.T) {
	for _, losesData := range []bool{false, true} {
		f := newFixture(t, 3)
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Run(ctx, newLoopApp(12, func(round int) error {
			if round == 9 {
				cancel()
			}
			return nil
		}), f.Job)
		expectError(t, err, context.Canceled)
		if paths, _ := filepath.Glob(f.getWorkPath("mr-*")); losesData {
			for _, path := range paths {
				requireNoError(t, os.Remove(path))
			}
		}

		var firstRound atomic.Int64
		f.Workers = 3
		f.runAndCheck(newLoopApp(12, func(round int) error {
			firstRound.CompareAndSwap(0, int64(round))
			return nil
		}))
		if expected := map[bool]int64{false: 9, true: 1}[losesData]; firstRound.Load() != expected {
			t.Errorf("with losesData=%t the job continued in round %d, expected %d", losesData, firstRound.Load(), expected)
		}
		f.expectLog("round 12: ")
	}
}

func TestFilesOfEarlierRoundsAreRemoved(t *testing.T) {
	f := newFixture(t, 3)
	f.Workers = 1
	var mu sync.Mutex
	fileCounts := map[int]int{}
	_, err := Run(t.Context(), newLoopApp(20, func(round int) error {
		paths, _ := fs.Glob(os.DirFS(f.getWorkPath("")), "mr-*")
		mu.Lock()
		defer mu.Unlock()
		fileCounts[round] = max(fileCounts[round], len(paths))
		return nil
	}), f.Job)
	if requireNoError(t, err); fileCounts[20] == 0 || fileCounts[20] > fileCounts[3] {
		t.Errorf("the numbers of files by round are %v, expected no growth", fileCounts)
	}
}

func TestStagesReadStandardInputTwice(t *testing.T) {
	f := newFixture(t, 0)
	f.Inputs, f.Stdin, f.Reduces = []string{"-"}, strings.NewReader("a b\na\n"), 1
	both := newCountStage()
	both.Name, both.Inputs = "Both", append(both.Inputs, newLoopApp(0, ignoreRound).Stages[1].Inputs...)
	_, err := Run(t.Context(), &App{Stages: []Stage{newCountStage(), both}}, f.Job)
	if requireNoError(t, err); f.readOutput() != "a 4\nb 2\n" {
		t.Errorf("got %q", f.readOutput())
	}
}

func TestMistakesOfDriverFailTheJob(t *testing.T) {
	var callCount atomic.Int64
	for expected, drive := range map[string]func(d Driver){
		`no stage "Cuont"`: func(d Driver) { d.RunStage("Cuont") },
		"not written yet":  func(d Driver) { d.RunStage("Add") },
		"ran no stage":     func(Driver) {},
		"has not run":      func(d Driver) { d.GetCounter("Add", "rounds") },
		"boom":             func(Driver) { panic("boom") },
		"or is deleted":    func(d Driver) { d.RunStage("Count"); d.DeleteDataset("Count"); d.RunStage("Add") },
		"more than 10000 runs": func(d Driver) {
			for {
				d.RunStage("Count")
			}
		},
		executor.ErrDriverNondeterministic.Error(): func(d Driver) {
			d.SetParam("seed", fmt.Sprint(callCount.Add(1)))
			d.RunStage("Count")
			d.GetCounter("Count", "words")
		},
	} {
		a := newLoopApp(0, ignoreRound)
		a.Drive = func(d Driver) error { drive(d); return nil }
		_, err := Run(t.Context(), a, newFixture(t, 1).Job)
		expectErrorText(t, err, expected)
	}
}

func TestFailedDriverIsNotRetried(t *testing.T) {
	for _, panics := range []bool{false, true} {
		var callCount atomic.Int64
		a := newLoopApp(0, ignoreRound)
		a.Drive = func(Driver) error {
			if callCount.Add(1); panics {
				panic("no convergence")
			}
			return errors.New("no convergence")
		}
		_, err := Run(t.Context(), a, newFixture(t, 1).Job)
		if expectErrorText(t, err, "no convergence"); callCount.Load() != 1 {
			t.Errorf("Drive was called %d times, expected once", callCount.Load())
		}
	}
}

func TestTypeMismatchPrecedesAnyWork(t *testing.T) {
	f := newFixture(t, 1)
	reader := newStage("Read", "Count", app.MapOnly[*int64, int64]{Map: func(*int64, func(int64)) error { return nil }})
	_, err := Run(t.Context(), &App{Stages: []Stage{newCountStage(), reader}}, f.Job)
	expectError(t, err, app.ErrStageType, "Read", "Count", "*int64")
	if _, err := os.Stat(f.Out); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the output directory exists: %v", err)
	}
}

func TestLineThatTwoStagesSkipCountsOnce(t *testing.T) {
	f := newFixture(t, 2)
	f.SkipBad = 1
	copyLines := app.MapOnly[string, string]{Map: func(line string, emit func(string)) error {
		if line == getFirstLine(1) {
			return errors.New("bad line")
		}
		emit(line)
		return nil
	}}
	summary, err := Run(t.Context(), &App{Stages: []Stage{newStage("First", "", copyLines), newStage("Second", "", copyLines)}}, f.Job)
	requireNoError(t, err)
	if listed := f.readPublishedFiles()["_SKIPPED"]; summary.Skipped != 1 || strings.Count(listed, "\n") != 1 {
		t.Errorf("got %d skipped lines, listed as %q; expected 1", summary.Skipped, listed)
	}
}
