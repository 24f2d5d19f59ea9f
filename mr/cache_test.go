package mr

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/worker"
)

func newCachedFixture(t *testing.T, inputs int) *fixture {
	f := newFixture(t, inputs)
	f.Cache, f.Overwrite = filepath.Join(f.Out, "..", "cache"), true
	return f
}

// runCachedJob runs a job, checks its results, and returns how many maps really ran.
func (f *fixture) runCachedJob(a *App) int {
	f.t.Helper()
	summary, err := runLocal(f.t.Context(), a, f.Job, disk.Disk{})
	f.checkResults(a, summary, err)
	return countExecutedMaps(summary)
}

func countExecutedMaps(s *Summary) (n int) {
	for _, p := range s.Phases {
		if p.Name == mapPhase {
			n = p.Tasks - p.Cached
		}
	}
	return n
}

func (f *fixture) expectMapCount(a *App, expected int, after string) {
	f.t.Helper()
	if actual := f.runCachedJob(a); actual != expected {
		f.t.Fatalf("after %s, %d maps ran, expected %d", after, actual, expected)
	}
}

func (f *fixture) listCacheEntries() []string {
	paths, err := filepath.Glob(filepath.Join(f.Cache, ".mr-cache", "[0-9a-f]*"))
	requireNoError(f.t, err)
	return paths
}

// rewriteFile edits a file and sets its modification time back.
func rewriteFile(t *testing.T, path string, edit func([]byte) []byte) {
	info, err := os.Stat(path)
	requireNoError(t, err)
	text, err := os.ReadFile(path)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(path, edit(text), 0o666))
	requireNoError(t, os.Chtimes(path, time.Time{}, info.ModTime()))
}

func newReplacer(old, new string) func([]byte) []byte {
	return func(text []byte) []byte { return bytes.Replace(text, []byte(old), []byte(new), 1) }
}

func TestCacheFollowsRandomChanges(t *testing.T) {
	named := newHookedApp(func(t *Task, _ string) error { t.Emit([]byte(t.File()), nil); return nil })
	ordered := *named
	ordered.TotalOrder = true
	classic := &App{
		ID:            "classic",
		ClassicMap:    func(name, text string) []KeyValue { return []KeyValue{{Key: name, Value: fmt.Sprintf("%q", text)}} },
		ClassicReduce: func(_ string, values []string) string { return strings.Join(values, ",") },
	}
	for seed, c := range []struct {
		name    string
		app     *App
		mapOnly bool
		inputs  int
		split   int64
	}{
		{"split files", named, false, 4, 64},
		{"grouped files", named, false, 300, 128 << 10},
		{"map-only", named, true, 4, 128},
		{"total order", &ordered, false, 3, 0},
		{"classic", classic, false, 4, 0},
		{"commands", &App{Mapper: `sed "s|^|$map_input_file|"`}, false, 3, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 8))
			f := newCachedFixture(t, c.inputs)
			f.MapOnly, f.Split = c.mapOnly, c.split
			f.runCachedJob(c.app)
			for round := range 15 {
				changeAtRandom(t, r, f, round)
				f.runCachedJob(c.app)
			}
			f.expectMapCount(c.app, 0, "no change")
		})
	}
}

func changeAtRandom(t *testing.T, r *rand.Rand, f *fixture, round int) {
	getRandomByte := func() byte { return "abc  \n"[r.IntN(6)] }
	appendRandomText := func(text []byte) []byte {
		for range r.IntN(150) {
			text = append(text, getRandomByte())
		}
		return text
	}
	i := r.IntN(len(f.Inputs))
	path, newPath := f.Inputs[i], filepath.Join(f.Out, "..", fmt.Sprint("new", round))
	switch r.IntN(8) {
	case 0, 1: // at the same size
		rewriteFile(t, path, func(text []byte) []byte {
			if len(text) > 0 {
				text[r.IntN(len(text))] = getRandomByte()
			}
			return text
		})
	case 2, 3:
		rewriteFile(t, path, appendRandomText)
	case 4:
		rewriteFile(t, path, func(text []byte) []byte { return text[r.IntN(len(text)+1):] })
	case 5:
		requireNoError(t, os.Rename(path, newPath))
		f.Inputs[i] = newPath
	case 6:
		requireNoError(t, os.WriteFile(newPath, appendRandomText(nil), 0o666))
		f.Inputs = slices.Insert(f.Inputs, i, newPath)
	case 7:
		if len(f.Inputs) > 1 {
			requireNoError(t, os.Remove(path))
			f.Inputs = slices.Delete(f.Inputs, i, i+1)
		}
	}
}

func TestCacheKey(t *testing.T) {
	f, a := newCachedFixture(t, 3), newWordsApp()
	side := filepath.Join(t.TempDir(), "side")
	requireNoError(t, os.WriteFile(side, []byte("a"), 0o666))
	f.Files = []string{side}
	f.expectMapCount(a, 3, "nothing")
	for _, c := range []struct {
		description string
		change      func()
		maps        int
	}{
		{"an edit at the same size and time", func() { rewriteFile(t, f.Inputs[1], newReplacer("a", "z")) }, 1},
		{"its undoing", func() { rewriteFile(t, f.Inputs[1], newReplacer("z", "a")) }, 0},
		{"another order", func() { slices.Reverse(f.Inputs) }, 0},
		{"other resources", func() { f.Workers, f.Memory, f.SkipBad = 1, 32<<20, 5 }, 0},
		{"another app", func() { a.ID += "2" }, 3},
		{"a parameter", func() { f.Params = map[string]string{"a": "b"} }, 3},
		{"other side inputs", func() { rewriteFile(t, side, newReplacer("a", "b")) }, 3},
		{"other partitions", func() { f.Reduces++ }, 3},
		{"corruption", func() { rewriteFile(t, findNewestFile(t, f.listCacheEntries()), newReplacer("d e f", "d x f")) }, 1},
		{"its repair", func() {}, 0},
	} {
		c.change()
		f.expectMapCount(a, c.maps, c.description)
	}
}

func findNewestFile(t *testing.T, paths []string) string {
	modified := func(path string) time.Time {
		info, err := os.Stat(path)
		requireNoError(t, err)
		return info.ModTime()
	}
	return slices.MaxFunc(paths, func(a, b string) int { return modified(a).Compare(modified(b)) })
}

func TestCacheKeyOfCommands(t *testing.T) {
	f, script := newCachedFixture(t, 2), filepath.Join(t.TempDir(), "map.sh")
	requireNoError(t, os.WriteFile(script, []byte(`sed "s/a/one$FLAVOUR/"`), 0o666))
	a := &App{Mapper: "sh " + script}
	f.expectMapCount(a, 2, "nothing")
	for _, c := range []struct {
		description string
		change      func()
		maps        int
	}{
		{"a variable that is not mentioned", func() { t.Setenv("COLOUR", "red") }, 0},
		{"one that is", func() { t.Setenv("FLAVOUR", "mint") }, 2},
		{"an edit of the script", func() { rewriteFile(t, script, newReplacer("one", "two")) }, 2},
		{"other task numbers", func() { slices.Reverse(f.Inputs) }, 0},
		{"a script that reads them", func() { rewriteFile(t, script, newReplacer("two", "$mapreduce_task_partition")) }, 2},
		{"other task numbers for that", func() { slices.Reverse(f.Inputs) }, 2},
	} {
		c.change()
		f.expectMapCount(a, c.maps, c.description)
	}
}

func TestCacheKeepsNothingOfEditedScript(t *testing.T) {
	f, script := newCachedFixture(t, 2), filepath.Join(t.TempDir(), "map.sh")
	requireNoError(t, os.WriteFile(script, []byte(`cat; echo >>"$0"`), 0o666))
	f.Workers = 1
	_, err := Run(t.Context(), &App{Mapper: "sh " + script}, f.Job)
	expectErrorText(t, err, script, worker.ErrDependencyChanged.Error())
	if kept := f.listCacheEntries(); len(kept) > 0 {
		t.Errorf("the cache has %v", kept)
	}
}

func TestCacheKeepsNothingOfLineThatGrew(t *testing.T) {
	f := newCachedFixture(t, 1)
	f.Split = 0
	text := strings.Repeat("a b\n", 100_000) + "half" // appendRandomText than one block
	requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text), 0o666))
	grown := false
	a := &App{ID: "last", Map: func(task *Task, line []byte) error {
		if !grown {
			grown = true
			log, err := os.OpenFile(f.Inputs[0], os.O_WRONLY|os.O_APPEND, 0)
			if err != nil {
				return err
			}
			log.WriteString(" and the rest\n")
			return log.Close()
		}
		if line[0] == 'h' {
			task.Emit(line, nil)
		}
		return nil
	}}
	f.Workers = 1
	f.runCachedJob(a)
	requireNoError(t, os.WriteFile(f.Inputs[0], []byte(text), 0o666))
	f.expectMapCount(a, 1, "the log was truncated")
}

func TestCacheAndBadLines(t *testing.T) {
	f := newCachedFixture(t, 1)
	f.Split, f.SkipBad = 8, 1
	requireNoError(t, os.WriteFile(f.Inputs[0], []byte("a b c d\ne f g h\nbad\ni\n"), 0o666))
	a := newHookedApp(func(_ *Task, line string) error {
		if line == "bad" {
			return errors.New("invalid record")
		}
		return nil
	})
	expectRun := func(maps, line int) {
		t.Helper()
		s, err := runLocal(t.Context(), a, f.Job, disk.Disk{})
		requireNoError(t, err)
		skipped := f.readPublishedFiles()["_SKIPPED"]
		if countExecutedMaps(s) != maps || s.Skipped != 1 || s.Counters["lines \xff"] != int64(line) || skipped != fmt.Sprintf("%s\t%d\tinvalid record\tbad\n", f.Inputs[0], line) {
			t.Fatalf("%d maps ran, counted %v and skipped %q; expected %d maps and line %d", countExecutedMaps(s), s.Counters, skipped, maps, line)
		}
	}
	expectRun(3, 3)
	expectRun(0, 3)
	rewriteFile(t, f.Inputs[0], newReplacer("a b", "a\nb")) // the bad line's split stays as it is
	expectRun(2, 4)

	f.SkipBad = 0
	_, err := runLocal(t.Context(), a, f.Job, disk.Disk{})
	expectErrorText(t, err, f.Inputs[0]+":4: invalid record")
}

func TestCacheIsNotInput(t *testing.T) {
	f := newCachedFixture(t, 2)
	dir := filepath.Dir(f.Inputs[0])
	job := f.Job
	job.Inputs, job.Cache = []string{dir}, dir
	for _, maps := range []int{2, 0} {
		summary, err := runLocal(t.Context(), newWordsApp(), job, disk.Disk{})
		if f.checkResults(newWordsApp(), summary, err); countExecutedMaps(summary) != maps {
			t.Errorf("%d maps ran, expected %d", countExecutedMaps(summary), maps)
		}
	}
}

func TestCacheLimitHoldsWithoutNewEntries(t *testing.T) {
	f := newCachedFixture(t, 5)
	f.runCachedJob(newWordsApp())
	f.CacheSize = 8 << 10
	f.expectMapCount(newWordsApp(), 0, "a lower limit")
	if kept := f.listCacheEntries(); len(kept) != 2 {
		t.Errorf("the cache has %v", kept)
	}
}

func TestUnusableCacheLogsOneWarning(t *testing.T) {
	f := newCachedFixture(t, 4)
	requireNoError(t, os.WriteFile(f.Cache, nil, 0o666))
	f.expectMapCount(newWordsApp(), 4, "nothing")
	if f.expectLog("not kept in the cache"); len(f.log) != 1 {
		t.Errorf("the log is %q", f.log)
	}

	f, a := newCachedFixture(t, 1), newWordsApp()
	a.ID = ""
	f.runCachedJob(a)
	f.expectLog("the app has no ID")
	if _, err := os.Stat(f.Cache); err == nil {
		t.Error("a cache was made")
	}
}
