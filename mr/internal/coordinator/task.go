package coordinator

// A task is a state machine under its own lock:
//
//	           schedule       startAttempt         handleReport
//	unscheduled ─────▶ idle ───────────────▶ running ─────────▶ done
//	     ▲              ▲ ▲  its last attempt │   ▲               │
//	     │              │ └─ fails or is lost ┘   └─ a backup     │
//	     │              └──── reopen (output corrupt or stale) ───┤
//	     └─────────────────── revokeCommit (the app has changed) ─┘
//
// Exactly-once processing rests on one invariant: only a running attempt can commit,
// and a commit ends all attempts of its task, under the same lock.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/status"
)

// The numbers of unsuccessful attempts of one task at which the job fails.
const (
	MaxFailedAttempts = 4  // by an error, a panic or a timeout, unless the workers are at fault
	MaxLostAttempts   = 20 // by a dead or silent worker, which the task may not have caused
)

// SlowFailureThreshold is how long a failed attempt must have run for its cause to be
// logged at once. Other causes are reported when the task is done or fails the job.
const SlowFailureThreshold = 5 * time.Second

type taskState int

const (
	unscheduled taskState = iota // not yet given to the scheduler
	idle
	running
	done
)

// taskServices is all that tasks and their attempts use of the rest of the coordinator.
type taskServices struct {
	job      *job
	queue    taskQueue
	store    attemptStore
	observer attemptObserver
	health   *healthTracker

	progressTimeout   time.Duration // 0 for none
	allowsEarlyBackup bool
}

// A taskQueue finds workers for tasks; see [scheduler].
type taskQueue interface {
	addTasks(s *stage, tasks ...*task)
	addPending(s *stage, delta int)
	offerTask(t *task, isBackup bool)
	estimateDuration(t *task) (estimate time.Duration, isKnown bool)
}

// An attemptStore keeps the files and commits of attempts; see [committer].
type attemptStore interface {
	createAttempt() (id, directory string, err error)
	commitAttempt(a *attempt, report *protocol.Report) (*taskresult.Commit, error)
	recordCommit(commit *taskresult.Commit) error
	discardAttempt(a *attempt)
	addCommit(t *task, commit *taskresult.Commit, isResumed bool)
	removeCommit(t *task, commit *taskresult.Commit)
}

// An attemptObserver is told about attempts, and influences nothing; see [jobStatistics].
type attemptObserver interface {
	recordDiscoveryStart(f *feeder)
	recordDiscoveryEnd(f *feeder)
	recordNewTask(t *task)
	recordStart(a *attempt, isBackup bool)
	recordHeartbeat(a *attempt, heartbeat protocol.Heartbeat)
	recordReport(a *attempt, report *protocol.Report)
	recordEnd(a *attempt, note string)
}

type task struct {
	*taskServices
	stage     *stage
	index     int   // X of a map, Y of a reduce
	inputSize int64 // in bytes; set when its stage starts
	isQueued  bool  // guarded by the scheduler's lock

	// These are set if the task reads a chunk of a sequential source; see feeder.go.
	chunk       *taskChunk
	inputDigest string
	chunkName   atomic.Pointer[string]

	// These are set if the task shares a file of rows with the previous or the next; see rowchain.go.
	rowLink   *rowLink
	successor *task

	// commit is the latest, even while the task runs again. allFailures is failedAttempts
	// and lostAttempts. Both are written under mu, and can be read without it.
	commit      atomic.Pointer[taskresult.Commit]
	allFailures atomic.Pointer[[]attemptFailure]

	mu                           sync.Mutex
	state                        taskState
	runningAttempts              []*attempt
	attemptCount, reopenCount    int
	failedAttempts, lostAttempts []attemptFailure
	isUnverified                 bool // its commit comes from the journal or the cache; see verify.go
	isResumed                    bool // its commit comes from the journal
	isProbing                    bool // the next successful attempt sets probeResult and is not committed
	probeResult                  taskresult.Result
	bypassCache                  bool
}

// String names the task and its input.
func (t *task) String() string {
	if t.stage.isDriver { // its only task
		return t.stage.name
	}
	if inputName := t.stage.operation.getInputName(t); inputName != "" {
		return fmt.Sprintf("%s %d (%s)", t.stage.name, t.index, inputName)
	}
	return fmt.Sprintf("%s %d", t.stage.name, t.index)
}

// schedule makes an unscheduled task idle or, with isProbing, a done one.
func (t *task) schedule(isProbing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state, t.isProbing = idle, isProbing
}

// startAttempt returns a new attempt on w, or nil if the task needs none there.
func (t *task) startAttempt(w *remoteWorker) *attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	isOnSameWorker := func(a *attempt) bool { return a.worker == w }
	isBackup := t.state == running && t.needsBackup() && !slices.ContainsFunc(t.runningAttempts, isOnSameWorker)
	if t.job.ctx.Err() != nil || t.state != idle && !isBackup || t.rowLink != nil && t.rowLink.isWaiting || !t.chunk.claimInput() {
		return nil
	}
	t.attemptCount++
	a, err := newAttempt(t, w)
	if err != nil {
		t.job.stop(newDiskError("starting "+t.String(), err))
		return nil
	}
	t.observer.recordStart(a, isBackup)
	t.state = running
	t.runningAttempts = append(t.runningAttempts, a)
	t.job.background.Go(a.watchDeadline)
	return a
}

// handleReport applies report if a is still running, and returns whether a is committed.
// Duplicate and late reports have no effect.
func (t *task) handleReport(a *attempt, report *protocol.Report) (isCommitted bool) {
	failure := report.Failure
	if err := t.stage.validateReport(a, report); err != nil {
		failure = &protocol.Failure{Message: fmt.Sprintf("invalid report for %v: %v", t, err)}
	}
	t.observer.recordReport(a, report)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case a.outcome != status.Live:
	case failure == nil && t.isProbing:
		t.state, t.isProbing, t.probeResult = done, false, report.Result
		t.cancelAttempts("ran only to verify output of an earlier run")
		t.finishRun()
	case failure == nil:
		t.commitAttempt(a, report)
	case failure.Kind == protocol.CorruptMapOutput:
		a.recoverInputs(failure)
		t.endAttempt(a, status.Cancelled, failure.Message)
	default:
		t.failAttempt(a, failure)
	}
	return a.outcome == status.Committed
}

// commitAttempt makes the task done with the output of a. The caller holds mu.
func (t *task) commitAttempt(a *attempt, report *protocol.Report) {
	commit, err := t.store.commitAttempt(a, report)
	if err != nil {
		t.job.stop(newDiskError("committing "+t.String(), err))
		return
	}
	t.state, t.isUnverified, t.isResumed = done, commit.Cached, false
	if t.rowLink != nil {
		t.rowLink.isWaiting = false
	}
	t.commit.Store(commit)
	t.endAttempt(a, status.Committed, "")
	t.cancelAttempts("another attempt was first")
	if count := len(t.failedAttempts); count > 0 {
		last := t.failedAttempts[count-1]
		t.job.logf("%v is done, though its %v failed: %s", t, last.attemptName, strings.TrimSpace(last.cause))
	}
	for _, message := range t.health.recordCommit(a.worker.health, t.getFailures()) {
		t.job.Log(message)
	}
	t.acceptCommits(idle)
	t.finishRun()
}

// finishRun releases the input of a task that is done. The caller holds mu.
func (t *task) finishRun() {
	t.chunk.releaseFiles()
	t.queue.addPending(t.stage, -1)
}

// restoreCommit makes the task done with a commit from the journal, before any worker runs.
func (t *task) restoreCommit(commit *taskresult.Commit) {
	t.state, t.isUnverified, t.isResumed = done, true, true
	t.commit.Store(commit)
	t.acceptCommits(unscheduled)
}

// getFailures returns the failed and lost attempts. It needs no lock.
func (t *task) getFailures() []attemptFailure {
	if failures := t.allFailures.Load(); failures != nil {
		return *failures
	}
	return nil
}

// recordFailure appends to history, which is t.failedAttempts or t.lostAttempts.
func (t *task) recordFailure(history *[]attemptFailure, a *attempt, cause string) {
	*history = append(*history, attemptFailure{a.String(), a.worker.health, time.Now(), cause})
	t.allFailures.Store(new(slices.Concat(t.failedAttempts, t.lostAttempts)))
}

// failAttempt ends a, and stops the job if no retry can succeed. The caller holds mu.
func (t *task) failAttempt(a *attempt, failure *protocol.Failure) {
	if t.abandonGuess(a) {
		return
	}
	t.recordFailure(&t.failedAttempts, a, failure.Message)
	switch count := len(t.failedAttempts); {
	case failure.Kind == protocol.InputFailure:
		t.job.stop(errors.New(failure.Message))
	case count == 1 && time.Since(a.startTime) >= SlowFailureThreshold:
		t.job.logf("%v failed, and will be tried again: %s", t, getFirstLine(failure.Message))
	case count >= MaxLostAttempts, count >= MaxFailedAttempts && t.health.isTaskAtFault(t.failedAttempts):
		t.job.stop(classifiedError{errors.New(formatFailureHistory(t, "failed", t.failedAttempts)), ErrTaskFailed})
	}
	t.endAttempt(a, status.Errored, failure.Message)
}

// markAttemptLost ends an attempt whose worker is dead or silent. Only a worker's latest
// attempt runs the app, so only that one counts towards MaxLostAttempts.
func (t *task) markAttemptLost(a *attempt, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.outcome != status.Live {
		return
	}
	if t.job.ctx.Err() != nil {
		t.endAttempt(a, status.Cancelled, "the job has ended")
		return
	}
	if t.abandonGuess(a) {
		t.job.logf("%v lost its %v: %s", t, a, reason)
		return
	}
	if a.worker.latestAttempt.Load() == a {
		t.recordFailure(&t.lostAttempts, a, reason)
	}
	if len(t.lostAttempts) < MaxLostAttempts {
		t.job.logf("%v lost its %v: %s", t, a, reason)
	} else {
		history := formatFailureHistory(t, "was lost", t.lostAttempts)
		t.job.stop(classifiedError{fmt.Errorf("%s\nthe app may exit, crash or run out of memory on this input", history), ErrTaskFailed})
	}
	t.endAttempt(a, status.Lost, reason)
}

// endAttempt is the only way in which an attempt stops running. The caller holds mu.
func (t *task) endAttempt(a *attempt, outcome status.Outcome, note string) {
	a.outcome = outcome
	close(a.ended)
	t.observer.recordEnd(a, note)
	t.runningAttempts = slices.DeleteFunc(t.runningAttempts, func(other *attempt) bool { return other == a })
	if t.state == running && len(t.runningAttempts) == 0 {
		t.state = idle
		t.queue.offerTask(t, false)
	}
}

func (t *task) cancelAttempts(note string) {
	for len(t.runningAttempts) > 0 {
		t.endAttempt(t.runningAttempts[0], status.Cancelled, note)
	}
}

// reopen runs the task again if commit is still its commit, and returns how often the
// task has been reopened.
func (t *task) reopen(commit *taskresult.Commit) (reopenCount int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state == done && t.commit.Load() == commit {
		t.reopenCount++
		t.undoCommit(idle)
		t.queue.addTasks(t.stage, t)
	}
	return t.reopenCount
}

// revokeCommit makes the task unscheduled if it is done.
func (t *task) revokeCommit() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state == done {
		t.undoCommit(unscheduled)
	}
}

// undoCommit moves a done task to state. The caller holds mu.
func (t *task) undoCommit(state taskState) {
	t.state = state
	t.bypassCache = true // an entry of another origin would be unverified
	if !t.rowLink.isUnverified() {
		t.store.removeCommit(t, t.commit.Load())
	}
}
