package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/resultformat"
)

// DefaultTimeout replaces a zero Config.Timeout for apps that report progress.
const DefaultTimeout = 10 * time.Minute

// Config is a valid mr.Job with its defaults filled in, except that of Timeout. The
// fields are documented there; a conversion makes the compiler keep the two equal.
type Config struct {
	Inputs                 []string
	Stdin                  io.Reader
	Out, Work              string
	Overwrite              bool
	Include                []string
	Hidden                 bool
	Limit                  int
	Decoder                string
	Stdout                 io.Writer
	OutputFormat, Compress string
	Top                    int
	Reduces                int
	MapOnly                bool
	Params                 map[string]string
	Files                  []string
	Workers                int
	Memory, Split          int64
	Deadline, Timeout      time.Duration
	SkipBad                int
	Resume, Keep           bool
	Cache                  string
	CacheSize              int64
	Addr, KeyFile          string
	Log                    func(message string)
}

// A job is what all components share: the immutable configuration and inputs, and the
// lifetime of this run. It refers to no component.
type job struct {
	Config
	runID            string // random; the origin of the cache entries that this run stores
	inputs           []input.File
	sideInputs       []string
	skippedFileCount int
	argumentEnds     []int // see [input.ListOptions]

	ctx        context.Context         // ends with the run
	stop       context.CancelCauseFunc // the first cause is the job's error
	background *sync.WaitGroup         // goroutines that use the work directory
}

func newJob(ctx context.Context, config Config) (j *job, err error) {
	j = &job{Config: config, runID: rand.Text(), background: new(sync.WaitGroup)}
	if j.sideInputs, err = input.ListSideInputs(config.Files); err == nil {
		j.inputs, err = input.ListFiles(ctx, config.Inputs, input.ListOptions{OutputDirectory: config.Out, Include: config.Include, Hidden: config.Hidden, SkippedCount: &j.skippedFileCount, ArgumentEnds: &j.argumentEnds})
	}
	return j, err
}

// deriveJob returns j with a lifetime that cancel can end without ending j.
func (j *job) deriveJob() (derived *job, cancel context.CancelCauseFunc) {
	derived = new(*j)
	derived.ctx, cancel = context.WithCancelCause(j.ctx)
	derived.stop = func(cause error) {
		if derived.ctx.Err() == nil {
			j.stop(cause)
		}
	}
	return derived, cancel
}

func (j *job) logf(format string, args ...any) { j.Log(fmt.Sprintf(format, args...)) }

func (j *job) readsStream() bool {
	return slices.ContainsFunc(j.inputs, func(file input.File) bool { return file.IsSpooled })
}

func (j *job) readsFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	isSameFile := func(otherPath string) bool {
		otherInfo, _ := os.Stat(otherPath)
		return os.SameFile(info, otherInfo)
	}
	return slices.ContainsFunc(j.sideInputs, isSameFile) ||
		slices.ContainsFunc(j.inputs, func(file input.File) bool { return isSameFile(file.Path) })
}

// getPartitionCount returns the number of reduce tasks, which is 0 for a map-only job.
func (j *job) getPartitionCount(traits program.Traits) int {
	if j.MapOnly || !traits.HasReduce {
		return 0
	}
	return j.Reduces
}

func (j *job) getProgressTimeout() protocol.ProgressTimeout {
	return protocol.ProgressTimeout{Duration: max(cmp.Or(j.Timeout, DefaultTimeout), 0), IsDefault: j.Timeout == 0}
}

// getSyncTimeout returns the limit of one sync, or 0 for none. It is at least a minute,
// because a short Timeout is meant for the app and must not fail a busy disk.
func (j *job) getSyncTimeout() time.Duration {
	if j.Timeout < 0 {
		return 0
	}
	return max(j.getProgressTimeout().Duration, time.Minute)
}

// capDuration returns the minimum of d, Deadline and a positive Timeout.
func (j *job) capDuration(d time.Duration) time.Duration {
	if j.Timeout > 0 {
		d = min(d, j.Timeout)
	}
	return min(d, j.Deadline)
}

func (j *job) getOutputOptions() output.Options {
	return output.Options{Format: resultformat.Format(j.OutputFormat), Compression: j.Compress, Top: j.Top,
		IsMapOnly: j.MapOnly, IsTemporary: j.Out == StandardOutput}
}
