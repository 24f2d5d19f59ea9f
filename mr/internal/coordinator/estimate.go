package coordinator

// The progress and the remaining time of a stage, for display.

import (
	"math"

	"mapreduce/mr/status"
)

// A workRate is the time that attempts have taken for their input.
type workRate struct {
	seconds   float64
	byteCount int64
}

// addSample ignores an empty input, whose time says nothing about the others.
func (r *workRate) addSample(seconds float64, byteCount int64) {
	if byteCount > 0 {
		r.seconds, r.byteCount = r.seconds+seconds, r.byteCount+byteCount
	}
}

// getSeconds returns the time for byteCount bytes. r must have a sample.
func (r workRate) getSeconds(byteCount int64) float64 {
	return r.seconds * float64(byteCount) / float64(r.byteCount)
}

// getLeadingAttempts returns, for each task that is running and not done, the attempt that
// has processed most.
func (p *phaseStatistics) getLeadingAttempts() map[*task]*attemptStatistics {
	leaders := make(map[*task]*attemptStatistics, len(p.running))
	for a, current := range p.running {
		other := leaders[a.task]
		isAhead := other == nil || current.BytesProcessed > other.BytesProcessed || current.BytesProcessed == other.BytesProcessed && current.start < other.start
		if isAhead && !a.isProbe {
			leaders[a.task] = current
		}
	}
	return leaders
}

// estimateUndiscoveredBytes extrapolates the text that feeders have yet to decode.
func (p *phaseStatistics) estimateUndiscoveredBytes() (byteCount int64, isKnown bool) {
	for _, d := range p.discoveries {
		storedBytes := d.tracker.GetBytesRead()
		if d.storedSize == 0 || storedBytes == 0 || d.decodedBytes == 0 {
			return 0, false
		}
		byteCount += int64(float64(d.decodedBytes) * float64(max(d.storedSize-storedBytes, 0)) / float64(storedBytes))
	}
	return byteCount, true
}

// describe returns the totals at now, in seconds since the job's start, with the work of
// running attempts.
func (p *phaseStatistics) describe(now float64) status.Phase {
	phase := p.Phase
	phase.SlowestFile = p.findSlowestFile()
	phase.Running, phase.Growing, phase.BytesRead = len(p.running), len(p.discoveries) > 0, p.BytesIn
	if phase.Seconds = p.lastEnd - p.firstStart; phase.IsComplete() {
		phase.Progress = 1
	} else {
		doneBytes := p.totalBytes - p.pendingBytes
		for _, a := range p.getLeadingAttempts() {
			doneBytes += a.BytesProcessed
			phase.BytesRead += a.BytesRead
			phase.Files += a.FileCount
			phase.RepeatedBytes += a.RepeatedBytes
		}
		const maxProgress = 0.99 // until the last commit
		if undiscoveredBytes, isKnown := p.estimateUndiscoveredBytes(); isKnown && p.totalBytes > 0 {
			phase.Progress = min(float64(doneBytes)/float64(p.totalBytes+undiscoveredBytes), maxProgress)
		} else if isKnown {
			phase.Progress = min(float64(p.Done)/float64(max(p.Tasks, 1)), maxProgress)
		}
		if p.hasStarted {
			phase.Seconds = now - p.firstStart
		}
	}
	if phase.Seconds > 0 {
		phase.Rate = float64(phase.BytesRead-p.reusedBytes) / phase.Seconds
	}
	return phase
}

// estimateRemainingSeconds returns the time until the stage ends on workerCount workers.
func (p *phaseStatistics) estimateRemainingSeconds(now float64, workerCount int) (seconds float64, isKnown bool) {
	leaders, rate := p.getLeadingAttempts(), p.executed
	for _, a := range leaders {
		rate.addSample(a.AdvanceTime.Seconds(), a.BytesProcessed)
	}
	undiscoveredBytes, isKnown := p.estimateUndiscoveredBytes()
	if !isKnown || workerCount == 0 || rate.byteCount == 0 {
		return 0, false
	}
	waitingBytes := p.pendingBytes
	var runningSeconds, longestSeconds float64
	for t, a := range leaders {
		waitingBytes -= t.inputSize
		remaining := a.estimateRemainingSeconds(now, t.inputSize, rate.getSeconds(t.inputSize))
		runningSeconds, longestSeconds = runningSeconds+remaining, max(longestSeconds, remaining)
	}
	waitingSeconds := rate.getSeconds(max(waitingBytes, 0))
	if waitingCount := p.Tasks - p.Done - len(leaders); waitingCount > 0 { // a task is not shared among workers
		longestSeconds = max(longestSeconds, waitingSeconds/float64(waitingCount))
	}
	seconds = max(longestSeconds, (runningSeconds+waitingSeconds+rate.getSeconds(undiscoveredBytes))/float64(workerCount))
	if undiscoveredBytes > 0 { // the feeders may be slower than the workers
		seconds = max(seconds, (now-p.firstStart)*float64(undiscoveredBytes)/float64(p.totalBytes))
	}
	return seconds, true
}

// estimateRemainingSeconds extrapolates the attempt's own rate over an input of inputSize
// bytes or, before it has a rate, compares its time with expectedSeconds. An attempt that is
// overdue or stalled is expected to stay so for as long again, so the estimate grows.
func (a *attemptStatistics) estimateRemainingSeconds(now float64, inputSize int64, expectedSeconds float64) float64 {
	elapsed := now - a.start
	if a.BytesProcessed == 0 {
		return math.Abs(expectedSeconds - elapsed)
	}
	advanceSeconds := a.AdvanceTime.Seconds()
	return max(advanceSeconds*float64(inputSize)/float64(a.BytesProcessed)-elapsed, elapsed-advanceSeconds)
}
