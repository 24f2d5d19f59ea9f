package coordinator

// The methods by which [jobStatistics] follows workers, attempts and feeders.

import (
	"cmp"
	"time"

	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/status"
)

// attemptStatistics is the latest that is known of a running attempt.
type attemptStatistics struct {
	progress.Measurement
	start     float64 // in seconds since the job's start
	isSyncing bool
}

// getExecutionEnd returns when the attempt's measurement ends.
func (a *attemptStatistics) getExecutionEnd() float64 {
	return a.start + a.Durations.GetTotal().Seconds()
}

type workerStatistics struct {
	load        int     // its running attempts
	lastWaitEnd float64 // see takeCommitWait
}

// A discovery is the first pass of a feeder, during which the stage gains tasks.
type discovery struct {
	tracker      *progress.Tracker // of its reads
	storedSize   int64             // of the source; 0 if unknown
	decodedBytes int64             // of the chunks that have a task
	readingTime  time.Duration     // of tracker, when idle time was last counted
	isDecoding   bool              // the source is a file, not a stream
}

// takeReadingSeconds returns the part of the seconds since its previous call in which the
// feeder waited for its input.
func (d *discovery) takeReadingSeconds(seconds float64) float64 {
	if !d.isDecoding {
		return seconds
	}
	previous := d.readingTime
	d.readingTime = d.tracker.GetMeasurement().Durations[progress.Reading]
	return min((d.readingTime - previous).Seconds(), seconds)
}

// countIdleTime attributes the time of idle workers since its previous call, and returns
// the elapsed seconds. Workers that wait for a feeder count as doing the feeder's work.
// The caller holds mu.
func (s *jobStatistics) countIdleTime() (now float64) {
	now = s.getElapsedSeconds()
	if phase, seconds, workerCount := s.idlePhase, now-s.idleSince, float64(s.idleWorkerCount); phase != nil {
		if len(phase.discoveries) == 0 {
			phase.Times.Idle += workerCount * seconds
		}
		for _, d := range phase.discoveries {
			readingSeconds, weight := d.takeReadingSeconds(seconds), workerCount/float64(len(phase.discoveries))
			phase.Times.Reading += weight * readingSeconds
			phase.Times.Decoding += weight * (seconds - readingSeconds)
		}
	}
	s.idleSince = now
	return now
}

// updateWorker calls change, which changes the load or the state of a worker. The caller holds mu.
func (s *jobStatistics) updateWorker(statusIndex int, change func(now float64)) {
	countIfIdle := func(delta int) {
		if s.workers[statusIndex].load == 0 && !s.snapshot.Workers[statusIndex].Gone {
			s.idleWorkerCount += delta
		}
	}
	now := s.countIdleTime()
	countIfIdle(-1)
	change(now)
	countIfIdle(+1)
}

func (s *jobStatistics) addWorker(name string) (statusIndex int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countIdleTime()
	s.idleWorkerCount++
	s.snapshot.Workers, s.workers = append(s.snapshot.Workers, status.Worker{Name: name}), append(s.workers, workerStatistics{})
	return len(s.snapshot.Workers) - 1
}

func (s *jobStatistics) removeWorker(statusIndex int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updateWorker(statusIndex, func(now float64) {
		worker := &s.snapshot.Workers[statusIndex]
		worker.Gone, worker.End = true, now
	})
}

// recordDiscoveryStart is called by the goroutine of f, before it reads its source.
func (s *jobStatistics) recordDiscoveryStart(f *feeder) {
	d := &discovery{tracker: progress.NewTracker(f.job.ctx)}
	for _, t := range f.listTasks() {
		d.decodedBytes += t.inputSize
	}
	description := f.source.TrackReads(d.tracker)
	d.storedSize, d.isDecoding = description.StoredSize, description.IsEncoded
	s.mu.Lock()
	defer s.mu.Unlock()
	now, phase := s.countIdleTime(), s.getPhase(f.stage)
	s.startPhase(phase, f.stage, now)
	phase.discoveries[f], phase.DecodedFormat = d, cmp.Or(string(description.BuiltInFormat), phase.DecodedFormat)
}

func (s *jobStatistics) recordDiscoveryEnd(f *feeder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countIdleTime()
	delete(s.getPhase(f.stage).discoveries, f)
}

func (s *jobStatistics) recordNewTask(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	phase := s.getPhase(t.stage)
	phase.Tasks++
	phase.totalBytes += t.inputSize
	phase.pendingBytes += t.inputSize
	if t.chunk == nil {
		return
	}
	if d := phase.discoveries[t.chunk.feeder]; d != nil {
		d.decodedBytes += t.inputSize
	}
}

// startPhase makes phase, the totals of st, the current one. The tasks of st must be
// prepared. The caller holds mu.
func (s *jobStatistics) startPhase(phase *phaseStatistics, st *stage, now float64) {
	if s.idlePhase = phase; phase.hasStarted {
		return
	}
	phase.hasStarted, phase.firstStart, phase.lastEnd = true, now, now
	for _, t := range st.plannedTasks {
		if phase.totalBytes += t.inputSize; !s.tasks[t].isDone {
			phase.pendingBytes += t.inputSize
		}
	}
	if phase.Kind == status.ReducePhase && phase.totalBytes > 0 {
		phase.Largest = findLargestPartition(st, phase.totalBytes)
	}
}

func (s *jobStatistics) recordStart(a *attempt, isBackup bool) {
	t := a.task
	row := status.Attempt{
		ID: a.id, Phase: t.stage.name, Task: t.index, Input: t.stage.operation.getInputName(t), Size: t.inputSize,
		Worker: a.worker.statusIndex, Try: a.number, Backup: isBackup, Probe: a.isProbe, Outcome: status.Live,
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updateWorker(row.Worker, func(now float64) { row.Start, s.workers[row.Worker].load = now, s.workers[row.Worker].load+1 })
	a.statusIndex = len(s.snapshot.Attempts)
	s.snapshot.Attempts = append(s.snapshot.Attempts, row)
	phase := s.getPhase(t.stage)
	s.startPhase(phase, t.stage, row.Start)
	phase.running[a] = &attemptStatistics{start: row.Start}
	if totals := s.tasks[t]; totals.unretriedCount > 0 {
		totals.unretriedCount = 0
		s.tasks[t] = totals
	}
	if isBackup {
		s.backupCount++
	}
}

func (s *jobStatistics) recordHeartbeat(a *attempt, heartbeat protocol.Heartbeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot.Attempts[a.statusIndex].Note = heartbeat.Status
	s.applyMeasurement(a, heartbeat.Measurement)
	if current := s.getPhase(a.task.stage).running[a]; current != nil {
		current.isSyncing = heartbeat.IsSyncing
	}
}

// recordReport precedes recordEnd, unless the report is late.
func (s *jobStatistics) recordReport(a *attempt, report *protocol.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peakMemory = max(s.peakMemory, report.PeakMemory)
	s.snapshot.Attempts[a.statusIndex].Cached = report.Cache.Hit
	s.applyMeasurement(a, report.Measurement)
}

// applyMeasurement replaces the previous measurement of a, if a is running and m is not
// older. The caller holds mu.
func (s *jobStatistics) applyMeasurement(a *attempt, m progress.Measurement) {
	phase := s.getPhase(a.task.stage)
	current := phase.running[a]
	if current == nil || m.Durations.GetTotal() < current.Durations.GetTotal() {
		return
	}
	times := &phase.Times
	for activity, total := range [progress.ActivityCount]*float64{
		progress.Reading: &times.Reading, progress.Decoding: &times.Decoding, progress.Parsing: &times.Parsing, progress.App: &times.App,
		progress.Sorting: &times.Sorting, progress.Spilling: &times.Spilling, progress.Writing: &times.Writing,
	} {
		*total += (m.Durations[activity] - current.Durations[activity]).Seconds()
	}
	phase.DecodedFormat = cmp.Or(m.DecodedFormat, phase.DecodedFormat)
	current.Measurement = m

	row := &s.snapshot.Attempts[a.statusIndex]
	row.BytesRead, row.File = m.BytesRead, m.CurrentInput
	if phase.Largest != nil && phase.Largest.Index == getPartition(a.task) && len(m.HeavyKeys) > 0 {
		phase.Largest = addHeavyKeys(*phase.Largest, m.HeavyKeys)
	}
}

// takeCommitWait returns the seconds, not yet counted, for which the worker of a has executed
// nothing, because output was being synced, uploaded or committed. a has ended at now, and
// last is its statistics. The caller holds mu.
func (s *jobStatistics) takeCommitWait(a *attempt, last *attemptStatistics, now float64) float64 {
	worker, latestAttempt := &s.workers[a.worker.statusIndex], a.worker.latestAttempt.Load()
	waitStart := max(worker.lastWaitEnd, last.getExecutionEnd())
	if latest := s.getPhase(latestAttempt.task.stage).running[latestAttempt]; latest != nil {
		if !latest.isSyncing {
			return 0
		}
		waitStart = max(waitStart, latest.getExecutionEnd())
	}
	worker.lastWaitEnd = now
	return max(now-waitStart, 0)
}

func (s *jobStatistics) recordEnd(a *attempt, note string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	row, phase, totals := &s.snapshot.Attempts[a.statusIndex], s.getPhase(a.task.stage), s.tasks[a.task]
	s.updateWorker(row.Worker, func(now float64) { row.End, s.workers[row.Worker].load = now, s.workers[row.Worker].load-1 })
	row.Outcome, row.Note = a.outcome, cmp.Or(note, row.Note)
	last := cmp.Or(phase.running[a], new(attemptStatistics))
	delete(phase.running, a)
	phase.lastEnd = row.End
	if a.outcome != status.Errored && a.outcome != status.Lost && last.SlowestInput != "" {
		row.File, row.FileSeconds = last.SlowestInput, last.SlowestDuration.Seconds()
	}
	switch seconds := row.End - row.Start; {
	case a.outcome == status.Committed:
		totals.fileCount = last.FileCount
		phase.RepeatedBytes += last.RepeatedBytes
		phase.SlowestFile = selectSlowerFile(phase.SlowestFile, &last.Measurement)
		if !row.Cached {
			phase.executed.addSample(seconds, row.Size)
		}
		phase.Times.Writing += s.takeCommitWait(a, last, row.End)
	case (a.outcome == status.Errored || a.outcome == status.Lost) && !s.snapshot.State.IsFinal():
		s.snapshot.Retries++
		totals.unretriedCount++
	}
	s.tasks[a.task] = totals
}
