package executor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	. "mapreduce/mr/internal/executor" // an external test, since mrtest depends on executor
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/record"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/mrtest"
)

// A testJob runs the tasks of a job sequentially, without a coordinator.
type testJob struct {
	*testing.T
	*Runner
	dir    string
	splits []input.Split

	inputs   map[int][]Input // by partition
	output   string
	counters map[string]int64
	skipped  []taskresult.BadLine
	tracker  *progress.Tracker // see Attempt.Progress
}

func newTestJob(t *testing.T, a *app.App, text string, split int64) *testJob {
	r, err := NewRunner(Config{App: a, Env: &apptask.Env{}, Memory: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	j := &testJob{T: t, Runner: r, dir: t.TempDir(), inputs: make(map[int][]Input), counters: make(map[string]int64)}
	path := filepath.Join(j.dir, "in.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	files, err := input.ListFiles(t.Context(), []string{path}, input.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	files[0].Name = "in.txt"
	j.splits = input.PlanSplits(files, input.SplitPolicy{TargetWeight: split, CanSplitFiles: true})
	return j
}

func (j *testJob) newAttempt(phase string, task int) Attempt {
	return Attempt{Task: task, Dir: j.dir, Progress: j.tracker, Path: func(partition int) string {
		return filepath.Join(j.dir, fmt.Sprint(phase, task, "-", partition))
	}}
}

func (j *testJob) commitResult(r taskresult.Result) {
	for name, n := range r.Counters {
		j.counters[name] += n
	}
	j.skipped = append(j.skipped, r.Skipped...)
}

func (j *testJob) appendOutput(path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		j.Fatal(err)
	}
	j.output += string(text)
}

func (j *testJob) runMaps(m Map) error {
	for x, split := range j.splits {
		attempt := j.newAttempt("map", x)
		m.Split = split
		result, err := j.Map(j.Context(), attempt, m)
		if err != nil {
			return err
		}
		j.commitResult(result)
		for _, f := range result.Files {
			if m.Reduces == 0 {
				j.appendOutput(attempt.Path(x))
			}
			j.inputs[f.Partition] = append(j.inputs[f.Partition], Input{Map: x, Path: attempt.Path(f.Partition), File: f.Info})
		}
	}
	return nil
}

func (j *testJob) runReduce(y int) error {
	attempt := j.newAttempt("reduce", y)
	result, err := j.Reduce(j.Context(), attempt, Reduce{Inputs: j.inputs[y]})
	if err == nil {
		j.commitResult(result)
		j.appendOutput(attempt.Path(y))
	}
	return err
}

// newFailingApps returns apps of each kind of Map that fail, after emitting and
// counting, on a line with "bad" or "worse".
func newFailingApps() map[string]*app.App {
	mapText := func(t *app.Task, text []byte) error {
		for _, word := range bytes.Fields(text) {
			t.EmitInt(word, 1)
			t.Count("words", 1)
			switch string(word) {
			case "bad":
				return errors.New("a bad word")
			case "worse":
				panic("a worse word")
			}
		}
		return nil
	}
	sum := func(a, b int64) int64 { return a + b }
	match := func(*app.Task) (*regexp.Regexp, error) { return regexp.Compile("bad|worse|7") }
	return map[string]*app.App{
		"lines":    {Map: mapText, Combine: sum},
		"words":    {Map: mapText, Combine: sum, Word: func(r rune) bool { return !unicode.IsSpace(r) }},
		"match":    {Map: mapText, Combine: sum, Match: match},
		"blocks":   {Map: mapText, Combine: sum, Blocks: true},
		"map-only": {Map: mapText},
	}
}

func TestSkippingEqualsDeleting(t *testing.T) {
	for name, a := range newFailingApps() {
		for seed := range uint64(8) {
			r := rand.New(rand.NewPCG(seed, 0))
			var text, clean strings.Builder
			var expected []taskresult.BadLine
			lines := 10 << (4 * r.IntN(4))
			for n := 1; n <= lines; n++ {
				line, end := fmt.Sprint("w", r.IntN(100), " x", r.IntN(100)), []string{"\n", "\r\n"}[r.IntN(2)]
				switch r.IntN(lines / 3) {
				case 0:
					line += " bad y"
					expected = append(expected, taskresult.BadLine{File: "in.txt", Line: int64(n), Text: []byte(line), Cause: "a bad word"})
				case 1:
					line += " worse"
					expected = append(expected, taskresult.BadLine{File: "in.txt", Line: int64(n), Text: []byte(line), Cause: "panic: a worse word"})
				default:
					clean.WriteString(line + end)
				}
				text.WriteString(line + end)
			}
			j := newTestJob(t, a, text.String(), int64(text.Len()/(1+r.IntN(4))))
			m := Map{SkipBad: len(expected)}
			if program.GetTraits(a).HasReduce {
				m.Reduces = 1
			}
			err := j.runMaps(m)
			if err == nil && program.GetTraits(a).HasReduce {
				err = j.runReduce(0)
			}
			oracle, oracleErr := mrtest.Run(t.Context(), a, mrtest.Job{Inputs: []mrtest.Input{{Text: clean.String()}}})
			if err != nil || oracleErr != nil {
				t.Fatalf("%s, seed %d: %v, %v", name, seed, err, oracleErr)
			}
			if j.output != oracle.Output || !maps.Equal(j.counters, oracle.Counters) {
				t.Errorf("%s, seed %d: results differ; counters are %v, expected %v", name, seed, j.counters, oracle.Counters)
			}
			if fmt.Sprint(j.skipped) != fmt.Sprint(expected) {
				t.Errorf("%s, seed %d: skipped %+v, expected %+v", name, seed, j.skipped, expected)
			}
		}
	}
}

func TestFailureNamesTheLine(t *testing.T) {
	text := strings.Repeat("fine 7\r\n", 99_999) + "a bad line\r\nworse\nfine\n"
	for name, a := range newFailingApps() {
		for skip, expected := range []string{"in.txt:100000: a bad word\nthe line is \"a bad line\"", "in.txt:100001: panic: a worse word\nthe line is \"worse\""} {
			err := newTestJob(t, a, text, 500_000).runMaps(Map{Reduces: 1, SkipBad: skip})
			if !errors.As(err, new(*apptask.Error)) || !strings.HasPrefix(err.Error(), expected) {
				t.Errorf("%s: got %v, expected %s", name, err, expected)
			}
		}
	}
}

// Only a failure of Map on one line may be skipped.
func TestOtherFailuresAreNotSkipped(t *testing.T) {
	emit := func(t *app.Task, line []byte) error { t.EmitInt(line, 1); return nil }
	runMaps := func(a *app.App) error {
		return newTestJob(t, a, strings.Repeat("a\n", 1000), 1<<20).runMaps(Map{Reduces: 1, SkipBad: 1000})
	}
	errCombine := &apptask.Error{Err: errors.New("in Combine")}
	if err := runMaps(&app.App{Map: emit, Combine: func(_, _ int64) int64 { panic(errCombine) }}); !errors.Is(err, errCombine) {
		t.Errorf("got %v, expected %v", err, errCombine)
	}
	err := runMaps(&app.App{Blocks: true, Map: func(_ *app.Task, block []byte) error {
		if len(block) > 2 {
			return errors.New("more than one line")
		}
		return nil
	}})
	if !errors.As(err, new(*apptask.Error)) || !errors.Is(err, record.ErrNoFailingLine) {
		t.Errorf("got %v, expected an *apptask.Error with ErrNoFailingLine", err)
	}
}

func TestTotalOrderIsBalanced(t *testing.T) {
	const lines, reduces = 60_000, 8
	r := rand.New(rand.NewPCG(1, 1))
	for name, line := range map[string]func(i int) string{
		"random":        func(int) string { return fmt.Sprintf("%016x", r.Uint64()) },
		"sorted":        func(i int) string { return fmt.Sprintf("%09d", i) },
		"skewed":        func(int) string { return fmt.Sprintf("%.12f", 1/(1+r.ExpFloat64()*1000)) },
		"long prefixes": func(int) string { return fmt.Sprintf("%0200x", r.Uint64()) },
		"a hot key":     func(i int) string { return fmt.Sprintf("%016x", r.Uint64()*uint64(min(i%9, 1))) },
	} {
		var text []string
		for i := range lines {
			text = append(text, line(i)+"\n")
		}
		a := &app.App{TotalOrder: true, Map: func(t *app.Task, line []byte) error { t.Emit(line, nil); return nil }}
		j := newTestJob(t, a, strings.Join(text, ""), int64(lines*len(text[0])/5))
		var keys []taskresult.Key
		for x, split := range j.splits {
			result, err := j.Sample(t.Context(), j.newAttempt("sample", x), Sample{Split: split, Keys: GetKeysPerSample(len(j.splits), reduces, split.GetSize())})
			if err != nil {
				t.Fatal(err)
			}
			keys = append(keys, result.Keys...)
		}
		if err := j.runMaps(Map{Reduces: reduces, Bounds: ComputeBounds(keys, reduces)}); err != nil {
			t.Fatal(err)
		}
		for y := range reduces {
			before := len(j.output)
			if err := j.runReduce(y); err != nil {
				t.Fatal(err)
			}
			if n := strings.Count(j.output[before:], "\n"); n > lines/reduces*5/4 {
				t.Errorf("%s: partition %d has %d of %d lines", name, y, n, lines)
			}
		}
		if slices.Sort(text); j.output != strings.Join(text, "") {
			t.Errorf("%s: the output is not the sorted input", name)
		}
	}
}

// A reduce must name every corrupt input, even if the corruption fails the app first.
func TestCorruptInputsAreAllReported(t *testing.T) {
	a := &app.App{
		Map: func(t *app.Task, line []byte) error { t.Emit(line, []byte("v")); return nil },
		Reduce: func(_ *app.Task, _ []byte, values iter.Seq[[]byte]) error {
			for value := range values {
				if string(value) != "v" {
					panic("unexpected value")
				}
			}
			return nil
		},
	}
	for name, corruptFile := range map[string]func(path string, data []byte) error{
		"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		"truncated": func(path string, data []byte) error { return os.WriteFile(path, data[:len(data)-10], 0o666) },
		"changed": func(path string, data []byte) error {
			return os.WriteFile(path, bytes.Replace(data, []byte("v"), []byte("w"), 1), 0o666)
		},
	} {
		j := newTestJob(t, a, strings.Repeat("a\nb\n", 1000), 1000)
		if err := j.runMaps(Map{Reduces: 1}); err != nil {
			t.Fatal(err)
		}
		for _, x := range []int{1, 2} {
			data, err := os.ReadFile(j.inputs[0][x].Path)
			if err := errors.Join(err, corruptFile(j.inputs[0][x].Path, data)); err != nil {
				t.Fatal(err)
			}
		}
		err := j.runReduce(0)
		if corruption, ok := errors.AsType[*CorruptInputError](err); !ok || !slices.Equal(corruption.Maps, []int{1, 2}) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCancellationStopsMapBetweenLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cause, calls := errors.New("enough"), 0
		j := newTestJob(t, &app.App{Map: func(*app.Task, []byte) error {
			calls++
			cancel(cause)
			synctest.Wait() // another goroutine sets the flag that the map polls
			return nil
		}}, strings.Repeat("a\n", 1000), 1<<20)
		if _, err := j.Map(ctx, j.newAttempt("map", 0), Map{Split: j.splits[0]}); !errors.Is(err, cause) || calls != 1 {
			t.Errorf("got %v after %d calls, expected %v after one", err, calls, cause)
		}
	})
}
