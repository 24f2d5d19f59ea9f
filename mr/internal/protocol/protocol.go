// Package protocol defines the net/rpc messages between a worker and its coordinator.
//
// The worker makes all calls, over one connection. Any call may be repeated or arrive
// late. The coordinator derives every path that it acts on, and takes none from a worker.
package protocol

import (
	"time"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/status"
)

// Version must change with the meaning of any type in this package.
const Version = 4

// Service is the name under which the coordinator registers its methods.
const Service = "Coordinator"

// The methods, with their argument and reply types.
const (
	// Hello: [HelloArgs], [JobConfig]. Its name and argument are the same in every
	// version, so that a mismatch is always reported.
	Hello = Service + ".Hello"
	// RegisterWorker: [RegisterArgs], [RegisterReply].
	RegisterWorker = Service + ".RegisterWorker"
	// RequestTask: [TaskRequest], [Assignment]. It blocks until a task is available.
	RequestTask = Service + ".RequestTask"
	// ReportAttempt: [Report], [ReportReply]. It is for reports that had to wait for a sync.
	ReportAttempt = Service + ".ReportAttempt"
	// RenewDeadlines: [HeartbeatArgs], [HeartbeatReply]. It blocks until the next
	// heartbeat is due, an attempt is cancelled or the job ends.
	RenewDeadlines = Service + ".RenewDeadlines"
)

// HelloArgs has the worker's [Version].
type HelloArgs struct{ Protocol int }

// JobConfig is what a worker must know to run the job's tasks.
type JobConfig struct {
	JobID           string // empty until the job is planned
	OutputDirectory string

	// The worker must be able to write in SharedDirectory and to read SampleInputs.
	SharedDirectory string
	SampleInputs    []input.File

	Params           map[string]string
	SideInputs       []string
	WorkingDirectory string // the base of relative SideInputs

	ProgressTimeout ProgressTimeout
	CancelTimeout   time.Duration // for the app to return from a cancelled attempt
	SyncTimeout     time.Duration // for one sync; 0 for none

	CacheDirectory string // empty if the job has no cache
	CacheSize      int64

	Output output.Options
}

// A ProgressTimeout limits how long app code may run without reading or writing.
type ProgressTimeout struct {
	Duration  time.Duration // 0 for none
	IsDefault bool          // the user has not set it
}

// GetLimit returns the timeout for an app with the given traits, or 0 for none.
func (t ProgressTimeout) GetLimit(traits program.Traits) time.Duration {
	if t.IsDefault && !traits.ReportsProgress {
		return 0
	}
	return t.Duration
}

// RegisterArgs describes a worker. One that cannot work also registers, to report why.
type RegisterArgs struct {
	WorkerName        string // host:pid
	Host              string
	EnvironmentDigest string // of its environment variables and working directory
	JobID             string // of the job that it has joined before, if any
	App               AppDescriptor

	FileAccessError string // why it cannot access the job's files
	SetupError      string // why it cannot set up the app
}

// RegisterReply accepts the worker unless RejectionReason or Outcome is set.
type RegisterReply struct {
	JobID           string
	RejectionReason string
	Outcome         *JobOutcome
}

// A TaskRequest carries the report of the worker's previous attempt, or nil.
type TaskRequest struct{ Report *Report }

// An Assignment is an attempt at a task or, if Outcome is set, the end of the job.
type Assignment struct {
	AttemptID string
	Directory string // the only one in which the attempt may write
	Stage     string
	TaskIndex int

	// Exactly one of these is set.
	Sample *executor.Sample
	Map    *executor.Map
	Reduce *executor.Reduce
	Drive  *executor.Drive

	// These are set in an app of several stages; see [executor.Attempt].
	Step          *executor.Step
	WritesDataset bool

	WritesResult bool   // the output is one result file, not a file for each partition
	IsProbe      bool   // the output is only compared and then discarded, so it is neither synced nor cached
	BypassCache  bool   // the map runs even if the cache has an entry, and replaces that
	CacheOrigin  string // for the entry that the map stores

	Outcome *JobOutcome
}

// A Report is the result of an attempt or, if Failure is set, its failure.
type Report struct {
	AttemptID  string
	Result     taskresult.Result
	Cache      CacheUsage
	Failure    *Failure
	PeakMemory int64 // of the worker's process, in bytes

	Measurement progress.Measurement
}

// ReportReply says whether the reported attempt is the one that its task committed.
type ReportReply struct{ Committed bool }

// CacheUsage is what the cache did for an attempt.
type CacheUsage struct {
	Hit    bool
	Origin string // of the entry, if Hit
	Error  string // why the result was not stored
}

// A Failure is the reason why an attempt has no result.
type Failure struct {
	Kind        FailureKind
	Message     string
	CorruptMaps []int // for CorruptMapOutput: the indexes of the map tasks, or [executor.NoMap]
}

// A FailureKind decides whether and how a task is retried.
type FailureKind int

const (
	SystemFailure    FailureKind = iota // of the disk or the host; retried
	AppFailure                          // of the app's code; retried
	InputFailure                        // of an input file; fails the job
	CorruptMapOutput                    // the maps run again, and then the reduce
)

// HeartbeatArgs lists the attempts that a worker is running or syncing.
type HeartbeatArgs struct{ Heartbeats []Heartbeat }

// A Heartbeat renews the deadline of one attempt.
type Heartbeat struct {
	AttemptID    string
	MadeProgress bool // it has read or written since its previous heartbeat
	IsSyncing    bool // its output is written, and is being synced
	Status       string
	Measurement  progress.Measurement
}

// HeartbeatReply lists the attempts that the worker must cancel.
type HeartbeatReply struct {
	CancelledAttempts []string
	Outcome           *JobOutcome
}

// A JobOutcome tells a worker that the job has ended and will not resume.
type JobOutcome struct {
	State status.State // Succeeded or Failed
	Error string
}
