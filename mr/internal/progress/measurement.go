package progress

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// MaxHeavyKeys is the maximum length of [Measurement.HeavyKeys].
const MaxHeavyKeys = 5

// A Measurement describes the work of a [Tracker] so far. It is for display only.
type Measurement struct {
	Durations Durations

	BytesRead      int64         // of the inputs
	BytesProcessed int64         // the part of BytesRead that the app has certainly consumed
	AdvanceTime    time.Duration // from the start until BytesProcessed last grew
	FileCount      int           // of those that were processed to their end

	CurrentInput    string // empty between inputs
	SlowestInput    string
	SlowestDuration time.Duration // of SlowestInput
	DecodedFormat   string        // of the latest input that a built-in decoder has read

	HeavyKeys []HeavyKey // heaviest first
	// RepeatedBytes estimates the input bytes whose key the same map task had already emitted.
	RepeatedBytes int64
}

// A HeavyKey is a key in readable form, and an estimate of the input bytes of its pairs.
type HeavyKey struct {
	Text  string
	Bytes int64
}

// An Input is one of the parts, such as file ranges, that an attempt reads in turn.
type Input struct {
	Name string
	Size int64
	// ReadAheadSize is the most bytes that can be read but still wait in buffers or pipes.
	ReadAheadSize int64
	EndsFile      bool
	DecodedFormat string
}

// An inputMeter is the position of an attempt in its inputs.
type inputMeter struct {
	current        Input
	isOpen         bool
	startTime      time.Time // of current
	currentBytes   int64     // read of current
	completedBytes int64     // the size of all earlier inputs
}

// ResetInputs discards the progress through the inputs, before another pass over them.
func (t *Tracker) ResetInputs() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inputs, t.pipeline = inputMeter{}, pipelineMeter{}
	t.measurement.BytesRead, t.measurement.BytesProcessed, t.measurement.FileCount = 0, 0, 0
}

// BeginInput attributes the following calls of [Tracker.AddBytesRead] to input.
func (t *Tracker) BeginInput(input Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inputs = inputMeter{current: input, isOpen: true, startTime: time.Now(), completedBytes: t.inputs.completedBytes}
	t.measurement.CurrentInput = input.Name
	t.measurement.DecodedFormat = cmp.Or(input.DecodedFormat, t.measurement.DecodedFormat)
}

// EndInput records that the app has processed all of the current input.
func (t *Tracker) EndInput() {
	t.mu.Lock()
	defer t.mu.Unlock()
	inputs, m := &t.inputs, &t.measurement
	inputs.updateSlowest(m)
	inputs.isOpen, m.CurrentInput = false, ""
	inputs.completedBytes += inputs.current.Size
	t.setPosition(inputs.completedBytes, inputs.completedBytes)
	if inputs.current.EndsFile {
		m.FileCount++
	}
}

func (inputs *inputMeter) updateSlowest(m *Measurement) {
	if duration := time.Since(inputs.startTime); inputs.isOpen && duration >= m.SlowestDuration {
		m.SlowestInput, m.SlowestDuration = inputs.current.Name, duration
	}
}

// advanceInput moves the position in the current input, if there is one.
func (t *Tracker) advanceInput(byteCount int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if inputs := &t.inputs; inputs.isOpen {
		inputs.currentBytes = min(inputs.currentBytes+byteCount, inputs.current.Size)
		t.setPosition(inputs.completedBytes+inputs.currentBytes, inputs.completedBytes+max(inputs.currentBytes-inputs.current.ReadAheadSize, 0))
	}
}

func (t *Tracker) setPosition(bytesRead, bytesProcessed int64) {
	m := &t.measurement
	if m.BytesRead = bytesRead; bytesProcessed > m.BytesProcessed {
		m.BytesProcessed, m.AdvanceTime = bytesProcessed, time.Since(t.startTime)
	}
}

// SetKeyBytes sets the estimate for the key with the given readable form.
func (t *Tracker) SetKeyBytes(text string, byteCount int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.keyBytes == nil {
		t.keyBytes = map[string]int64{}
	}
	t.keyBytes[text] = byteCount
}

// AddRepeatedBytes adds to [Measurement.RepeatedBytes].
func (t *Tracker) AddRepeatedBytes(byteCount int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.measurement.RepeatedBytes += byteCount
}

// StopClock ends the measurement of time.
func (t *Tracker) StopClock() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.advanceTo(time.Now())
	t.chargeWait()
	t.inputs.updateSlowest(&t.measurement)
	t.clock.switchTime, t.inputs.isOpen = time.Time{}, false
}

// GetMeasurement returns the state of the work, including its unfinished spans and input.
func (t *Tracker) GetMeasurement() Measurement {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.advanceTo(time.Now())
	t.chargeWait()
	t.inputs.updateSlowest(&t.measurement)
	m := t.measurement
	t.pipeline.applyPosition(&m)
	m.Durations = t.clock.durations
	for activity, duration := range t.reassigned {
		duration = min(duration, m.Durations[App]) // it is an estimate
		m.Durations[App] -= duration
		m.Durations[activity] += duration
	}
	texts := slices.SortedFunc(maps.Keys(t.keyBytes), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.keyBytes[b], t.keyBytes[a]), cmp.Compare(a, b))
	})
	for _, text := range texts[:min(len(texts), MaxHeavyKeys)] {
		m.HeavyKeys = append(m.HeavyKeys, HeavyKey{text, t.keyBytes[text]})
	}
	return m
}
