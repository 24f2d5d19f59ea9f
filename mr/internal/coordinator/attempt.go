package coordinator

import (
	"fmt"
	"slices"
	"time"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/status"
)

// The conditions under which a task gets a backup attempt.
const (
	stragglerCheckInterval = 250 * time.Millisecond
	minBackupDelay         = time.Second      // below this, slowness is noise
	stallThreshold         = 10 * time.Second // also the delay if an early backup is not allowed
	stragglerFactor        = 2.5              // times the estimated duration
	maxRunningAttempts     = 3                // of one task
)

// An attempt is one execution of a task by one worker.
type attempt struct {
	id, directory        string
	task                 *task
	worker               *remoteWorker
	number               int // 1 for the task's first
	startTime            time.Time
	statusIndex          int         // in the snapshot's Attempts
	mapOutputs           mapOutputs  // what it reads, if its stage has a shuffle
	chunkSplit           input.Split // what it reads, if its task has a chunk
	rowStart             int64       // see [input.FileRange.RowStart]
	isProbe, bypassCache bool        // see [protocol.Assignment]

	heartbeatReceived chan struct{}
	ended             chan struct{} // closed when outcome is final

	// Guarded by the task's lock.
	outcome       status.Outcome
	lastHeartbeat protocol.Heartbeat
	lastProgress  time.Time
}

// newAttempt creates the directory of an attempt. The caller holds the task's lock.
func newAttempt(t *task, w *remoteWorker) (*attempt, error) {
	id, directory, err := t.store.createAttempt()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	a := &attempt{
		id: id, directory: directory, task: t, worker: w, number: t.attemptCount, startTime: now, lastProgress: now,
		heartbeatReceived: make(chan struct{}, 1), ended: make(chan struct{}), outcome: status.Live,
		isProbe: t.isProbing, bypassCache: t.bypassCache, rowStart: t.getRowStart(),
	}
	if shuffle := t.stage.shuffle; shuffle != nil {
		a.mapOutputs = shuffle.listOutputs()
	}
	if t.chunk != nil {
		a.chunkSplit = t.chunk.decoded.Split
	}
	w.latestAttempt.Store(a)
	return a, nil
}

func (a *attempt) String() string { return fmt.Sprintf("attempt %d on %s", a.number, a.worker.name) }

// buildAssignment returns the instructions for the attempt's worker.
func (a *attempt) buildAssignment() protocol.Assignment {
	s := a.task.stage
	assignment := protocol.Assignment{
		AttemptID: a.id, Directory: a.directory, Stage: s.name, TaskIndex: a.task.index, WritesResult: s.output.isResult(), WritesDataset: s.writesDataset,
		IsProbe: a.isProbe, BypassCache: a.bypassCache, CacheOrigin: a.task.job.runID,
	}
	s.operation.describeTask(a, &assignment)
	if output, isPartitioned := s.output.(partitionedOutput); isPartitioned && assignment.Map != nil {
		assignment.Map.Packs, assignment.Map.MaxCheckpoints = output.packs, s.checkpointCount
	}
	return assignment
}

// watchDeadline is the attempt's goroutine. It enforces the deadline while the attempt
// runs, and afterwards removes the files that are no longer needed.
func (a *attempt) watchDeadline() {
	t, deadline := a.task, a.task.job.Deadline
	deadlineTimer, stragglerTicker := time.NewTimer(deadline), time.NewTicker(stragglerCheckInterval)
	defer deadlineTimer.Stop()
	defer stragglerTicker.Stop()
	for {
		select {
		case <-a.heartbeatReceived:
			deadlineTimer.Reset(deadline)
		case <-deadlineTimer.C:
			// Heartbeats wait behind a large report on the worker's connection.
			if silence := time.Since(a.worker.transfer.GetLastTransferTime()); silence < deadline {
				deadlineTimer.Reset(deadline - silence)
			} else {
				t.markAttemptLost(a, fmt.Sprintf("the worker was silent for %v", deadline))
			}
		case <-a.worker.ctx.Done():
			t.markAttemptLost(a, "the worker died or its connection broke")
		case <-stragglerTicker.C:
			t.checkStraggler()
		case <-a.ended:
			if a.outcome != status.Committed {
				trySend(a.worker.attemptCancelled, struct{}{})
				t.store.discardAttempt(a)
			} else if shuffle := t.stage.shuffle; shuffle != nil {
				shuffle.releaseInputs(a)
			}
			return
		}
	}
}

// handleHeartbeat renews the deadline of a and enforces the progress timeout. It returns
// whether a is still running.
func (t *task) handleHeartbeat(a *attempt, heartbeat protocol.Heartbeat) (isRunning bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.outcome != status.Live {
		return false
	}
	trySend(a.heartbeatReceived, struct{}{})
	t.observer.recordHeartbeat(a, heartbeat)
	if heartbeat.MadeProgress || heartbeat.IsSyncing {
		a.lastProgress = time.Now()
	}
	a.lastHeartbeat = heartbeat
	if t.progressTimeout > 0 && time.Since(a.lastProgress) >= t.progressTimeout {
		message := fmt.Sprintf("the attempt made no I/O progress for %v; increase -timeout or set it to 0", t.progressTimeout)
		t.failAttempt(a, &protocol.Failure{Kind: protocol.AppFailure, Message: message})
		return false
	}
	return true
}

// checkStraggler requests a backup attempt if the task needs one.
func (t *task) checkStraggler() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state == running && t.needsBackup() {
		t.queue.offerTask(t, true)
	}
}

// needsBackup reports whether the task's only attempt is slow, or all of them are stalled.
func (t *task) needsBackup() bool {
	isProgressing := func(a *attempt) bool { return time.Since(a.lastProgress) < stallThreshold }
	if !slices.ContainsFunc(t.runningAttempts, isProgressing) {
		return len(t.runningAttempts) < maxRunningAttempts
	}
	a, minDelay := t.runningAttempts[0], minBackupDelay
	if !t.allowsEarlyBackup || a.lastHeartbeat.IsSyncing {
		minDelay = stallThreshold // a second call may have side effects, or only add to the disk's load
	}
	estimate, isKnown := t.queue.estimateDuration(t)
	return len(t.runningAttempts) == 1 && isKnown && time.Since(a.startTime) > max(minDelay, time.Duration(stragglerFactor*float64(estimate)))
}

// trySend sends value unless the buffer of c is full.
func trySend[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}
