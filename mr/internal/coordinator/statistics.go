package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"mapreduce/mr/internal/counter"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/status"
)

// jobStatistics keeps the totals behind the status page and _SUCCESS, so that a snapshot
// need not visit the tasks. No scheduling decision depends on it. The events of attempts
// and workers are in observer.go, and the derived progress in estimate.go.
type jobStatistics struct {
	mu         sync.Mutex
	snapshot   status.Snapshot // without Phases and the fields that depend on the time
	phaseList  []*phaseStatistics
	phases     map[*stage]*phaseStatistics
	tasks      map[*task]taskStatistics
	inputNames map[string]bool // the results of getFirstInputName

	workers         []workerStatistics // parallel to snapshot.Workers
	idleWorkerCount int
	idlePhase       *phaseStatistics // to which idle time is attributed; nil if it is not counted
	idleSince       float64

	backupCount int
	peakMemory  int64
}

// taskStatistics is what must be known of a task to undo its part of the totals.
type taskStatistics struct {
	isDone, isResumed bool
	fileCount         int // of the input of its committed attempt
	unretriedCount    int // of its failures since its latest attempt started
}

// phaseStatistics is the totals of one stage.
type phaseStatistics struct {
	status.Phase
	firstStart, lastEnd float64 // of its attempts, in seconds since the job's start
	hasStarted          bool
	partitionSizes      []int64 // bytes of committed output, unless that is a result

	running     map[*attempt]*attemptStatistics
	discoveries map[*feeder]*discovery

	totalBytes, pendingBytes int64 // of the input of all tasks, and of those not done; planned tasks count once it has started
	reusedBytes              int64 // the part of BytesIn that was resumed or cached
	executed                 workRate
}

func newPhaseStatistics(st *stage) *phaseStatistics {
	return &phaseStatistics{
		Phase:   status.Phase{Name: st.name, Kind: getPhaseKind(st), Tasks: len(st.tasks)},
		running: map[*attempt]*attemptStatistics{}, discoveries: map[*feeder]*discovery{},
	}
}

func getPhaseKind(st *stage) status.PhaseKind {
	switch {
	case st.isAdvisory:
		return status.SamplePhase
	case st.shuffle != nil:
		return status.ReducePhase
	}
	return status.MapPhase
}

// getFirstInputName identifies the files that st maps, or returns "" if it maps none.
func getFirstInputName(st *stage) string {
	operation := st.operation
	if step, isStep := operation.(*stepOperation); isStep {
		operation = step.stageOperation
	}
	switch mapping, isMapping := operation.(*mapOperation); {
	case !isMapping:
		return ""
	case len(st.feeders) > 0:
		return st.feeders[0].source.GetName()
	case len(mapping.splitList) > 0 && len(mapping.splitList[0]) > 0:
		return mapping.splitList[0][0].File.Name
	}
	return ""
}

func newJobStatistics(outputDirectory string) *jobStatistics {
	return &jobStatistics{
		snapshot:   status.Snapshot{State: status.Waiting, Out: outputDirectory, Start: time.Now(), Counters: map[string]int64{}},
		phases:     map[*stage]*phaseStatistics{},
		tasks:      map[*task]taskStatistics{},
		inputNames: map[string]bool{},
	}
}

// getElapsedSeconds stops advancing when the job ends. The caller holds mu.
func (s *jobStatistics) getElapsedSeconds() float64 {
	if s.snapshot.State.IsFinal() {
		return s.snapshot.Elapsed
	}
	return time.Since(s.snapshot.Start).Seconds()
}

func (s *jobStatistics) startJob(appName string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot.State, s.snapshot.App = status.Running, appName
}

// addStages appends stages, whose planned tasks exist, to those of the job.
func (s *jobStatistics) addStages(stages []*stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, st := range stages {
		phase := newPhaseStatistics(st)
		if name := getFirstInputName(st); name != "" && !s.inputNames[name] {
			phase.ReadsInput, s.inputNames[name] = true, true
		}
		if !st.output.isResult() {
			phase.partitionSizes = make([]int64, st.output.getPartitionCount())
		}
		s.phases[st], s.phaseList = phase, append(s.phaseList, phase)
	}
}

// removeStages discards all stages and their totals. Their attempts stay in the snapshot,
// and later events of their tasks change no total.
func (s *jobStatistics) removeStages() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phaseList = nil
	clear(s.phases)
	clear(s.tasks)
	clear(s.inputNames)
	clear(s.snapshot.Counters)
}

// getPhase returns the totals of st, or temporary ones if st was removed. The caller holds mu.
func (s *jobStatistics) getPhase(st *stage) *phaseStatistics {
	if phase := s.phases[st]; phase != nil {
		return phase
	}
	return newPhaseStatistics(st)
}

func (s *jobStatistics) setState(state status.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countIdleTime()
	s.snapshot.State, s.idlePhase = state, nil
}

func (s *jobStatistics) finishJob(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot.Elapsed, s.snapshot.State = s.countIdleTime(), status.Succeeded
	if err != nil {
		s.snapshot.State, s.snapshot.Error = status.Failed, err.Error()
		for _, t := range s.tasks {
			s.snapshot.Retries -= t.unretriedCount
		}
	}
}

// addCommit counts t as done. It fails if a counter exceeds its limits.
func (s *jobStatistics) addCommit(t *task, commit *taskresult.Commit, isResumed bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks[t] = taskStatistics{isDone: true, isResumed: isResumed, fileCount: s.tasks[t].fileCount}
	return s.updateTotals(t, commit, +1)
}

func (s *jobStatistics) removeCommit(t *task, commit *taskresult.Commit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updateTotals(t, commit, -1)
	delete(s.tasks, t)
}

// updateTotals adds commit if sign is +1, and subtracts it if sign is -1.
func (s *jobStatistics) updateTotals(t *task, commit *taskresult.Commit, sign int) (err error) {
	phase, isResumed := s.phases[t.stage], s.tasks[t].isResumed
	if phase == nil {
		return nil
	}
	phase.Done += sign
	if isResumed {
		phase.Resumed += sign
	} else if commit.Cached {
		phase.Cached += sign
	}
	if isResumed || commit.Cached {
		phase.reusedBytes += int64(sign) * commit.BytesIn
	}
	if phase.hasStarted || t.chunk != nil {
		phase.pendingBytes -= int64(sign) * t.inputSize
	}
	phase.Files += sign * s.tasks[t].fileCount
	phase.TaskSeconds += float64(sign) * commit.Seconds
	phase.BytesIn += int64(sign) * commit.BytesIn
	for _, file := range commit.Files {
		phase.BytesOut += int64(sign) * file.Bytes
		if file.Partition < len(phase.partitionSizes) {
			phase.partitionSizes[file.Partition] += int64(sign) * file.Bytes
		}
	}
	if t.stage.isAdvisory {
		return nil
	}
	counters := s.snapshot.Counters
	for name, value := range commit.Counters {
		if sign > 0 {
			err = cmp.Or(err, counter.Add(counters, name, value))
		} else if counters[name] -= value; counters[name] == 0 {
			delete(counters, name)
		}
	}
	return err
}

func (s *jobStatistics) getSnapshot(detail bool) status.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.countIdleTime()
	result := s.snapshot
	result.Elapsed, result.Workers, result.Counters = now, slices.Clone(result.Workers), maps.Clone(result.Counters)
	var partitioned *phaseStatistics // the latest that has output
	hasFoundCurrent := result.State != status.Running
	for _, phase := range s.phaseList {
		result.Phases = append(result.Phases, phase.describe(now))
		if !hasFoundCurrent && !result.Phases[len(result.Phases)-1].IsComplete() {
			hasFoundCurrent = true
			if seconds, isKnown := phase.estimateRemainingSeconds(now, result.CountLiveWorkers()); isKnown {
				result.Left = &seconds
			}
		}
		if len(phase.partitionSizes) > 0 && (partitioned == nil || phase.Done > 0 && len(phase.partitionSizes) > 1) {
			partitioned = phase
		}
	}
	if result.Attempts = nil; !detail {
		return result
	}
	if partitioned != nil {
		result.Partitions, result.PartitionsOf = slices.Clone(partitioned.partitionSizes), partitioned.Name
	}
	result.Attempts = slices.Clone(s.snapshot.Attempts)
	for i := range result.Attempts {
		if row := &result.Attempts[i]; row.Outcome == status.Live {
			row.End = now
		}
	}
	return result
}

// getSummary returns the totals of a job whose tasks are all done.
func (s *jobStatistics) getSummary() *status.Summary {
	snapshot := s.getSnapshot(false)
	for i := range snapshot.Phases {
		snapshot.Phases[i].PhaseDetail = status.PhaseDetail{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return &status.Summary{
		Version: status.SummaryVersion, Counters: snapshot.Counters,
		Start: snapshot.Start, Seconds: snapshot.Elapsed, Phases: snapshot.Phases,
		Workers: len(snapshot.Workers), Retries: snapshot.Retries, Backups: s.backupCount, PeakMemory: s.peakMemory,
	}
}
