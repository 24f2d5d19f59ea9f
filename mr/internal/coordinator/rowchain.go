package coordinator

// In CSV or a JSON array, only the reader of one range knows where the first record of the
// next range starts. So a map that starts within a file guesses, and its commit records
// where it started and ended. A commit is accepted once the previous task's is, and if it
// started where that one ended. Until then it is in no total, and no limit applies to it.
// After a wrong guess or a failure, the task runs again from the true offset, so guessing
// costs a task at most one more run.
//
// A goroutine that holds a task's lock may take that of a later task of the stage.

import (
	"mapreduce/mr/internal/input"
	"mapreduce/mr/status"
)

// A rowLink is the state of a task whose split starts within a file of rows. It is guarded
// by the task's lock.
type rowLink struct {
	split     input.Split
	start     int64 // the first record boundary from the start of split on; 0 until it is verified
	isWaiting bool  // the task gets no attempt until start is verified
}

// linkRowTasks links each planned task of s to the next one if that continues its last file.
func (s *stage) linkRowTasks(splits []input.Split) {
	for index, split := range splits {
		if split[0].Start > 0 {
			s.plannedTasks[index].rowLink = &rowLink{split: split}
			s.plannedTasks[index-1].successor = s.plannedTasks[index]
		}
	}
}

// isUnverified is false for a nil l, whose task starts at the start of a file.
func (l *rowLink) isUnverified() bool { return l != nil && l.start == 0 }

// getRowStart returns the [input.FileRange.RowStart] of a new attempt. The caller holds mu.
func (t *task) getRowStart() int64 {
	switch {
	case t.rowLink == nil:
		return 0
	case t.isProbing:
		return t.commit.Load().RowStart
	}
	return t.rowLink.start
}

// abandonGuess ends an unsuccessful attempt without counting it, if its start was a guess.
// The caller holds mu.
func (t *task) abandonGuess(a *attempt) (isAbandoned bool) {
	if t.rowLink == nil || a.rowStart != 0 {
		return false
	}
	t.rowLink.isWaiting = t.rowLink.isUnverified()
	t.endAttempt(a, status.Cancelled, "it did not succeed from a guessed record boundary")
	return true
}

// acceptCommits accepts the new commit of t if it can be verified, and then the commits that
// were waiting for it. A task that guessed wrongly moves to redoState. The caller holds mu.
func (t *task) acceptCommits(redoState taskState) {
	next, start := t.acceptCommit(redoState)
	for next != nil {
		current := next
		current.mu.Lock()
		link := current.rowLink
		if next = nil; link.isUnverified() {
			link.start = start
			if current.state == done {
				next, start = current.acceptCommit(redoState)
			} else if link.isWaiting && current.state == idle {
				current.queue.offerTask(current, false)
			}
			link.isWaiting = false
		}
		current.mu.Unlock()
	}
}

// acceptCommit is one step of acceptCommits. It returns the task whose start it has
// verified, if any, and that start. The caller holds mu.
func (t *task) acceptCommit(redoState taskState) (successor *task, start int64) {
	commit, link := t.commit.Load(), t.rowLink
	if link.isUnverified() {
		return nil, 0
	}
	if link != nil && commit.RowStart != link.split[0].NormalizeRowStart(link.start) {
		if t.state = redoState; redoState == idle {
			t.queue.addTasks(t.stage, t)
		}
		return nil, 0
	}
	t.store.addCommit(t, commit, t.isResumed)
	if link != nil && len(link.split) == 1 && commit.RowStart == input.NoRowStart {
		return t.successor, link.start // one record covers the whole range
	}
	return t.successor, commit.RowEnd
}
