package coordinator

import (
	"context"
	"slices"
	"sync"
	"time"

	"mapreduce/mr/internal/protocol"
)

// A scheduler assigns tasks to idle workers, and routes their reports and heartbeats.
// It serves only the earliest stage that has pending tasks, so no reduce starts while
// a map runs again. A queued task may be done by the time that it is taken: the task
// itself decides whether an attempt starts.
type scheduler struct {
	job      *job // whose end stops the waits of runStage
	health   *healthTracker
	attempts sync.Map // every *attempt of this run, by ID

	mu      sync.Mutex
	queues  []*stageQueue // in running order
	changed chan struct{} // closed when a waiter's condition may have become true
}

// A stageQueue is the scheduler's state for one stage.
type stageQueue struct {
	stage        *stage
	readyTasks   []*task // those that need an attempt, in order
	pendingCount int     // tasks that have been added and are not done, and feeders that may add more

	// Totals of the tasks that this run has computed, without resumed and cached ones.
	measuredCount                  int
	measuredSeconds, measuredBytes float64
}

func newScheduler(j *job, health *healthTracker) *scheduler {
	return &scheduler{job: j, health: health}
}

// addStages appends stages, before any of their tasks is added.
func (s *scheduler) addStages(stages []*stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, st := range stages {
		st.queue = &stageQueue{stage: st}
		s.queues = append(s.queues, st.queue)
	}
}

// removeStages forgets all stages.
func (s *scheduler) removeStages() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues = nil
}

// runStage returns when all tasks of st are committed, from current inputs, and verify has revoked none.
func (s *scheduler) runStage(st *stage, verify func(*stage) error) error {
	if err := st.prepareTasks(); err != nil {
		return err
	}
	for {
		if err := verify(st); err != nil {
			return err
		}
		tasks := st.listUnscheduledTasks()
		if mayGrow := st.requestDiscovery(); len(tasks) == 0 && !mayGrow {
			break
		}
		err := s.runTasks(st, tasks, false)
		if st.collectTasks(); err != nil {
			return err
		}
	}
	for st.redoStaleTasks() {
		if err := s.waitForTasks(); err != nil {
			return err
		}
	}
	st.isComplete.Store(true)
	return nil
}

// runTasks queues tasks of st and waits for them. With isProbing, their output is not committed.
func (s *scheduler) runTasks(st *stage, tasks []*task, isProbing bool) error {
	for _, t := range tasks {
		t.schedule(isProbing)
	}
	s.addTasks(st, tasks...)
	return s.waitForTasks()
}

// addTasks queues idle tasks of st, which are pending until they are done. A task
// that reads a chunk is queued later, by its feeder.
func (s *scheduler) addTasks(st *stage, tasks ...*task) {
	s.addPending(st, len(tasks))
	for _, f := range st.feeders {
		f.requestChunks(tasks)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	q := st.queue
	for _, t := range tasks {
		if !t.isQueued && t.chunk == nil {
			t.isQueued = true
			q.readyTasks = append(q.readyTasks, t)
		}
	}
	s.wakeWaiters()
}

// offerTask queues a pending task for another attempt. A retry goes first, so that a
// job that must fail does so early. A backup goes last, so that it takes only a worker
// with nothing else to do. Chunks go first too, in order, since their decoder waits for them.
func (s *scheduler) offerTask(t *task, isBackup bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.isQueued {
		return
	}
	t.isQueued = true
	if q := t.stage.queue; isBackup {
		q.readyTasks = append(q.readyTasks, t)
	} else {
		position := 0
		for t.chunk != nil && position < len(q.readyTasks) && q.readyTasks[position].chunk != nil && q.readyTasks[position].index < t.index {
			position++
		}
		q.readyTasks = slices.Insert(q.readyTasks, position, t)
	}
	s.wakeWaiters()
}

// addPending adds delta to the number of tasks and feeders for which st is waiting.
func (s *scheduler) addPending(st *stage, delta int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := st.queue
	if q.pendingCount += delta; q.pendingCount == 0 {
		s.wakeWaiters()
	}
}

// assignTask waits until an attempt starts on w, or w.ctx ends.
func (s *scheduler) assignTask(w *remoteWorker) (protocol.Assignment, error) {
	for {
		t, err := s.takeTask(w)
		if err != nil {
			return protocol.Assignment{}, err
		}
		if a := t.startAttempt(w); a != nil {
			s.attempts.Store(a.id, a)
			return a.buildAssignment(), nil
		}
	}
}

// takeTask waits for a queued task for which w is a preferred worker. Preference changes
// with time, so declined tasks are considered again every stragglerCheckInterval.
func (s *scheduler) takeTask(w *remoteWorker) (t *task, err error) {
	var retryTimer *time.Timer
	err = s.waitUntil(w.ctx, func(q *stageQueue) bool {
		if q == nil || len(q.readyTasks) == 0 {
			return false
		}
		i := slices.IndexFunc(q.readyTasks, func(t *task) bool { return s.health.isPreferred(w.health, t.getFailures()) })
		if i < 0 {
			if retryTimer == nil {
				retryTimer = time.AfterFunc(stragglerCheckInterval, func() { s.addTasks(q.stage) })
			}
			retryTimer.Reset(stragglerCheckInterval)
			return false
		}
		t = q.readyTasks[i]
		copy(q.readyTasks[1:], q.readyTasks[:i])
		q.readyTasks, t.isQueued = q.readyTasks[1:], false
		return true
	})
	if retryTimer != nil {
		retryTimer.Stop()
	}
	return t, err
}

// findAttempt returns the attempt with the given ID, or nil if it is of an earlier run.
func (s *scheduler) findAttempt(id string) *attempt {
	value, _ := s.attempts.Load(id)
	a, _ := value.(*attempt)
	return a
}

// handleReport returns whether the reported attempt is committed.
func (s *scheduler) handleReport(report *protocol.Report) (isCommitted bool) {
	a := s.findAttempt(report.AttemptID)
	return a != nil && a.task.handleReport(a, report)
}

// handleHeartbeats returns the IDs of those attempts that are no longer running.
func (s *scheduler) handleHeartbeats(w *remoteWorker, heartbeats []protocol.Heartbeat) (endedIDs []string) {
	s.health.recordContact(w.health)
	for _, heartbeat := range heartbeats {
		if a := s.findAttempt(heartbeat.AttemptID); a == nil || !a.task.handleHeartbeat(a, heartbeat) {
			endedIDs = append(endedIDs, heartbeat.AttemptID)
		}
	}
	return endedIDs
}

// waitForTasks waits until no task is pending, or the job stops.
func (s *scheduler) waitForTasks() error {
	return s.waitUntil(s.job.ctx, func(q *stageQueue) bool { return q == nil })
}

// waitUntil calls condition after every change until it returns true. condition runs
// under the lock, and gets the earliest queue with pending tasks, or nil.
func (s *scheduler) waitUntil(ctx context.Context, condition func(*stageQueue) bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		var current *stageQueue
		if i := slices.IndexFunc(s.queues, func(q *stageQueue) bool { return q.pendingCount > 0 }); i >= 0 {
			current = s.queues[i]
		}
		if condition(current) {
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (s *scheduler) wakeWaiters() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func (s *scheduler) recordDuration(t *task, seconds float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := t.stage.queue
	q.measuredCount++
	q.measuredSeconds += seconds
	q.measuredBytes += float64(t.inputSize)
}

// estimateDuration returns the mean duration of the tasks of t's stage, scaled up if
// the input of t is larger than their mean.
func (s *scheduler) estimateDuration(t *task) (estimate time.Duration, isKnown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := t.stage.queue
	if q.measuredCount == 0 {
		return 0, false
	}
	seconds := q.measuredSeconds * max(1/float64(q.measuredCount), float64(t.inputSize)/max(q.measuredBytes, 1))
	const maxSeconds = 365 * 24 * 3600 // a Duration can overflow
	return time.Duration(min(seconds, maxSeconds) * float64(time.Second)), true
}
