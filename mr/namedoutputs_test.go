package mr

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/mrtest"
)

// newRoutingApp writes each line to the named output of its first word.
func newRoutingApp() *App {
	return newHookedApp(func(t *Task, line string) error {
		name, _, _ := strings.Cut(line, " ")
		t.EmitTo(name, line)
		return nil
	})
}

// readOutputTree returns the content of each file below directory, except work files, by relative path.
func readOutputTree(t testing.TB, directory string) map[string]string {
	files := map[string]string{}
	requireNoError(t, fs.WalkDir(os.DirFS(directory), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == manifest.WorkDirectory:
			return fs.SkipDir
		case !entry.IsDir():
			content, err := os.ReadFile(filepath.Join(directory, path))
			files[path] = string(content)
			return err
		}
		return nil
	}))
	return files
}

// checkNamedOutputs compares the named outputs of a finished job with those of mrtest.
func (f *fixture) checkNamedOutputs(a *App, summary *Summary, err error) {
	f.t.Helper()
	requireNoError(f.t, err)
	inputs, err := mrtest.ReadInputs(f.t.Context(), f.Inputs, "")
	requireNoError(f.t, err)
	expected, err := mrtest.Run(f.t.Context(), a, mrtest.Job{Inputs: inputs, OutputFormat: f.OutputFormat})
	requireNoError(f.t, err)
	if len(summary.NamedFiles) != len(expected.NamedOutputs) || len(summary.NamedFiles) == 0 {
		f.t.Fatalf("the summary lists %v, expected %d named files", summary.NamedFiles, len(expected.NamedOutputs))
	}
	for name, expectedText := range expected.NamedOutputs {
		directoryName, err := manifest.EscapeOutputName(name)
		requireNoError(f.t, err)
		files, err := mrtest.ReadInputs(f.t.Context(), []string{filepath.Join(f.Out, directoryName)}, "")
		requireNoError(f.t, err)
		if expectedText = strings.TrimPrefix(expectedText, "\ufeff"); len(files) != 1 || files[0].Text != expectedText {
			f.t.Fatalf("the named output %q is %+v, expected %q", name, files, expectedText)
		}
	}
}

// checkNamedLines checks that the job has the lines of the expected named outputs, in any order, and no others.
func (f *fixture) checkNamedLines(expectedOutputs map[string]string) {
	f.t.Helper()
	var actual, expected []string
	for name, text := range expectedOutputs {
		for line := range strings.Lines(text) {
			expected = append(expected, name+"/mr-out-0: "+line)
		}
	}
	for path, text := range readOutputTree(f.t, f.Out) {
		if manifest.GetOutputDirectoryName(path) != "" {
			for line := range strings.Lines(text) {
				actual = append(actual, path+": "+line)
			}
		}
	}
	slices.Sort(actual)
	if slices.Sort(expected); !slices.Equal(actual, expected) {
		f.t.Fatalf("the named outputs are %q, expected %q", actual, expected)
	}
}

func (f *fixture) runNamedJob(a *App) *Summary {
	f.t.Helper()
	summary, err := runLocal(f.t.Context(), a, f.Job, disk.Disk{})
	f.checkNamedOutputs(a, summary, err)
	return summary
}

func TestNamedOutputsMatchOracle(t *testing.T) {
	t.Parallel()
	type wordCount struct {
		Word  string
		Count int
	}
	a := &App{Typed: app.Funcs[string, string, int, string]{
		MapWithTask: func(t *Task, line string, emit func(string, int)) error {
			t.EmitTo(fmt.Sprint("length=", len(line)), line)
			t.EmitTo("../lines", []byte(line))
			t.EmitTo("../lines", line)
			emit(line[:1], 1)
			return nil
		},
		ReduceWithTask: func(t *Task, word string, counts iter.Seq[int], emit func(string)) error {
			t.EmitTo("_SUCCESS", &wordCount{word, len(slices.Collect(counts))})
			t.EmitTo("_SUCCESS", wordCount{"a,b", 0})
			emit(word)
			return nil
		},
	}}
	for _, options := range [][2]string{{"text", ""}, {"csv", "gzip"}, {"jsonl", ""}, {"excel", ""}} {
		f := newFixture(t, 3)
		f.Inputs = append(f.Inputs, f.Inputs[0]+".gz")
		writeGzip(t, f.Inputs[3], generateLines("x", 3000))
		f.OutputFormat, f.Compress, f.Reduces = options[0], options[1], 1
		summary := f.runNamedJob(a)
		if entries, _ := os.ReadDir(filepath.Dir(f.Out)); len(entries) != 5 || summary.Version != 2 {
			t.Fatalf("version %d and the entries %v, expected version 2, the inputs and the output directory", summary.Version, entries)
		}
	}
}

func TestNamedOutputsOmitSamplesAndDiscardedPasses(t *testing.T) {
	t.Parallel()
	a := newHookedApp(func(t *Task, line string) error {
		if t.EmitTo("lines", line); line == getFirstLine(1) {
			t.EmitTo("failed", line)
			return errors.New("bad line")
		}
		return nil
	})
	f := newFixture(t, 2)
	a.TotalOrder, f.SkipBad = true, 1
	_, err := runLocal(t.Context(), a, f.Job, disk.Disk{})
	requireNoError(t, err)
	files := readOutputTree(t, f.Out)
	if expected := getFirstLine(0) + "\nd e f000\nd e f001\n"; files["lines/mr-out-0"] != expected || files["failed/mr-out-0"] != "" {
		t.Fatalf("got %q, expected the lines %q", files, expected)
	}
}

func TestInvalidNamedOutputsFailJob(t *testing.T) {
	t.Parallel()
	var fileCount atomic.Int64
	for message, emit := range map[string]func(t *Task, line string){
		"got string and int": func(t *Task, line string) { t.EmitTo("x", line); t.EmitTo("x", 1) },
		"expected 1 to 255":  func(t *Task, line string) { t.EmitTo("", line) },
		"is nil":             func(t *Task, _ string) { t.EmitTo("x", nil) },
		"unsupported type":   func(t *Task, _ string) { t.EmitTo("x", make(chan int)) },
		"limit of 10000": func(t *Task, line string) {
			for range namedoutput.MaxNames + 1 {
				t.EmitTo(fmt.Sprint(fileCount.Add(1)), line)
			}
		},
	} {
		f := newFixture(t, 2)
		_, err := runLocal(t.Context(), newHookedApp(func(t *Task, line string) error { emit(t, line); return nil }), f.Job, disk.Disk{})
		expectErrorText(t, err, message)
		if _, err := os.Stat(filepath.Join(f.Out, manifest.SuccessFile)); err == nil {
			t.Fatalf("the job that failed with %q has published results", message)
		}
	}
	f := newFixture(t, 1)
	a := newWordsApp()
	a.Setup = func(t *Task) error { t.EmitTo("x", "line"); return nil }
	_, err := runLocal(t.Context(), a, f.Job, disk.Disk{})
	expectErrorText(t, err, "only Map and Reduce")
}

func TestNamedOutputsAreLoggedWithStandardOutput(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	var stdout strings.Builder
	var messages []string
	f.Out, f.Stdout, f.OutputFormat = "-", &stdout, "csv"
	f.Log = func(message string) { messages = append(messages, message) }
	_, err := Run(t.Context(), newRoutingApp(), f.Job)
	requireNoError(t, err)
	messages = slices.DeleteFunc(messages, func(message string) bool { return !strings.HasPrefix(message, "d: ") })
	if expected := []string{"d: result", "d: d e f000", "d: d e f001"}; !slices.Equal(messages, expected) || !strings.Contains(stdout.String(), "f001") {
		t.Fatalf("got the messages %q and the results %q, expected %q and the counts", messages, &stdout, expected)
	}
}

func TestConflictingNamedOutputsFailBeforeReduce(t *testing.T) {
	t.Parallel()
	for expected, emit := range map[error]func(t *Task){
		namedoutput.ErrTypeMismatch: func(t *Task) { t.EmitTo("x", map[bool]any{true: 1, false: 1.5}[strings.HasSuffix(t.File(), "0")]) },
		namedoutput.ErrTooManyNames: func(t *Task) {
			for index := range namedoutput.MaxNames/2 + 1 {
				t.EmitTo(fmt.Sprint(filepath.Base(t.File()), "-", index), "line")
			}
		},
	} {
		a := newHookedApp(func(t *Task, _ string) error { emit(t); return nil })
		a.Reduce = func(*Task, []byte, iter.Seq[[]byte]) error {
			t.Errorf("Reduce was called, expected %v first", expected)
			return nil
		}
		_, err := Run(t.Context(), a, newFixture(t, 2).Job)
		expectError(t, err, expected)
	}
}

func TestNamedOutputsKeepForeignFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.runNamedJob(newRoutingApp())
	requireNoError(t, os.WriteFile(filepath.Join(f.Out, "d", "notes"), []byte("the user's"), 0o666))
	for _, name := range []string{"mr-out-0", "mr-out-1"} {
		requireNoError(t, os.Remove(filepath.Join(f.Out, name)))
	}
	_, err := runLocal(t.Context(), newWordsApp(), f.Job, disk.Disk{})
	expectError(t, err, manifest.ErrResultsExist)

	f.Overwrite = true
	summary, err := runLocal(t.Context(), newWordsApp(), f.Job, disk.Disk{})
	f.checkResults(newWordsApp(), summary, err)
	entries, _ := os.ReadDir(f.Out)
	if files := readOutputTree(t, f.Out); len(files) != 4 || len(entries) != 4 || files["d/notes"] == "" || summary.Version != 1 {
		t.Fatalf("version %d with %q in %v, expected version 1, the results and d/notes", summary.Version, files, entries)
	}

	elsewhere := t.TempDir()
	for name, create := range map[string]func(path string) error{
		"d/mr-out-3": func(path string) error { return os.WriteFile(path, nil, 0o666) },
		"file000":    func(path string) error { return os.Symlink(elsewhere, path) },
	} {
		path := filepath.Join(f.Out, name)
		requireNoError(t, create(path))
		_, err = runLocal(t.Context(), newRoutingApp(), f.Job, disk.Disk{})
		expectError(t, err, manifest.ErrForeignFile, name)
		requireNoError(t, os.Remove(path))
	}
	summary, err = runLocal(t.Context(), newRoutingApp(), f.Job, disk.Disk{})
	f.checkResults(newRoutingApp(), summary, err)
	f.expectLog("which did 4 of 4 tasks")
}

func TestNamedOutputsAsInput(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.runNamedJob(newRoutingApp())
	listFiles := func(path, outputDirectory string) ([]input.File, error) {
		return input.ListFiles(t.Context(), []string{filepath.Join(f.Out, path)}, input.ListOptions{OutputDirectory: outputDirectory})
	}
	_, err := listFiles("", "")
	expectError(t, err, input.ErrHasNamedOutputs)
	for pattern, expectedCount := range map[string]int{"mr-out-*": 2, "d": 1, "file*": 2, "*": 5} {
		files, err := listFiles(pattern, "")
		if len(files) != expectedCount || slices.ContainsFunc(files, func(f input.File) bool { return !f.IsResult }) {
			t.Errorf("%s gives %+v and %v, expected %d results", pattern, files, err, expectedCount)
		}
	}
	if files, err := listFiles("..", f.Out); len(files) != len(f.Inputs) {
		t.Errorf("got %+v and %v, expected no file of the output directory", files, err)
	}
	requireNoError(t, os.Truncate(filepath.Join(f.Out, "d", "mr-out-0"), 1))
	_, err = listFiles("d", "")
	expectErrorText(t, err, "but _SUCCESS lists")
}

func TestNamedOutputsAreCached(t *testing.T) {
	t.Parallel()
	f := newCachedFixture(t, 2)
	for _, step := range []struct {
		format   string
		mapCount int
	}{{"text", 2}, {"text", 0}, {"jsonl", 2}} {
		f.OutputFormat = step.format
		if actual := countExecutedMaps(f.runNamedJob(newRoutingApp())); actual != step.mapCount {
			t.Fatalf("%d maps ran for %s, expected %d", actual, step.format, step.mapCount)
		}
	}
}

func TestTaskWithCorruptPackRunsAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 2)
		s := f.startCluster()
		s.addManualWorker(newRoutingApp()).completeTasks(2)
		s.interrupt()
		packs, _ := filepath.Glob(f.getWorkPath("new/pack-*"))
		rewriteFile(t, packs[0], bytes.ToUpper)
		f.runNamedJob(newRoutingApp())
		f.expectLog("which did 1 of 4 tasks")
	})
}

var routingScenario = faultScenario{newApp: newRoutingApp, inputCount: 1, fileCount: 4, earlier: map[string]string{
	"mr-out-0": "old\n", "d/mr-out-0": "old d\n", "stale/mr-out-0": "old stale\n",
	"_SUCCESS": `{"version":2,"job":"earlier","files":[{"name":"mr-out-0"}],"named_files":[{"name":"d/mr-out-0"},{"name":"stale/mr-out-0"}]}`,
}}

func TestNamedOutputsSurviveEachFailure(t *testing.T) {
	routingScenario.injectFaultAtEachOperation(t, false)
}
func TestNamedOutputsSurviveEachCrash(t *testing.T) {
	routingScenario.injectFaultAtEachOperation(t, true)
}

// Each round of a loop writes a named output. The job fails in round 4, and then resumes.
func TestNamedOutputsOfStagesResume(t *testing.T) {
	t.Parallel()
	newApp := func(failingRound string) *App {
		a := newLoopApp(5, ignoreRound)
		a.Stages[0].Inputs[0].App.Typed = app.MapOnly[string, wordCount]{MapWithTask: func(t *Task, line string, emit func(wordCount)) error {
			t.EmitTo("lines", line)
			emit(wordCount{line, 1})
			return nil
		}}
		a.Stages[1].Inputs[0].App.Typed = app.Funcs[*wordCount, string, int64, wordCount]{
			MapWithTask: func(t *Task, counted *wordCount, emit func(string, int64)) error {
				if t.Param("round") == failingRound {
					return errors.New("the round fails")
				}
				t.EmitTo("mapped", counted)
				emit(counted.Word, counted.Count+1)
				return nil
			},
			ReduceWithTask: func(t *Task, word string, counts iter.Seq[int64], emit func(wordCount)) error {
				t.EmitTo("round="+t.Param("round"), word)
				emit(wordCount{word, slices.Collect(counts)[0]})
				return nil
			},
		}
		return a
	}
	for _, removesPacks := range []bool{false, true} {
		f := newFixture(t, 2)
		f.Reduces = 1
		_, err := runLocal(t.Context(), newApp("4"), f.Job, disk.Disk{})
		expectErrorText(t, err, "the round fails")
		packs, _ := filepath.Glob(f.getWorkPath("new/pack-*"))
		if len(packs) == 0 {
			t.Fatal("the failed job has kept no pack")
		}
		if removesPacks {
			for _, path := range packs[:len(packs)/2] {
				requireNoError(t, os.Remove(path))
			}
		}
		summary, err := runLocal(t.Context(), newApp(""), f.Job, disk.Disk{})
		f.checkResults(newApp(""), summary, err)
		if !removesPacks && summary.Phases[0].Resumed == 0 {
			t.Errorf("the first stage ran again: %+v", summary.Phases[0])
		}
	}
}
