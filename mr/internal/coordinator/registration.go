package coordinator

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/internal/workdir"
)

const (
	// maxSampleInputs is how many input files a worker checks before it registers.
	maxSampleInputs = 32
	// registrationTimeout is how long a job that has rejected its only workers waits for another.
	registrationTimeout = 20 * time.Second
	// maxCancelTimeout is the upper bound of [protocol.JobConfig.CancelTimeout].
	maxCancelTimeout = 10 * time.Second
)

// A remoteWorker is a registered worker, for the lifetime of its connection.
type remoteWorker struct {
	transfer    *transport.TransferMonitor // of its connection
	name        string
	ctx         context.Context // ends with the connection or the job
	statusIndex int             // in the snapshot's Workers
	health      *workerHealth

	attemptCancelled chan struct{} // signalled when one of its attempts ends uncommitted
	latestAttempt    atomic.Pointer[attempt]
}

// A workerRegistry decides which workers may join. The first defines the job's app.
type workerRegistry struct {
	job        *job
	dir        *workdir.Directory
	recovery   *recovery
	health     *healthTracker
	statistics *jobStatistics

	firstApp        chan protocol.AppDescriptor // from the first valid worker
	rejections      chan string                 // the reasons for rejections before that
	planned         chan struct{}               // closed by setPlan
	plan            atomic.Pointer[plan]
	connectionCount atomic.Int64
}

func newWorkerRegistry(j *job, dir *workdir.Directory, r *recovery, health *healthTracker, statistics *jobStatistics) *workerRegistry {
	return &workerRegistry{
		job: j, dir: dir, recovery: r, health: health, statistics: statistics,
		firstApp: make(chan protocol.AppDescriptor), rejections: make(chan string, 1), planned: make(chan struct{}),
	}
}

// setPlan completes the registrations that are waiting for the job to be planned.
func (r *workerRegistry) setPlan(p *plan) {
	r.plan.Store(p)
	close(r.planned)
}

func (r *workerRegistry) countConnection(delta int64) { r.connectionCount.Add(delta) }

// waitForFirstWorker returns the app of the first valid worker. It fails if a worker has
// been rejected and no other is connected registrationTimeout later.
func (r *workerRegistry) waitForFirstWorker() (app protocol.AppDescriptor, _ error) {
	var timeout <-chan time.Time
	for rejection := ""; ; {
		select {
		case app = <-r.firstApp:
			return app, nil
		case rejection = <-r.rejections:
		case <-timeout:
			if r.connectionCount.Load() == 0 {
				return app, fmt.Errorf("%w within %v after one was rejected: %s", ErrNoWorker, registrationTimeout, rejection)
			}
		case <-r.job.ctx.Done():
			return app, context.Cause(r.job.ctx)
		}
		timeout = time.After(registrationTimeout)
	}
}

func (r *workerRegistry) getJobConfig() protocol.JobConfig {
	j := r.job
	workingDirectory, _ := os.Getwd() // without one, the side inputs are absolute
	config := protocol.JobConfig{
		OutputDirectory: r.dir.GetOutputDirectory(), SharedDirectory: r.dir.GetInputDirectory(),
		Params: j.Params, SideInputs: j.sideInputs, WorkingDirectory: workingDirectory,
		ProgressTimeout: j.getProgressTimeout(), CancelTimeout: j.capDuration(maxCancelTimeout), SyncTimeout: j.getSyncTimeout(),
		CacheDirectory: j.Cache, CacheSize: j.CacheSize, Output: j.getOutputOptions(),
	}
	inputs := r.listPendingInputs()
	for i := 0; i < len(inputs); i += len(inputs)/maxSampleInputs + 1 {
		config.SampleInputs = append(config.SampleInputs, inputs[i])
	}
	if p := r.plan.Load(); p != nil {
		config.JobID = p.jobID
	}
	return config
}

// listPendingInputs returns the files that some map has yet to read.
func (r *workerRegistry) listPendingInputs() []input.File {
	if p := r.plan.Load(); p != nil && p.inputs != nil {
		return p.inputs.listPendingFiles()
	}
	return slices.DeleteFunc(slices.Clone(r.job.inputs), func(f input.File) bool { return f.IsSpooled })
}

// reviewRegistration accepts or rejects a worker. One that may define the job's app
// waits until the job is planned or ctx ends.
func (r *workerRegistry) reviewRegistration(ctx context.Context, args protocol.RegisterArgs) (reply protocol.RegisterReply) {
	if r.plan.Load() == nil {
		if reply.RejectionReason = r.validateFirstWorker(args); reply.RejectionReason == "" {
			select {
			case r.firstApp <- args.App:
			case <-r.planned:
			case <-ctx.Done():
			}
			select {
			case <-r.planned:
			case <-ctx.Done():
			}
		}
	}
	if p := r.plan.Load(); p != nil {
		reply.JobID, reply.RejectionReason = p.jobID, r.validateWorker(args, p.jobID, p.app)
	}
	if reply.RejectionReason != "" && ctx.Err() == nil {
		r.reportRejection(args, reply.RejectionReason)
	}
	return reply
}

// validateFirstWorker returns why a worker cannot define the job's app, or "".
func (r *workerRegistry) validateFirstWorker(args protocol.RegisterArgs) (rejectionReason string) {
	rejectionReason = r.validateWorker(args, r.recovery.findResumableJob(args.App), args.App)
	if rejectionReason == "" && r.recovery.wouldDiscardWorkForParams(args.App) {
		return "its -param flags differ from those of the workers of the interrupted job in " + r.dir.GetOutputDirectory() +
			": give the same to resume that job, or give the coordinator -overwrite to start from scratch"
	}
	return rejectionReason
}

// validateWorker returns why a worker cannot join the job with jobID and app, or "".
func (r *workerRegistry) validateWorker(args protocol.RegisterArgs, jobID string, app protocol.AppDescriptor) (rejectionReason string) {
	switch {
	case args.JobID != "" && args.JobID != jobID:
		return "it belongs to an earlier job; start a new worker for this one"
	case args.FileAccessError != "":
		if err := input.CheckFiles(r.listPendingInputs()...); err != nil {
			r.job.stop(err) // the input has changed for the coordinator too
		}
		return args.FileAccessError
	case args.SetupError != "":
		return args.SetupError
	}
	if difference := app.Version.DescribeDifference(args.App.Version); difference != "" {
		return fmt.Sprintf("the job runs %s, and this worker has %s", app.Name, difference)
	}
	return ""
}

// reportRejection passes reason to the log and to waitForFirstWorker.
func (r *workerRegistry) reportRejection(args protocol.RegisterArgs, reason string) {
	if args.JobID == "" {
		trySend(r.rejections, reason)
	}
	logRejection := func() {
		if r.job.ctx.Err() == nil {
			r.job.logf("rejected the worker %s: %s", args.WorkerName, reason)
		}
	}
	if args.SetupError == "" || r.plan.Load() != nil {
		logRejection()
	} else {
		time.AfterFunc(2*time.Second, logRejection) // a launcher that owns the worker ends the job with this message first
	}
}

// registerWorker adds an accepted worker, whose connection lasts as long as ctx.
func (r *workerRegistry) registerWorker(ctx context.Context, args protocol.RegisterArgs) *remoteWorker {
	return &remoteWorker{
		name: args.WorkerName, ctx: ctx, attemptCancelled: make(chan struct{}, 1),
		statusIndex: r.statistics.addWorker(args.WorkerName),
		health:      r.health.addWorker(args.WorkerName, args.Host, args.EnvironmentDigest),
	}
}

func (r *workerRegistry) unregisterWorker(w *remoteWorker) {
	r.statistics.removeWorker(w.statusIndex)
	r.health.removeWorker(w.health)
}
