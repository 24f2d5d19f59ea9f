package coordinator

// A failure may be the task's or the worker's. To tell them apart, a retry goes to
// the worker that has least in common with those that failed the task. A worker or
// group that keeps failing tasks which others then complete is excluded.

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// exclusionThreshold is how many tasks in a row a worker or group may fail that
	// others complete.
	exclusionThreshold = 3
	// exclusionPeriod is how long it then gets no task, unless no other worker is left.
	exclusionPeriod = 5 * time.Minute
)

// A healthRecord is the recent history of one worker or one group. A group is the
// workers of one host that have the same environment and working directory.
type healthRecord struct {
	lastCommit    time.Time // zero if there is none
	failureCount  int       // since lastCommit, of tasks that others completed
	excludedUntil time.Time
}

// A workerHealth is the health of a registered worker. Its tracker's lock guards it.
type workerHealth struct {
	name, host  string
	own, group  *healthRecord
	lastContact time.Time
}

// An attemptFailure is an attempt that failed or was lost.
type attemptFailure struct {
	attemptName string // for messages
	worker      *workerHealth
	time        time.Time
	cause       string
}

// A healthTracker decides which workers may run a task.
type healthTracker struct {
	deadline time.Duration // after which a silent worker is not waited for

	mu           sync.Mutex
	workers      []*workerHealth // that are connected
	groups       map[[2]string]*healthRecord
	hasExclusion bool
}

func newHealthTracker(deadline time.Duration) *healthTracker {
	return &healthTracker{deadline: deadline, groups: map[[2]string]*healthRecord{}}
}

func (h *healthTracker) addWorker(name, host, environment string) *workerHealth {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := [2]string{host, environment}
	if h.groups[key] == nil {
		h.groups[key] = new(healthRecord)
	}
	w := &workerHealth{name: name, host: host, own: new(healthRecord), group: h.groups[key], lastContact: time.Now()}
	h.workers = append(h.workers, w)
	return w
}

func (h *healthTracker) removeWorker(w *workerHealth) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.workers = slices.DeleteFunc(h.workers, func(other *workerHealth) bool { return other == w })
}

func (h *healthTracker) recordContact(w *workerHealth) {
	h.mu.Lock()
	defer h.mu.Unlock()
	w.lastContact = time.Now()
}

func (h *healthTracker) isResponsive(w *workerHealth) bool {
	return time.Since(w.lastContact) < h.deadline
}

// isPreferred reports whether no responsive worker suits a task with the given
// failures better than w does.
func (h *healthTracker) isPreferred(w *workerHealth, failures []attemptFailure) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(failures) == 0 && !h.hasExclusion {
		return true
	}
	penalty := computePenalty(w, failures)
	return penalty == [4]int{} || !slices.ContainsFunc(h.workers, func(other *workerHealth) bool {
		otherPenalty := computePenalty(other, failures)
		return h.isResponsive(other) && slices.Compare(otherPenalty[:], penalty[:]) < 0
	})
}

// computePenalty returns, in order of priority, whether w is excluded and how many of
// the failures were in its group, on its host, and its own.
func computePenalty(w *workerHealth, failures []attemptFailure) (penalty [4]int) {
	if now := time.Now(); now.Before(w.own.excludedUntil) || now.Before(w.group.excludedUntil) {
		penalty[0] = 1
	}
	for _, failure := range failures {
		for i, shared := range [...]bool{failure.worker.group == w.group, failure.worker.host == w.host, failure.worker == w} {
			if shared {
				penalty[i+1]++
			}
		}
	}
	return penalty
}

// isTaskAtFault reports whether the failures cannot be attributed to the workers: every
// responsive group has had one, or a group that has completed other tasks has.
func (h *healthTracker) isTaskAtFault(failures []attemptFailure) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	hasUntriedGroup := slices.ContainsFunc(h.workers, func(w *workerHealth) bool {
		penalty := computePenalty(w, failures)
		return h.isResponsive(w) && penalty[0] == 0 && penalty[1] == 0
	})
	provenGroups := map[*healthRecord]bool{}
	for _, failure := range failures {
		if group := failure.worker.group; !group.lastCommit.IsZero() {
			provenGroups[group] = true
		}
	}
	return !hasUntriedGroup || len(provenGroups) > 1
}

// recordCommit records that committedBy has completed a task that had the given failures.
// It returns a message for each worker or group that is now excluded.
func (h *healthTracker) recordCommit(committedBy *workerHealth, failures []attemptFailure) (messages []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	*committedBy.own = healthRecord{lastCommit: now}
	*committedBy.group = healthRecord{lastCommit: now}
	var penalized []*healthRecord
	for _, failure := range failures {
		record, subject := failure.worker.group, "the workers that were started like "+failure.worker.name
		if record == committedBy.group {
			record, subject = failure.worker.own, "the worker "+failure.worker.name
		}
		if record == committedBy.own || record.lastCommit.After(failure.time) || slices.Contains(penalized, record) {
			continue
		}
		penalized = append(penalized, record)
		if record.failureCount++; record.failureCount >= exclusionThreshold && !now.Before(record.excludedUntil) {
			record.excludedUntil, h.hasExclusion = now.Add(exclusionPeriod), true
			messages = append(messages, fmt.Sprintf("excluding %s for %v, after %d failed tasks that other workers completed: %s",
				subject, exclusionPeriod, record.failureCount, getFirstLine(failure.cause)))
		}
	}
	return messages
}
