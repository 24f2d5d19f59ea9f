package status

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	// A job that is shorter than minAdviceSeconds gets no advice.
	minAdviceSeconds = 1
	// dominantShare is the part of a job's duration that a cause must account for.
	dominantShare = 0.3

	// A partition is skewed if it has minSkewedBytes, and skewFactor times the mean of the others.
	skewFactor     = 2
	minSkewedBytes = 64 << 10
	// hotKeyShare is the part of a task's input from which one key determines its time.
	hotKeyShare = 0.5
	// slowFileShare is the part of a phase's duration from which one file determines it.
	slowFileShare = 0.5

	// A combiner must remove minRepeatedShare of at least minCombinedBytes. A reduce that takes
	// fewer than minReduceRate bytes a second is not slow because of their number.
	minRepeatedShare = 0.4
	minCombinedBytes = 1 << 20
	minReduceRate    = 20e3
)

// fasterDecoders has a command for each format whose built-in decoder is slower.
var fasterDecoders = map[string]string{"gzip": "igzip -dc", "bzip2": "lbzip2 -dc"}

// Times says what workers have spent their time on, in seconds summed over workers.
type Times struct {
	Reading  float64 `json:"reading"`  // stored input and map output, or waiting for a stream
	Decoding float64 `json:"decoding"` // decompressing, or waiting for a decoder
	Parsing  float64 `json:"parsing"`  // CSV and JSON to rows
	App      float64 `json:"app"`      // its calls, with the grouping of what Map emits and the merging of what Reduce reads
	Sorting  float64 `json:"sorting"`
	Spilling float64 `json:"spilling"` // writing and merging what exceeds the memory budget
	Writing  float64 `json:"writing"`  // output, with its sync, upload and commit
	Idle     float64 `json:"idle"`     // without a task
}

// An ActivityTime is one field of [Times].
type ActivityTime struct {
	Name    string // as in JSON
	Seconds float64
}

// ListActivities returns the fields of t, in the order in which data passes through them.
func (t Times) ListActivities() []ActivityTime {
	return []ActivityTime{
		{"reading", t.Reading}, {"decoding", t.Decoding}, {"parsing", t.Parsing}, {"app", t.App},
		{"sorting", t.Sorting}, {"spilling", t.Spilling}, {"writing", t.Writing}, {"idle", t.Idle},
	}
}

func (t Times) getBusySeconds() float64 {
	return t.Reading + t.Decoding + t.Parsing + t.App + t.Sorting + t.Spilling + t.Writing
}

func (t Times) addTimes(u Times) Times {
	return Times{
		t.Reading + u.Reading, t.Decoding + u.Decoding, t.Parsing + u.Parsing, t.App + u.App,
		t.Sorting + u.Sorting, t.Spilling + u.Spilling, t.Writing + u.Writing, t.Idle + u.Idle,
	}
}

// A Partition is the pairs that one reduce task reads, or several that divide its keys.
type Partition struct {
	Index int        `json:"index"`
	Bytes int64      `json:"bytes"`
	Share float64    `json:"share"`          // of the bytes of all partitions
	Keys  []HeavyKey `json:"keys,omitempty"` // the heaviest that its task has read so far, in descending order

	Count        int   `json:"count"`          // of all partitions
	MaxTaskBytes int64 `json:"max_task_bytes"` // the largest part that one task reads
}

// A HeavyKey is a key in readable form, and the size of its pairs as estimated from a sample.
type HeavyKey struct {
	Key   string `json:"key"`
	Bytes int64  `json:"bytes"`
}

// A Diagnosis explains the duration of a job.
type Diagnosis struct {
	Times Times `json:"times"`
	// Skewed is the partition of SkewedPhase that is much larger than the others, or nil. Of
	// several such phases, it is the longest.
	Skewed      *Partition `json:"skewed,omitempty"`
	SkewedPhase string     `json:"skewed_phase,omitempty"`
	// Remedy is the change that would save most time, and Advice says why and how. They are
	// empty unless its cause dominates.
	Remedy Remedy `json:"remedy,omitempty"`
	Advice string `json:"advice,omitempty"`
}

// A Remedy is a change to a job.
type Remedy string

// The remedies.
const (
	AddCombiner Remedy = "combiner"
	UseDecoder  Remedy = "decoder"
	AddReduces  Remedy = "reduces"
	AddMemory   Remedy = "memory"
	SplitKey    Remedy = "key"
	SplitFile   Remedy = "file"
)

// A finding is the part of a phase's duration that a remedy addresses.
type finding struct {
	remedy  Remedy
	seconds float64
	advice  string
}

// Diagnose explains the job's duration so far.
func (s *Snapshot) Diagnose() (d Diagnosis) {
	var totalSeconds, skewedSeconds float64
	var producer Phase // the latest phase that emitted pairs
	secondsByRemedy, largest := map[Remedy]float64{}, map[Remedy]finding{}
	workerCount := s.CountLiveWorkers()
	for _, p := range s.Phases {
		d.Times, totalSeconds = d.Times.addTimes(p.Times), totalSeconds+p.Seconds
		if p.isSkewed() && p.Seconds >= skewedSeconds {
			d.Skewed, d.SkewedPhase, skewedSeconds = p.Largest, p.Name, p.Seconds
		}
		for _, f := range []finding{
			p.checkDecoding(), p.checkSpilling(), p.checkRepetition(&producer),
			p.checkBalance(workerCount, cmp.Or(s.ReducesFlag, "-reduces")), p.checkSlowestFile(workerCount),
		} {
			if secondsByRemedy[f.remedy] += f.seconds; f.seconds > largest[f.remedy].seconds {
				largest[f.remedy] = f
			}
		}
		if p.Kind != SamplePhase {
			producer = p
		}
	}
	maxSeconds := dominantShare * totalSeconds
	for _, remedy := range []Remedy{AddCombiner, UseDecoder, AddMemory, AddReduces, SplitKey, SplitFile} {
		if seconds := secondsByRemedy[remedy]; seconds > maxSeconds && s.Elapsed >= minAdviceSeconds {
			d.Remedy, d.Advice, maxSeconds = remedy, largest[remedy].advice, seconds
		}
	}
	return d
}

// getBusyShare returns workerSeconds as a fraction of the time that workers were busy in p.
func (p *Phase) getBusyShare(workerSeconds float64) float64 {
	if workerSeconds <= 0 {
		return 0
	}
	return workerSeconds / p.Times.getBusySeconds()
}

func (p *Phase) getIdleShare() float64 {
	if p.Times.Idle <= 0 {
		return 0
	}
	return p.Times.Idle / (p.Times.Idle + p.Times.getBusySeconds())
}

func (p *Phase) hasHotKey() bool {
	return p.Largest != nil && len(p.Largest.Keys) > 0 && float64(p.Largest.Keys[0].Bytes) >= hotKeyShare*float64(p.Largest.MaxTaskBytes)
}

func (p *Phase) isSkewed() bool {
	largest := p.Largest
	return largest != nil && largest.Count > 1 && largest.Bytes >= minSkewedBytes && largest.Share > skewFactor*(1-largest.Share)/float64(largest.Count-1)
}

func (p *Phase) checkDecoding() finding {
	command, share := fasterDecoders[p.DecodedFormat], p.getBusyShare(p.Times.Decoding)
	if command == "" {
		return finding{}
	}
	return finding{UseDecoder, share * p.Seconds, fmt.Sprintf("Decoding %s takes %s of the work of %s. If every input is one %[1]s file of text, try -decoder '%[4]s'.",
		p.DecodedFormat, formatPercent(share), p.Name, command)}
}

func (p *Phase) checkSpilling() finding {
	share := p.getBusyShare(p.Times.Spilling)
	if share == 0 {
		return finding{}
	}
	return finding{AddMemory, share * p.Seconds, fmt.Sprintf("Spilling to disk takes %s of the work of %s. Raise -memory.", formatPercent(share), p.Name)}
}

// checkRepetition finds pairs of producer that a combiner would have removed before p.
func (p *Phase) checkRepetition(producer *Phase) finding {
	hasReduceCode := p.Times.App > p.Times.Sorting // otherwise all values are results
	if p.Kind != ReducePhase || !hasReduceCode || p.BytesRead < minCombinedBytes || float64(p.BytesRead) < minReduceRate*p.Times.getBusySeconds() {
		return finding{}
	}
	share := min(float64(p.RepeatedBytes)/float64(p.BytesRead), 1)
	if share < minRepeatedShare {
		return finding{}
	}
	producerSeconds := producer.Seconds * producer.getBusyShare(producer.Times.Sorting+producer.Times.Spilling+producer.Times.Writing)
	seconds := share * (p.Seconds + producerSeconds)
	if p.hasHotKey() { // a combiner also ends the wait for that key
		seconds += (1 - share) * p.getIdleShare() * p.Seconds
	}
	return finding{AddCombiner, seconds, fmt.Sprintf(
		"About %s of the %s that %s reads repeats a key within one map task. If its values can be merged in parts, as for a sum, add a combiner (Combine in Go, combiner in Python, or -combiner).",
		formatPercent(share), FormatBytes(p.BytesRead), p.Name)}
}

// checkBalance finds workers that are idle because p has too few or unequal partitions.
func (p *Phase) checkBalance(workerCount int, reducesFlag string) finding {
	if p.Largest == nil || p.Times.Idle <= 0 || p.Tasks >= workerCount && !p.isSkewed() {
		return finding{}
	}
	share := p.getIdleShare()
	cause := fmt.Sprintf("Workers are idle for %s of %s", formatPercent(share), p.Name)
	if p.hasHotKey() {
		return finding{SplitKey, share * p.Seconds, fmt.Sprintf(
			"%s, because the key %s fills most of a task of partition %d. More reduces cannot divide a key: combine its values in the map, or spread them over several keys.",
			cause, p.Largest.Keys[0].Key, p.Largest.Index)}
	}
	if p.isSkewed() {
		cause += fmt.Sprintf(", because partition %d has %s of the data", p.Largest.Index, formatPercent(p.Largest.Share))
	} else {
		cause += fmt.Sprintf(", which has %s for %s", formatQuantity(p.Tasks, "task", "tasks"), formatQuantity(workerCount, "worker", "workers"))
	}
	const tasksPerWorker = 4
	return finding{AddReduces, share * p.Seconds, fmt.Sprintf("%s. Try %s %d.", cause, reducesFlag, tasksPerWorker*max(p.Tasks, workerCount))}
}

// checkSlowestFile finds workers that wait for the one that maps a slow file.
func (p *Phase) checkSlowestFile(workerCount int) finding {
	file, share := p.SlowestFile, p.getIdleShare()
	if file.Name == "" || file.Seconds < slowFileShare*p.Seconds || p.Seconds <= 0 || workerCount < 2 {
		return finding{}
	}
	if p.IsComplete() { // a backup attempt has kept a worker busy to no effect
		share = max(share, 1-p.TaskSeconds/(p.Seconds*float64(workerCount)))
	}
	return finding{SplitFile, share * p.Seconds, fmt.Sprintf(
		"Workers wait for one file, %q, which takes %s of the duration of %s. Divide it into several, or find out why the app is slow on it.",
		file.Name, formatPercent(min(file.Seconds/p.Seconds, 1)), p.Name)}
}

// FormatLines returns a line for the times, the skewed partition and the advice, if d has them.
func (d Diagnosis) FormatLines() (lines []string) {
	var times phraseList
	totalSeconds := d.Times.getBusySeconds() + d.Times.Idle
	for _, activity := range d.Times.ListActivities() {
		if activity.Seconds > totalSeconds/200 {
			times.addPhrase("%s %s", activity.Name, formatPercent(activity.Seconds/totalSeconds))
		}
	}
	if len(times) > 0 {
		lines = append(lines, "worker time: "+times.String())
	}
	if p := d.Skewed; p != nil {
		var keys phraseList
		for _, key := range p.Keys {
			keys.addPhrase("%s (about %s)", key.Key, FormatBytes(key.Bytes))
		}
		line := fmt.Sprintf("partition %d of %s has %s of the data (%s)", p.Index, d.SkewedPhase, formatPercent(p.Share), FormatBytes(p.Bytes))
		lines = append(lines, strings.TrimSuffix(line+"; heaviest keys: "+keys.String(), "; heaviest keys: "))
	}
	if d.Advice != "" {
		lines = append(lines, d.Advice)
	}
	return lines
}
