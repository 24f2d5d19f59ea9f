package mr

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/hostlimit"
	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/status"
)

type (
	// An App is the code of a job.
	App = app.App
	// A Task is how a record-form function emits pairs and learns about its job.
	Task = app.Task
	// A Stage is one map and reduce of an app that has several.
	Stage = app.Stage
	// A StageInput is an input of a stage, and the code that maps it.
	StageInput = app.StageInput
	// A Driver runs the stages of an app.
	Driver = app.Driver
	// A KeyValue is one pair emitted by a classic Map.
	KeyValue = app.KeyValue
	// A Summary describes complete results.
	Summary = status.Summary
	// A Snapshot is the state of a job at one moment.
	Snapshot = status.Snapshot
)

// Defaults for the zero fields of a [Job] and a [Worker].
const (
	DefaultReduces   = 10
	DefaultMemory    = 256 << 20
	DefaultDeadline  = 10 * time.Second
	DefaultTimeout   = coordinator.DefaultTimeout // 10 minutes
	DefaultCacheSize = 10 << 30
)

// A Job says what to read, where to put the results, and how. Only Inputs is
// required. Inputs, Out, Work and Files may be URLs: s3://BUCKET/PATH or rclone://REMOTE/PATH.
type Job struct {
	Inputs    []string  // files, directories, patterns, or "-" for Stdin
	Stdin     io.Reader // nil for the process's own
	Out       string    // the directory for the results; "" for the current one, "-" for Stdout
	Work      string    // where intermediate data is kept; by default in Out
	Overwrite bool      // replace earlier results, once the new ones are complete

	Include []string // patterns, of which the name of a file in a directory must match one
	Hidden  bool     // also read names that start with . or _
	Limit   int      // read only this many records; 0 for all
	// Decoder is the App.Decoder of the workers. It lets a [Coordinator] divide one
	// large file among them. [Run] sets it.
	Decoder string

	Stdout       io.Writer // receives the results if Out is "-"; nil for the process's own
	OutputFormat string    // "text" (the default), "csv", "tsv", "jsonl" or "excel"
	Compress     string    // "gzip" or "zstd" to compress the results
	Top          int       // keep only this many results, those with the largest values

	Reduces int  // partitions; for a map-only job, the maximum number of result files, or 0 for any
	MapOnly bool // no reduce stage: what Map emits is the result

	Params map[string]string // for [Task.Param]
	Files  []string          // side inputs, for [Task.ReadFile]: files, directories or patterns

	// Workers is how many workers [Run] starts, or a [Coordinator] expects when
	// it picks a split size. The default is the number of cores, or as many
	// workers as fit in the cgroup's memory limit if that is fewer.
	Workers int
	Memory  int64 // the budget in bytes of each worker that Run starts
	Split   int64 // bytes of input for each map task; by default, from the input's size

	// Deadline is how long a worker may be silent before its attempt is abandoned.
	Deadline time.Duration
	// Timeout is how long an attempt may go without reading or writing before it
	// fails. Classic apps have none by default. If negative, no app has.
	Timeout time.Duration
	SkipBad int // how many lines on which Map fails may be skipped, and saved in _SKIPPED

	Resume    bool   // continue an interrupted job of commands; others resume automatically
	Keep      bool   // keep the work directory
	Cache     string // a directory in which map results are kept for later jobs
	CacheSize int64  // the limit of that directory in bytes

	// Addr is where a [Coordinator] listens: a socket path or host:port. The
	// default is a socket private to the user and the current directory. Run
	// listens nowhere.
	Addr    string
	KeyFile string // the shared secret for host:port

	// Log, if set, gets each message for the user, without a line end. It may be
	// called from several goroutines at once.
	Log func(message string)
}

// maxReduces is the upper bound of Job.Reduces; each partition creates one result file.
const maxReduces = 100_000

// applyDefaults validates j and fills in its defaults.
func (j *Job) applyDefaults() error {
	switch {
	case len(j.Inputs) == 0:
		return usageError{errors.New("the job has no input: name files, directories, or - for standard input")}
	case j.Reduces < 0 || j.Reduces > maxReduces:
		return usageError{fmt.Errorf("the number of reduces must be from 0 to %d, not %d", maxReduces, j.Reduces)}
	}
	err := cmp.Or(
		checkNonNegative("Job.Workers", j.Workers), checkNonNegative("Job.Memory", j.Memory),
		checkNonNegative("Job.Split", j.Split), checkNonNegative("Job.Deadline", j.Deadline),
		checkNonNegative("Job.SkipBad", j.SkipBad), checkNonNegative("Job.CacheSize", j.CacheSize),
		checkNonNegative("Job.Limit", j.Limit), checkNonNegative("Job.Top", j.Top),
	)
	if err := cmp.Or(err, j.validateLocations(), j.ValidateOutput()); err != nil {
		return err
	}
	if j.Stdout == nil {
		j.Stdout = os.Stdout
	}
	j.Out = cmp.Or(j.Out, ".")
	j.Reduces = cmp.Or(j.Reduces, DefaultReduces)
	if j.Workers == 0 {
		j.Workers = hostlimit.GetWorkerCount(cmp.Or(j.Memory, DefaultMemory))
	}
	j.Deadline = cmp.Or(j.Deadline, DefaultDeadline)
	j.CacheSize = cmp.Or(j.CacheSize, DefaultCacheSize)
	if j.Stdin == nil {
		j.Stdin = os.Stdin
	}
	if j.Log == nil {
		j.Log = func(string) {}
	}
	if j.Cache != "" {
		j.Cache, err = fspath.Abs(j.Cache)
	}
	return err
}

// validateLocations rejects the URLs that would otherwise be taken for local paths.
func (j *Job) validateLocations() error {
	if fspath.IsURL(j.Cache) {
		return usageError{errors.New("-cache is a URL, expected a local directory")}
	}
	for _, name := range slices.Concat([]string{j.Out, j.Work}, j.Inputs, j.Files) {
		if err := fspath.CheckLocation(name); err != nil {
			return usageError{err}
		}
	}
	return nil
}

// ValidateOutput returns an [ErrUsage] if the output options of j are invalid, or
// another error if they need a program that this host lacks. Running j does so too.
func (j *Job) ValidateOutput() error {
	options := output.Options{Format: resultformat.Format(j.OutputFormat), Compression: j.Compress}
	if err := options.Validate(); err != nil {
		return usageError{err}
	}
	if j.Out == coordinator.StandardOutput && j.Keep {
		return usageError{errors.New("-keep conflicts with -out -, which leaves nothing on disk")}
	}
	return options.CheckPrograms()
}

// resolveEndpoint validates the Addr and KeyFile of a Job or Worker.
func resolveEndpoint(addr, keyFile string) (e transport.Endpoint, err error) {
	if addr == "" {
		if addr, err = transport.GetDefaultAddr("job"); err != nil {
			return e, err
		}
	}
	e = transport.Endpoint{Addr: addr, KeyFile: keyFile}
	if err := e.Validate(); err != nil {
		return e, usageError{err}
	}
	return e, nil
}
