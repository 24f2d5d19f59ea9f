package progress

import "time"

// An InputMark identifies an input after the attempt has read beyond it.
type InputMark struct {
	name      string
	size      int64
	start     int64 // the size of all earlier inputs
	fileCount int   // of earlier inputs
}

// A pipelineMeter is the position of an app that maps its records some time after they are read.
type pipelineMeter struct {
	isActive       bool
	input          InputMark
	inputDuration  time.Duration // for which the attempt has waited while the app was in input
	bytesProcessed int64
	advanceTime    time.Duration // as in [Measurement]
	waitStart      time.Time     // zero unless the attempt waits for the app
}

// MarkInput returns the argument of [Tracker.SetAppPosition] for the current input. From its first
// call until [Tracker.EndPipeline], only that method advances the processed bytes and files.
func (t *Tracker) MarkInput() InputMark {
	t.mu.Lock()
	defer t.mu.Unlock()
	inputs := &t.inputs
	mark := InputMark{inputs.current.Name, inputs.current.Size, inputs.completedBytes, t.measurement.FileCount}
	if !t.pipeline.isActive {
		t.pipeline = pipelineMeter{isActive: true, input: mark, bytesProcessed: mark.start}
	}
	return mark
}

// SetAppPosition records that the app is at offset in input.
func (t *Tracker) SetAppPosition(input InputMark, offset int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &t.pipeline
	if t.chargeWait(); input != p.input {
		p.input, p.inputDuration = input, 0
	}
	// An offset in decoded text may exceed the stored bytes.
	if position := min(input.start+min(offset, input.size), t.measurement.BytesRead); position > p.bytesProcessed {
		p.bytesProcessed, p.advanceTime = position, time.Since(t.startTime)
	}
}

// SetWaitingForApp says whether time counts for the input of the app, or for the one being read.
func (t *Tracker) SetWaitingForApp(isWaiting bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chargeWait()
	if t.pipeline.waitStart = (time.Time{}); isWaiting && t.pipeline.isActive {
		t.pipeline.waitStart = time.Now()
	}
}

// EndPipeline records that the app has mapped all that has been read.
func (t *Tracker) EndPipeline() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chargeWait()
	t.pipeline = pipelineMeter{}
}

// chargeWait moves the time since waitStart from the input being read to that of the app. The caller holds mu.
func (t *Tracker) chargeWait() {
	p, m := &t.pipeline, &t.measurement
	if p.waitStart.IsZero() || t.clock.switchTime.IsZero() {
		return
	}
	elapsed := time.Since(p.waitStart)
	p.waitStart, p.inputDuration, t.inputs.startTime = p.waitStart.Add(elapsed), p.inputDuration+elapsed, t.inputs.startTime.Add(elapsed)
	if p.inputDuration >= m.SlowestDuration {
		m.SlowestInput, m.SlowestDuration = p.input.name, p.inputDuration
	}
}

// applyPosition replaces the reader's position in m by that of the app.
func (p *pipelineMeter) applyPosition(m *Measurement) {
	if !p.isActive {
		return
	}
	m.BytesProcessed, m.AdvanceTime, m.FileCount = p.bytesProcessed, p.advanceTime, p.input.fileCount
	if !p.waitStart.IsZero() {
		m.CurrentInput = p.input.name
	}
}
