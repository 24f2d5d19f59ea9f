package mr

// Extreme inputs, through the whole engine.

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/program"
)

// runOnTexts runs a on files with the given texts, and checks the results.
func (f *fixture) runOnTexts(a *App, texts ...string) *Summary {
	f.t.Helper()
	f.addInputs(texts...)
	summary, err := Run(f.t.Context(), a, f.Job)
	f.checkResults(a, summary, err)
	return summary
}

func (f *fixture) addInputs(texts ...string) {
	for _, text := range texts {
		path := filepath.Join(filepath.Dir(f.Out), fmt.Sprintf("text%05d", len(f.Inputs)))
		requireNoError(f.t, os.WriteFile(path, []byte(text), 0o666))
		f.Inputs = append(f.Inputs, path)
	}
}

func TestThousandsOfSpillsWithFewDescriptors(t *testing.T) {
	const limited = "MR_TEST_FEW_DESCRIPTORS"
	if os.Getenv(limited) == "" {
		cmd := exec.Command("sh", "-c", `ulimit -n 256 && exec "$0" -test.v -test.run="^$1\$"`, os.Args[0], t.Name())
		cmd.Env = append(cmd.Environ(), limited+"=1")
		if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS")) {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	// The padding fills memory, and the combiner keeps it off the disk.
	useMemoryTempDirectory(t)
	padding := make([]byte, 10_000)
	trim := func(value []byte) []byte { return value[:len(value)-bytes.Count(value, []byte{0})] }
	a := &App{
		Map: func(t *Task, line []byte) error {
			t.Emit([]byte("key"), append(line[:len(line):len(line)], padding...))
			return nil
		},
		CombineBytes: func(acc, value []byte) ([]byte, error) { return append(trim(acc), trim(value)...), nil },
		Reduce:       digestValues,
	}
	f := newFixture(t, 0)
	f.Memory, f.Split, f.Workers = 1, 1<<30, 1
	f.addInputs(generateNumberedLines(6300))
	var spills atomic.Int64
	summary, err := runLocal(t.Context(), a, f.Job, disk.Disk{BeforeOperation: func(op, path string) error {
		if op == "open" && strings.Contains(path, "/spills/") {
			spills.Add(1)
		}
		return nil
	}})
	f.checkResults(a, summary, err)
	t.Log(spills.Load())
	if spills.Load() < 2000 {
		t.Errorf("there were only %d spills", spills.Load())
	}
}

func generateNumberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestOneKeyLargerThanMemory(t *testing.T) {
	useMemoryTempDirectory(t)
	for _, sorted := range []bool{false, true} {
		f := newFixture(t, 0)
		f.Memory, f.Split = 128<<10, 400<<10
		summary := f.runOnTexts(&App{
			Map:    func(t *Task, line []byte) error { t.Emit(nil, line); return nil },
			Reduce: digestValues, SortValues: sorted,
		}, generateNumberedLines(200_000))
		if read := summary.Phases[1].BytesIn; read < 10*f.Memory {
			t.Errorf("the key has only %d bytes", read)
		}
	}
}

func TestTenMegabyteLine(t *testing.T) {
	useMemoryTempDirectory(t)
	text := "before\n" + strings.Repeat("long\"\xff.", 10<<20/7) + "\r\nafter"
	for name, a := range map[string]*App{
		"key":      {Map: func(t *Task, line []byte) error { t.Emit(line, nil); return nil }, TotalOrder: true},
		"value":    {Map: func(t *Task, line []byte) error { t.Emit(nil, line); return nil }, Reduce: digestValues},
		"commands": {Mapper: "cat", Reducer: "cat"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0)
			f.Memory, f.Split = 1<<20, 3<<20
			f.runOnTexts(a, text)
		})
	}
}

func TestTwentyThousandSmallFiles(t *testing.T) {
	useMemoryTempDirectory(t)
	f := newFixture(t, 0)
	f.Split = 0
	f.addInputs(strings.SplitAfter(generateNumberedLines(20_000), "\n")...) // and an empty one
	for _, a := range []*App{newWordsApp(), newClassicApp()} {
		f.Overwrite = true
		if maps := f.runOnTexts(a).Phases[0].Tasks; maps > 100 {
			t.Errorf("they make %d tasks", maps)
		}
	}
}

func TestOnlyEmptyFiles(t *testing.T) {
	ordered := newWordsApp()
	ordered.TotalOrder = true
	for _, a := range []*App{newWordsApp(), ordered, {Map: emitFields}, newClassicApp(), {Mapper: "cat", Combiner: "exit 1", Reducer: "exit 1"}} {
		f := newFixture(t, 0)
		expectedCount := 2
		if !program.GetTraits(a).HasReduce {
			expectedCount = 1
		}
		if summary := f.runOnTexts(a, "", ""); len(summary.Files) != expectedCount || len(f.readPublishedFiles()) != expectedCount+1 {
			t.Errorf("the results are %q", f.readPublishedFiles())
		}
	}
}

func TestResultsInsideInputDirectoryAreNotInput(t *testing.T) {
	f := newFixture(t, 4)
	f.Overwrite, f.Keep = true, true
	dir := filepath.Dir(f.Out)
	for _, f.Out = range []string{f.Out, dir} {
		job := f.Job
		job.Inputs = []string{dir}
		for range 2 {
			summary, err := Run(t.Context(), newWordsApp(), job)
			f.checkResults(newWordsApp(), summary, err)
		}
		requireNoError(t, os.RemoveAll(filepath.Join(dir, "out")))
	}
}

func TestInputChangesDuringTheJob(t *testing.T) {
	text := generateNumberedLines(5000) + "half a li"
	changes := map[string]func(path string) error{
		"replaced": func(path string) error {
			if err := os.WriteFile(path+".new", []byte(text), 0o666); err != nil {
				return err
			}
			return os.Rename(path+".new", path)
		},
		"shrank":    func(path string) error { return os.Truncate(path, 100) },
		"rewritten": func(path string) error { return writeAt(path, "x", 0) },
		"grown":     func(path string) error { return writeAt(path, "ne\nunplanned\n", len(text)) },
	}
	for how, change := range changes {
		for _, when := range []string{"0", "2500"} { // in the first map, and in a later one
			t.Run(how+" at line "+when, func(t *testing.T) {
				f := newFixture(t, 0)
				f.Workers = 1
				f.addInputs(text)
				summary, err := Run(t.Context(), newHookedApp(func(_ *Task, line string) error {
					if line == when {
						return change(f.Inputs[0])
					}
					return nil
				}), f.Job)
				if how == "grown" {
					requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text+"ne\n"), 0o666))
					f.checkResults(newWordsApp(), summary, err)
					return
				}
				expectErrorText(t, err, f.Inputs[0], how)
				if files := f.readPublishedFiles(); len(files) > 0 {
					t.Errorf("the failed job published %d files", len(files))
				}
			})
		}
	}
}

func writeAt(path, text string, offset int) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteAt([]byte(text), int64(offset))
	return err
}

func TestOverwriteKeepsDirectoryNamedLikeResult(t *testing.T) {
	f := newFixture(t, 1)
	f.Overwrite = true
	theirs := filepath.Join(f.Out, "mr-out-7", "theirs")
	requireNoError(t, os.MkdirAll(theirs, 0o777))
	f.runOnTexts(newWordsApp())
	_, err := os.Stat(theirs)
	requireNoError(t, err)
}
