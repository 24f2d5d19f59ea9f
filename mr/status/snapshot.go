// Package status defines and formats the state of a job: a [Snapshot] while it runs, and
// a [Summary] once it has succeeded.
package status

import "time"

// A Snapshot is the state of a job at one moment. Times within it are seconds
// since Start.
type Snapshot struct {
	State    State            `json:"state"`
	App      string           `json:"app"` // empty until a worker has joined
	Out      string           `json:"out"`
	Start    time.Time        `json:"start"`
	Elapsed  float64          `json:"elapsed"`
	Phases   []Phase          `json:"phases"` // in running order
	Workers  []Worker         `json:"workers"`
	Counters map[string]int64 `json:"counters"`
	Retries  int              `json:"retries"`         // attempts that failed or were lost, except those after which the job ended
	Error    string           `json:"error,omitempty"` // the cause, if State is Failed or Interrupted
	Left     *float64         `json:"left,omitempty"`  // see [Snapshot.EstimateRemainingTime]

	// ReducesFlag, unless empty, is the name that advice uses in place of -reduces.
	ReducesFlag string `json:"-"`

	// These fields are set only in a detailed snapshot.
	Attempts     []Attempt `json:"attempts,omitempty"`      // in starting order
	Partitions   []int64   `json:"partitions,omitempty"`    // bytes of committed map output
	PartitionsOf string    `json:"partitions_of,omitempty"` // the name of the phase that wrote it
}

// A State is a position in the life cycle of a job.
type State string

// The states of a job.
const (
	Waiting    State = "waiting" // for its first worker
	Running    State = "running"
	Publishing State = "publishing"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	// Interrupted is how the commands show a job that a signal has stopped.
	Interrupted State = "interrupted"
)

// IsFinal reports whether a job in state s has ended.
func (s State) IsFinal() bool { return s == Succeeded || s == Failed || s == Interrupted }

// A PhaseKind is the operation of the tasks of a phase.
type PhaseKind string

// The kinds of phase.
const (
	SamplePhase PhaseKind = "sample"
	MapPhase    PhaseKind = "map"
	ReducePhase PhaseKind = "reduce"
)

// A Phase is the tasks of one step. In an app of one stage, its name is its kind.
type Phase struct {
	Name string    `json:"name"`
	Kind PhaseKind `json:"kind,omitempty"`
	// ReadsInput means that it is the first phase to map some of the job's input files.
	ReadsInput bool `json:"reads_input,omitempty"`

	Tasks   int `json:"tasks"`
	Done    int `json:"done"`
	Running int `json:"running,omitempty"` // running attempts
	Resumed int `json:"resumed,omitempty"` // of Done, those committed by an earlier run
	Cached  int `json:"cached,omitempty"`  // of Done, those taken from the cache

	BytesIn  int64 `json:"bytes_in"`  // read by committed tasks
	BytesOut int64 `json:"bytes_out"` // written by committed tasks

	Seconds     float64 `json:"seconds"`      // from the first attempt to the last commit, or to now
	TaskSeconds float64 `json:"task_seconds"` // the sum over committed attempts

	PhaseDetail // zero in a [Summary]
}

// IsComplete reports whether p has all its tasks, and they are committed.
func (p *Phase) IsComplete() bool { return p.Done >= p.Tasks && !p.Growing }

// A PhaseDetail is the state of a phase, including the work of its running attempts.
type PhaseDetail struct {
	// Growing means that tasks are added as a stream or a compressed file is read.
	Growing bool `json:"growing,omitempty"`
	// Progress is the fraction of the input that is processed. It is 0 if the total is unknown.
	Progress  float64 `json:"progress,omitempty"`
	BytesRead int64   `json:"bytes_read,omitempty"`
	Rate      float64 `json:"rate,omitempty"`  // bytes read per second of this run
	Files     int     `json:"files,omitempty"` // that this run has processed to their end

	Times         Times      `json:"times,omitzero"`
	DecodedFormat string     `json:"decoded_format,omitempty"` // that a built-in decoder has read, such as gzip
	RepeatedBytes int64      `json:"repeated_bytes,omitempty"` // of BytesRead: about what a combiner would remove
	Largest       *Partition `json:"largest,omitempty"`        // of a reduce phase that has started
	SlowestFile   SlowFile   `json:"slowest_file,omitzero"`    // of committed and running attempts
}

// A SlowFile is an input, and the time that one attempt has spent on it.
type SlowFile struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// A Worker is one connection to the coordinator.
type Worker struct {
	Name string  `json:"name"`           // host:pid
	Gone bool    `json:"gone,omitempty"` // it disconnected while the job ran
	End  float64 `json:"end,omitempty"`  // when, if Gone
}

// An Attempt is one execution of a task.
type Attempt struct {
	ID      string  `json:"id"`
	Phase   string  `json:"phase"`
	Task    int     `json:"task"`
	Input   string  `json:"input,omitempty"` // the input of a map task
	Worker  int     `json:"worker"`          // index into Workers
	Try     int     `json:"try"`             // 1 for the task's first attempt
	Backup  bool    `json:"backup,omitempty"`
	Probe   bool    `json:"probe,omitempty"` // it only verifies output of an earlier run
	Start   float64 `json:"start"`
	End     float64 `json:"end"` // the snapshot's Elapsed while Outcome is Live
	Outcome Outcome `json:"outcome"`
	Note    string  `json:"note,omitempty"` // the error, or a command's last status

	Size      int64 `json:"size,omitempty"` // of its input, in bytes
	BytesRead int64 `json:"bytes_read,omitempty"`
	Cached    bool  `json:"cached,omitempty"` // its output came from the cache
	// File is the one that it is reading, or was reading when it failed or was lost. Otherwise it
	// is the one that took longest, and FileSeconds is that time.
	File        string  `json:"file,omitempty"`
	FileSeconds float64 `json:"file_seconds,omitempty"`
}

// An Outcome is the state or result of an attempt.
type Outcome string

// The outcomes of an attempt.
const (
	Live      Outcome = "running"
	Committed Outcome = "committed"
	Errored   Outcome = "failed"    // the app's error, or no progress
	Lost      Outcome = "lost"      // its worker exited or missed the heartbeat deadline
	Cancelled Outcome = "cancelled" // another attempt committed, or its input is being recomputed
)

// A Summary describes complete results. It is the content of _SUCCESS.
type Summary struct {
	Version      int              `json:"version"`
	Job          string           `json:"job"` // random; the same across resumed runs
	Files        []File           `json:"files"`
	NamedFiles   []File           `json:"named_files,omitempty"` // of named outputs, as DIRECTORY/mr-out-N
	Counters     map[string]int64 `json:"counters"`
	Skipped      int              `json:"skipped,omitempty"`       // bad lines, saved in _SKIPPED
	Inputs       int              `json:"inputs"`                  // files
	SkippedFiles int              `json:"skipped_files,omitempty"` // of directories, not read because of their names
	Start        time.Time        `json:"start"`
	Seconds      float64          `json:"seconds"`
	Phases       []Phase          `json:"phases"`
	Workers      int              `json:"workers"`
	Retries      int              `json:"retries"` // attempts that failed or were lost
	Backups      int              `json:"backups"`

	// PeakMemory is the largest resident size of any worker process, in bytes.
	PeakMemory int64 `json:"peak_memory"`
}

// The versions of the _SUCCESS format.
const (
	SummaryVersion           = 1
	NamedFilesSummaryVersion = 2 // of a summary that has NamedFiles
)

// A File is one result file.
type File struct {
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	CRC32C uint32 `json:"crc32c"`
}
