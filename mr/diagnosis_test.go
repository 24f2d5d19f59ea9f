package mr

// In a synctest bubble only sleeps take time, so each job has exactly the cause that it is given.

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

// newTimedApp emits each line as a key. Its Reduce takes keyDuration for each key, and 1 ms
// for every 100 values.
func newTimedApp(keyDuration time.Duration, value string) *App {
	return &App{
		ID:  "timed",
		Map: func(t *Task, line []byte) error { t.Emit(line, []byte(value)); return nil },
		Reduce: func(t *Task, key []byte, values iter.Seq[[]byte]) error {
			valueCount := 0
			for range values {
				valueCount++
			}
			time.Sleep(keyDuration + time.Duration(valueCount/100)*time.Millisecond)
			return nil
		},
	}
}

func (s *testCluster) diagnoseJob() status.Diagnosis {
	s.t.Helper()
	_, err := s.waitForJob()
	requireNoError(s.t, err)
	snapshot := s.coordinator.Snapshot(false)
	return snapshot.Diagnose()
}

func expectDiagnosis(t *testing.T, d status.Diagnosis, remedy status.Remedy, parts ...string) {
	t.Helper()
	text := strings.Join(d.FormatLines(), "\n")
	if d.Remedy != remedy || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Errorf("got the remedy %q, expected %q and %q in\n%s", d.Remedy, remedy, parts, text)
	}
}

func TestDiagnosisOfReduce(t *testing.T) {
	distinctKeys := formatLines(2000, func(index int) string { return fmt.Sprint("key", index) })
	hotKey := distinctKeys + strings.Repeat("hot\n", 400_000)
	combiningApp := newTimedApp(4*time.Millisecond, "1")
	combiningApp.Combine = func(a, b int64) int64 { return a + b }
	for name, test := range map[string]struct {
		input   string
		reduces int
		app     *App
		remedy  status.Remedy
		parts   []string
	}{
		"slow app":     {distinctKeys, 0, newTimedApp(4*time.Millisecond, "1"), "", []string{"worker time: app "}},
		"few reduces":  {distinctKeys, 1, newTimedApp(4*time.Millisecond, "1"), status.AddReduces, []string{"app 25%, idle 75%", "1 task for 4 workers", "-reduces 16"}},
		"no combiner":  {hotKey, 0, newTimedApp(0, "1"), status.AddCombiner, []string{`heaviest keys: "hot" (about 1.`, "-combiner"}},
		"has combiner": {hotKey, 0, combiningApp, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newDefaultFixture(t, "txt", test.input)
				f.Reduces = test.reduces
				s := f.startCluster()
				s.startWorkers(test.app)
				expectDiagnosis(t, s.diagnoseJob(), test.remedy, test.parts...)
			})
		})
	}
}

func TestDiagnosisOfSlowFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expectDiagnosis(t, startSlowFileJob(t, 200*time.Second).diagnoseJob(), status.SplitFile, `log17.txt", which takes 82% of the duration of map`)
	})
	synctest.Test(t, func(t *testing.T) { expectDiagnosis(t, startSlowFileJob(t, 10*time.Second).diagnoseJob(), "") })
}

func TestAdviceUsesTheNameOfTheReducesFlag(t *testing.T) {
	phase := status.Phase{Name: "reduce", Tasks: 1, Seconds: 9}
	phase.Times, phase.Largest = status.Times{App: 9, Idle: 9}, &status.Partition{Count: 1}
	snapshot := Snapshot{Elapsed: 9, Phases: []status.Phase{phase}, Workers: make([]status.Worker, 2), ReducesFlag: "-numReduceTasks"}
	expectDiagnosis(t, snapshot.Diagnose(), status.AddReduces, "Try -numReduceTasks 8.")
}

func TestDiagnosisShowsTypedKeys(t *testing.T) {
	type cityYear struct {
		City string
		Year int
	}
	synctest.Test(t, func(t *testing.T) {
		s := newDefaultFixture(t, "txt", strings.Repeat("Oslo\n", 20_000)+"Rome\n").startCluster()
		s.startWorkers(&App{ID: "typed", Typed: app.Funcs[string, cityYear, string, string]{
			Map: func(line string, emit func(cityYear, string)) error {
				emit(cityYear{line, 2024}, "some text")
				return nil
			},
			Reduce: func(key cityYear, values iter.Seq[string], emit func(string)) error {
				for range values {
					time.Sleep(time.Millisecond / 4)
				}
				return nil
			},
		}})
		expectDiagnosis(t, s.diagnoseJob(), status.SplitKey, "heaviest keys: {City:Oslo Year:2024}", "the key {City:Oslo Year:2024} fills")
	})
}

func TestDiagnosisOfStages(t *testing.T) {
	group := newStage("Group", "Count", app.Funcs[*wordCount, int64, string, string]{
		Map: func(counted *wordCount, emit func(int64, string)) error {
			emit(counted.Count, counted.Word)
			return nil
		},
		Reduce: func(_ int64, words iter.Seq[string], _ func(string)) error {
			for range words {
				time.Sleep(time.Millisecond)
			}
			return nil
		},
	})
	synctest.Test(t, func(t *testing.T) {
		s := newDefaultFixture(t, "txt", formatLines(20_000, func(index int) string { return fmt.Sprintf("%09d", index) })).startCluster()
		s.startWorkers(&App{ID: "stages", Stages: []Stage{newCountStage(), group}})
		expectDiagnosis(t, s.diagnoseJob(), status.SplitKey, "heaviest keys: 1 (about", "of 2 Group reduce")
		if line := s.summary.FormatLine(); !strings.HasPrefix(line, "1 input (200 kB)") {
			t.Errorf("got %q, expected the size of the input file", line)
		}
	})
}

func TestDiagnosisOfSlowDisk(t *testing.T) {
	for pathPart, expected := range map[string]struct {
		remedy   status.Remedy
		activity string
	}{"/spills/": {status.AddMemory, "spilling"}, "/log00.txt": {"", "reading"}, "/mr-out-": {"", "writing"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newDefaultFixture(t, "txt", formatLines(20_000, func(index int) string { return fmt.Sprint("key", index) }))
			f.Workers = 1
			s := f.startCluster()
			config := Worker{}.buildConfig(newTimedApp(0, "1"), s.listener.Dial)
			config.Memory = 128 << 10
			config.Disk.BeforeOperation = func(_, path string) error {
				if strings.Contains(path, pathPart) {
					time.Sleep(500 * time.Millisecond)
				}
				return nil
			}
			go worker.Run(t.Context(), config)
			expectDiagnosis(t, s.diagnoseJob(), expected.remedy, "worker time: "+expected.activity)
		})
	}
}

// Syncs, like uploads, overlap with later tasks until too many are pending.
func TestWaitForSyncsCountsAsWriting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newDefaultFixture(t, "txt", "a\n").startCluster()
		config := Worker{}.buildConfig(newTimedApp(0, "1"), s.listener.Dial)
		config.Disk.BeforeOperation = func(operation, path string) error {
			if operation == "sync" && strings.Contains(path, "/mr-out-") {
				time.Sleep(5 * time.Second)
			}
			return nil
		}
		go worker.Run(t.Context(), config)
		if writing := s.diagnoseJob().Times.Writing; s.summary.Seconds < 10 || writing < 0.9*s.summary.Seconds || writing > 1.01*s.summary.Seconds {
			t.Errorf("got %v s of writing in a job of %v s, expected about all of at least 10 s", writing, s.summary.Seconds)
		}
	})
}

// Decoding cannot be made to sleep, but bzip2 takes a hundred times as long as an empty Map.
// Workers decode eight files, and the coordinator decodes a single one.
func TestDiagnosisOfDecoding(t *testing.T) {
	compressor := exec.Command("bzip2")
	compressor.Stdin = strings.NewReader(formatLines(100, func(int) string { return formatRandomText(10_000) }))
	compressed, err := compressor.Output()
	if err != nil {
		t.Skipf("running bzip2: %v", err)
	}
	for _, contents := range [][]string{slices.Repeat([]string{string(compressed)}, 8), {strings.Repeat(string(compressed), 8)}} {
		f := newDefaultFixture(t, "bz2", contents...)
		f.Workers = 2
		s := f.startCluster()
		s.startWorker(&App{ID: "empty", Map: func(*Task, []byte) error { return nil }, Combine: func(a, _ int64) int64 { return a }})
		s.diagnoseJob()
		snapshot := s.coordinator.Snapshot(false)
		snapshot.Phases, snapshot.Elapsed = snapshot.Phases[:1], 60 // without the syncs of the reduces, and long enough for advice
		expectDiagnosis(t, snapshot.Diagnose(), status.UseDecoder, "-decoder 'lbzip2 -dc'")
	}
}

func formatRandomText(size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = 'a' + byte(rand.IntN(26))
	}
	return string(text)
}
