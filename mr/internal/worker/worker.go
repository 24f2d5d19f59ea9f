// Package worker runs the worker's side of a job: it registers with the coordinator,
// requests tasks, executes them one at a time, and sends heartbeats and reports.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/tempdir"
	"mapreduce/mr/internal/transport"
)

const (
	connectTimeout     = 10 * time.Second
	reconnectTimeout   = 2 * time.Minute
	redialDelay        = 50 * time.Millisecond
	maxConcurrentSyncs = 4 // of result files
)

// Reasons why a worker stops, to test for with [errors.Is].
var (
	ErrJobFailed     = errors.New("the job failed")
	ErrStuck         = errors.New("the app does not return from an abandoned attempt")
	ErrRejected      = errors.New("the coordinator rejected this worker")
	ErrNoCoordinator = errors.New("found no coordinator")
	ErrSetupTimeout  = errors.New("the app's Setup did not return")

	errJobSucceeded = errors.New("the job has succeeded")
	errDisconnected = errors.New("the connection to the coordinator broke")
)

// A Dialer connects to the coordinator, and retries for at most timeout.
type Dialer func(ctx context.Context, timeout time.Duration) (net.Conn, error)

// Config is the settings of a worker.
type Config struct {
	App              *app.App // must be valid
	ExecutableDigest string   // identifies an app that has no ID
	Dial             Dialer
	Disk             disk.Disk
	Host             string // if empty, the system's host name

	// These are documented in mr.Worker. Memory, Joined, Log and Stderr are required.
	Name   string
	Memory int64
	Params map[string]string
	Files  []string
	JobID  string
	Joined func(jobID string)
	Log    func(message string)
	Stderr io.Writer
}

// A Worker is one instance of an app, which serves one job over successive connections.
type Worker struct {
	config  Config
	job     protocol.JobConfig // from the latest connection
	runner  *attemptRunner     // nil until the app is set up
	scratch *tempdir.Directory // nil unless the job has remote files that need local copies
}

// New returns a worker that is not yet connected. The caller must close it.
func New(config Config) *Worker { return &Worker{config: config} }

// Close frees the app's resources, now or when its running call returns.
func (w *Worker) Close() {
	if w.runner != nil {
		w.runner.close()
	}
	if w.scratch != nil {
		w.scratch.Remove() // the next worker on this host removes what remains
	}
}

// Run runs a worker until its job ends, and reconnects if the connection breaks. It
// returns nil only if the results are published.
func Run(ctx context.Context, config Config) error {
	w := New(config)
	defer w.Close()
	timeout := connectTimeout
	for deadline := time.Now().Add(timeout); ; {
		// Each dial is short, because the job may also end without this worker.
		conn, err := config.Dial(ctx, min(time.Until(deadline), time.Second))
		wasRegistered := false
		if err == nil {
			if wasRegistered, err = w.serveConnection(NewConnection(ctx, conn)); err == errJobSucceeded {
				return nil
			} else if !errors.Is(err, errDisconnected) {
				return err
			}
		}
		switch {
		case w.isJobPublished():
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, transport.ErrDenied):
			return err
		case wasRegistered:
			timeout = reconnectTimeout
			deadline = time.Now().Add(timeout)
			config.Log(fmt.Sprintf("%v; waiting up to %v to reconnect", errDisconnected, timeout))
		case !time.Now().Before(deadline):
			if cause := errors.Unwrap(err); cause != nil {
				err = cause // without the duration of the last dial
			}
			return fmt.Errorf("%w in %v (%w): start one in this directory, or give its -addr", ErrNoCoordinator, timeout, err)
		}
		select {
		case <-time.After(redialDelay):
		case <-ctx.Done():
		}
	}
}

// isJobPublished reports whether the output directory holds the results of the worker's job.
func (w *Worker) isJobPublished() bool {
	if w.job.JobID == "" {
		return false
	}
	summary, err := manifest.ReadSummary(w.job.OutputDirectory)
	return err == nil && summary.Job == w.job.JobID
}

// serveConnection runs tasks until c ends, and returns the cause.
func (w *Worker) serveConnection(c *Connection) (wasRegistered bool, _ error) {
	var background sync.WaitGroup
	defer background.Wait()
	defer c.Close() // first, because the coordinator waits for it
	if wasRegistered = w.Register(c); wasRegistered {
		background.Go(c.SendHeartbeats)
		w.runTasks(c, &background)
	}
	return wasRegistered, c.Err()
}

// runTasks returns when c has ended.
func (w *Worker) runTasks(c *Connection, background *sync.WaitGroup) {
	syncSlots := make(chan struct{}, maxConcurrentSyncs)
	var report *protocol.Report
	for {
		if err := w.runner.waitUntilIdle(c.ctx, w.job.CancelTimeout); err != nil {
			c.cancel(err)
			return
		}
		a := c.RequestTask(report)
		if a == nil {
			return
		}
		report = w.ExecuteAttempt(a)
		needsSync := a.remoteDirectory != "" || a.WritesResult && !w.job.Output.IsTemporary
		if report == nil || report.Failure != nil || a.IsProbe || !needsSync {
			a.removeScratch()
			c.attempts.remove(a.AttemptID)
			continue
		}

		// A result must be synced, and remote output uploaded, before it is reported, but the next task need not wait.
		a.isSyncing.Store(true)
		select {
		case syncSlots <- struct{}{}:
		case <-c.ctx.Done():
			return
		}
		pendingReport, d := report, w.config.Disk
		d.SyncTimeout = w.job.SyncTimeout
		report = nil
		background.Go(func() {
			if a.remoteDirectory != "" {
				pendingReport.Failure = classifyError(a.uploadOutput(&pendingReport.Result))
				a.removeScratch()
			} else {
				pendingReport.Failure = classifyError(d.Sync(a.getOutputPath(a.TaskIndex)))
			}
			if !c.SendReport(pendingReport) && a.remoteDirectory != "" {
				a.removeOrphanedOutput()
			}
			c.attempts.remove(a.AttemptID)
			<-syncSlots
		})
	}
}
