package mr

// The simulation runs the real coordinator and real workers on real files, in a
// synctest bubble, where minutes pass in milliseconds. A seed picks the job, the
// kinds of fault, and a stream of random numbers for each process, from which come
// its delays and faults. Delays differ by nanoseconds, so that events rarely tie.
// Those that do, such as the deadlines of attempts that began together, are ordered
// by Go's scheduler: about one seed in five has a few variants.

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/status"
)

func TestSimulation(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{} // in how many schedules
	schedules := forEachSeed(t, 2000, func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, seed)
			s.runSchedule()
			mu.Lock()
			defer mu.Unlock()
			for event := range s.seen {
				seen[event]++
			}
		})
	})
	t.Logf("of %d schedules: %v", schedules, seen)
	for _, event := range append(listFaultKinds(), listExpectedEffects()...) {
		if seen[event] < schedules/200 {
			t.Errorf("only %d of %d schedules had %q", seen[event], schedules, event)
		}
	}
}

// What the faults must drive the engine to do.
const (
	eventBackupCommitted        = "backup won"
	eventAttemptLost            = "attempt lost"
	eventLateReport             = "lost attempt reported"
	eventMapRedone              = mapPhase + " redone"
	eventReduceRedone           = reducePhase + " redone"
	eventRestart                = "stages started from scratch"
	eventTaskResumed            = "task resumed"
	eventWorkerRejoined         = "worker rejoined"
	eventTaskProbed             = "reused task verified"
	eventPublicationInterrupted = "publication interrupted"
)

func listExpectedEffects() []string {
	return []string{eventBackupCommitted, eventAttemptLost, eventLateReport, eventMapRedone, eventReduceRedone, eventRestart, eventTaskResumed, eventWorkerRejoined, eventTaskProbed, eventPublicationInterrupted}
}

// maxSimulatedTime is far more simulated time than any schedule needs.
const maxSimulatedTime = time.Hour

// A simulation is one schedule.
type simulation struct {
	*fixture
	seed             uint64
	begin            time.Time
	earlier          map[string]string // results to be replaced
	ordered          bool              // the app has total order
	nondeterministic bool              // the app is not deterministic
	hasStages        bool              // the app is newStagedApp
	rates            map[string]float64
	hasEnded         atomic.Bool
	summary          *Summary     // of its last coordinator
	died             bool         // which was killed while cleaning up
	synced           atomic.Int64 // how much of the journal would outlast a power failure

	hasFaultyHost bool
	hasFailedRun  atomic.Bool

	mu       sync.Mutex
	trace    []string
	seen     map[string]int          // faults and effects
	budget   map[string]int          // faults that may still occur
	listener *transport.PipeListener // of the latest coordinator
	corrupt  map[int]bool            // maps
	reported map[string]bool         // attempts whose report of success has been answered
	versions int64                   // of a nondeterministic app's output
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	d := newRandomSource(seed, "job")
	s := &simulation{
		fixture: newFixture(t, 1+d.drawInt(4)), seed: seed, begin: time.Now(),
		seen: map[string]int{}, corrupt: map[int]bool{}, reported: map[string]bool{}, listener: transport.NewPipeListener(),
	}
	s.listener.Close() // no coordinator yet
	s.Reduces, s.Workers, s.Timeout = 1+d.drawInt(3), 1+d.drawInt(3), time.Minute
	s.MapOnly, s.Keep, s.Overwrite = d.drawBool(0.1), d.drawBool(0.5), d.drawBool(0.5)
	s.ordered, s.nondeterministic = d.drawBool(0.2), d.drawBool(0.5)
	if s.hasStages = seed%16 == 0; s.hasStages {
		s.MapOnly = false
	}
	s.Log = func(message string) {
		if s.tracef("coordinator: %s", message); strings.Contains(message, "data of an earlier stage is lost") {
			s.recordEvent(eventRestart)
		}
	}
	s.pickFaults(d)
	s.hasFaultyHost = s.shouldInjectFault(d, faultyHost, "the start")
	if d.drawBool(0.3) { // a sequential source of three chunks
		var text strings.Builder
		for chunk := range 3 {
			fmt.Fprintln(&text, getFirstLine(100+chunk))
			for range s.Split / 4 {
				fmt.Fprintf(&text, "%05x", d.drawInt(1<<20))
			}
			fmt.Fprintln(&text)
		}
		writeGzip(t, s.Inputs[d.drawInt(len(s.Inputs))], text.String())
	}
	if s.Overwrite {
		s.earlier = map[string]string{"mr-out-0": "earlier 0\n", "mr-out-5": "earlier 5\n", "_SUCCESS": `{"version":1,"job":"earlier","files":[{"name":"mr-out-0"},{"name":"mr-out-5"}]}`}
		requireNoError(t, os.Mkdir(s.Out, 0o777))
		for name, content := range s.earlier {
			requireNoError(t, os.WriteFile(filepath.Join(s.Out, name), []byte(content), 0o666))
		}
	}
	return s
}

func (s *simulation) tracef(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trace = append(s.trace, fmt.Sprintf("%14.9f ", time.Since(s.begin).Seconds())+fmt.Sprintf(format, args...))
}

func (s *simulation) recordEvent(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[event]++
}

// runSchedule starts coordinators until one has finished the job, and checks the outcome.
func (s *simulation) runSchedule() {
	defer func() {
		if s.t.Failed() || *seedFlag > 0 {
			s.t.Log("\n" + strings.Join(s.trace, "\n"))
		}
	}()
	ctx, cancel := context.WithTimeoutCause(s.t.Context(), maxSimulatedTime, fmt.Errorf("it has not ended in %v", maxSimulatedTime))
	defer cancel()
	var workers sync.WaitGroup
	for i := range s.Workers {
		workers.Go(func() { s.superviseWorker(ctx, i, false) })
	}
	if s.hasFaultyHost {
		workers.Go(func() { s.superviseWorker(ctx, s.Workers, true) })
	}
	var runs []Snapshot
	for finished := false; !finished && !s.t.Failed(); {
		var last Snapshot
		last, finished = s.runCoordinator(ctx, len(runs))
		runs = append(runs, last)
		s.checkUnmixed()
	}
	s.hasEnded.Store(true)
	workers.Wait()
	time.Sleep(maxSimulatedTime) // whatever was frozen, hung or delayed resumes

	s.checkRedone(runs)
	if s.summary != nil {
		s.checkLeftovers()
		s.checkCountedVersions()
	}
}

// checkUnmixed holds at any moment: earlier and new results never lie side by
// side, and _SUCCESS is there only with all of either.
func (s *simulation) checkUnmixed() {
	now, earlier := s.readPublishedFiles(), 0
	for name, content := range now {
		if content != "" && s.earlier[name] == content {
			earlier++
		}
	}
	summary, err := manifest.ReadSummary(s.Out)
	switch {
	case maps.Equal(now, s.earlier):
	case earlier > 0 && (earlier < len(now) || err == nil), err == nil && len(now) != len(summary.Files)+1:
		s.t.Errorf("the output directory holds %q", now)
	case err != nil:
		s.recordEvent(eventPublicationInterrupted)
	}
}

// checkCountedVersions lets the counters say which version of each map was counted. The
// results must be made of those versions alone.
func (s *simulation) checkCountedVersions() {
	success, err := manifest.ReadSummary(s.Out)
	requireNoError(s.t, err)
	s.checkResults(s.newApp(func(line string) int64 { return success.Counters[line] }), s.summary, nil)
	for name, n := range s.summary.Counters {
		if actual := success.Counters[strings.ToValidUTF8(name, "\ufffd")]; actual != n {
			s.t.Errorf("_SUCCESS has %d for the counter %q, not %d", actual, name, n)
		}
	}
}

// checkRedone makes sure that no task actual an attempt after its commit, unless its
// output was corrupt, its commit forgotten, or another map's output replaced.
func (s *simulation) checkRedone(runs []Snapshot) {
	mayRedoAnyTask := s.seen[powerFailure] > 0 || (s.nondeterministic || s.hasStages) && len(s.corrupt) > 0
	type taskID struct {
		phase string
		task  int
	}
	committed := map[taskID]bool{}
	for _, run := range runs {
		ends := map[taskID]float64{} // of this run's commits; a backup starts before that
		for _, a := range run.Attempts {
			p := taskID{a.Phase, a.Task}
			if a.Probe {
				s.recordEvent(eventTaskProbed)
			} else if committed[p] && a.Start >= ends[p] {
				s.recordEvent(a.Phase + " redone")
				isNewJob := a.Phase == "driver 1" && s.hasFailedRun.Load() // a job that fails without other commits is not kept
				if !mayRedoAnyTask && !isNewJob && !(a.Phase == mapPhase && s.corrupt[a.Task]) {
					s.t.Errorf("%s %d was committed, and yet ran again", a.Phase, a.Task)
				}
			}
			switch a.Outcome {
			case status.Live:
				s.t.Errorf("an attempt at %s %d outlived its coordinator", a.Phase, a.Task)
			case status.Lost:
				s.recordEvent(eventAttemptLost)
				if s.reported[a.ID] {
					s.recordEvent(eventLateReport)
				}
			case status.Committed:
				committed[p], ends[p] = true, a.End
				if a.Backup {
					s.recordEvent(eventBackupCommitted)
				}
			}
		}
		if slices.ContainsFunc(run.Phases, func(p status.Phase) bool { return p.Resumed > 0 }) {
			s.recordEvent(eventTaskResumed)
		}
	}
}

func (s *simulation) checkLeftovers() {
	entries, _ := os.ReadDir(s.getWorkPath(""))
	for _, e := range entries {
		name := e.Name()
		kept := slices.Contains([]string{"lock", "journal", "new", "old"}, name) || strings.HasPrefix(name, "mr-")
		if !s.died && !(s.Keep && kept) {
			s.t.Errorf("%s is left in the work directory", name)
		}
	}
}

// newApp returns newWordsApp. For the first line of an input it also emits a version,
// under keys that depend on it, and counts it.
func (s *simulation) newApp(version func(line string) int64) *App {
	if s.hasStages {
		return s.newStagedApp(version)
	}
	a := newHookedApp(func(t *Task, line string) error {
		if strings.HasPrefix(line, "file") {
			v := version(line)
			t.Count(line, v)
			if s.seed%8 == 0 {
				t.EmitTo(fmt.Sprint("version=", v%3), fmt.Sprint(line, v))
			}
			for k := range 1 + v%3 {
				t.EmitInt(fmt.Append(nil, "v", (v+k)%5), v)
			}
		}
		return nil
	})
	a.TotalOrder = s.ordered
	return a
}

func (s *simulation) allocateVersion() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nondeterministic {
		s.versions++
	}
	return 1 + s.versions
}
