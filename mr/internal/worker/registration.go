package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/workdir"
)

// Register checks access to the job's files, sets up the app and presents its version to
// the coordinator. It returns whether the worker has joined the job; if not, c has ended.
func (w *Worker) Register(c *Connection) bool {
	job, ok := callMethod[protocol.JobConfig](c, protocol.Hello, protocol.HelloArgs{Protocol: protocol.Version})
	if !ok {
		return false
	}
	job.JobID = cmp.Or(w.config.JobID, job.JobID)
	w.job = job

	host, _ := os.Hostname()
	host = cmp.Or(w.config.Host, host)
	workingDirectory, _ := os.Getwd()
	args := protocol.RegisterArgs{
		WorkerName: fmt.Sprintf("%s:%d", host, os.Getpid()), JobID: w.config.JobID,
		Host: host, EnvironmentDigest: digest.Sprintf("%q", append(os.Environ(), workingDirectory)),
	}
	var setupErr error
	if err := w.checkFileAccess(c.ctx); err != nil {
		args.FileAccessError = fmt.Sprintf("%v; every worker must see the inputs and the output directory at the same paths as the coordinator", err)
	} else if args.App, setupErr = w.setUpApp(c.ctx); setupErr != nil {
		args.SetupError = setupErr.Error()
	}

	reply, ok := callMethod[protocol.RegisterReply](c, protocol.RegisterWorker, args)
	isSameJob := cmp.Or(w.config.JobID, reply.JobID) == reply.JobID
	switch {
	case !ok:
	case reply.Outcome != nil && isSameJob && (reply.RejectionReason == "" || reply.Outcome.Error != ""):
		c.handleOutcome(reply.Outcome)
	case setupErr != nil && reply.RejectionReason == args.SetupError:
		c.cancel(setupErr)
	case reply.RejectionReason != "" || reply.Outcome != nil:
		c.cancel(fmt.Errorf("%w: %s", ErrRejected, cmp.Or(reply.RejectionReason, "its job has ended")))
	default:
		w.config.JobID, w.job.JobID = reply.JobID, reply.JobID
		w.config.Joined(reply.JobID)
		return true
	}
	return false
}

func (w *Worker) checkFileAccess(ctx context.Context) error {
	workErr := make(chan error)
	go func() { workErr <- w.checkWorkAccess(ctx, w.job.SharedDirectory) }()
	for _, file := range w.job.SampleInputs {
		if !fspath.IsURL(file.Path) {
			disk.Revalidate(filepath.Dir(file.Path))
		}
	}
	inputErr := input.CheckFiles(w.job.SampleInputs...)
	if err := <-workErr; err != nil {
		return fmt.Errorf("it cannot write in the work directory %s: %w", fspath.Dir(w.job.SharedDirectory), err)
	} else if inputErr != nil {
		return fmt.Errorf("it does not see the job's input: %w", inputErr)
	}
	return nil
}

func (w *Worker) checkWorkAccess(ctx context.Context, directory string) error {
	if fspath.IsURL(directory) {
		return cmp.Or(w.ensureScratch(), workdir.CheckRemoteAccess(ctx, directory))
	}
	const writable = 2 // W_OK
	disk.Revalidate(directory)
	return syscall.Access(directory, writable)
}

// setUpApp describes the app under the job's configuration. The first call runs its Setup.
func (w *Worker) setUpApp(ctx context.Context) (descriptor protocol.AppDescriptor, _ error) {
	a := w.config.App
	env, err := w.buildEnvironment()
	if err != nil {
		return descriptor, err
	}
	if err := w.fetchSideInputs(ctx, env); err != nil {
		return descriptor, fmt.Errorf("downloading a side input: %w", err)
	}
	sideInputs, err := watchFiles(env.Files, unlimitedSize)
	if err != nil {
		return descriptor, err
	}
	sources, err := watchFiles(findSources(a.Mapper, a.Combiner, a.Reducer), maxDigestedSourceSize)
	if err != nil {
		return descriptor, err
	}
	traits := program.GetTraits(a)
	descriptor = protocol.AppDescriptor{
		Name: cmp.Or(w.config.Name, a.Mapper, "the app"), Traits: traits, Stages: program.GetStageTraits(a), ReadsWords: a.Word != nil, IsReusable: a.ID != "" || traits.RunsExternalCode,
		Version: protocol.AppVersion{Fingerprint: w.computeFingerprint(env.Params, sideInputs), Sources: sources.getDigests()},
	}
	if w.runner != nil {
		if difference := descriptor.Version.DescribeDifference(w.runner.appVersion); difference != "" {
			return descriptor, errors.New("it was set up for " + difference)
		}
		return descriptor, nil
	}
	cache := w.openCache(descriptor, sideInputs)
	runner, err := w.startExecutor(ctx, descriptor, env)
	if err != nil {
		return descriptor, err
	}
	w.runner = &attemptRunner{
		executor: runner, appVersion: descriptor.Version, watchedFiles: slices.Concat(sideInputs, sources), cache: cache, idle: make(chan struct{}),
	}
	close(w.runner.idle)
	return descriptor, nil
}

// startExecutor runs the app's Setup, and abandons it after the job's timeout.
func (w *Worker) startExecutor(ctx context.Context, descriptor protocol.AppDescriptor, env *apptask.Env) (*executor.Runner, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var expired <-chan time.Time
	timeout := w.job.ProgressTimeout.GetLimit(descriptor.Traits)
	if timeout > 0 && descriptor.Traits.HasSetup {
		expired = time.After(timeout)
	}
	type setupResult struct {
		runner *executor.Runner
		err    error
	}
	results := make(chan setupResult)
	go func() {
		runner, err := executor.NewRunner(executor.Config{App: w.config.App, Env: env, Memory: w.config.Memory, Stderr: w.config.Stderr, Disk: w.config.Disk, Output: w.job.Output})
		select {
		case results <- setupResult{runner, err}:
		case <-ctx.Done():
			if err == nil {
				runner.Close()
			}
		}
	}()
	select {
	case result := <-results:
		if result.err != nil {
			return nil, fmt.Errorf("%s: %w", descriptor.Name, result.err)
		}
		return result.runner, nil
	case <-expired:
		return nil, fmt.Errorf("%s: %w within %v; increase -timeout or set it to 0", descriptor.Name, ErrSetupTimeout, timeout)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// buildEnvironment merges the job's parameters and side inputs with the worker's own.
func (w *Worker) buildEnvironment() (*apptask.Env, error) {
	env := &apptask.Env{Params: map[string]string{}}
	maps.Copy(env.Params, w.job.Params)
	for name, value := range w.config.Params {
		if other, ok := env.Params[name]; ok && other != value {
			return nil, fmt.Errorf("the parameter %s is %q for the coordinator and %q for the worker: give it to one of them", name, other, value)
		}
		env.Params[name] = value
	}
	ownFiles, err := input.ListSideInputs(w.config.Files)
	if err != nil {
		return nil, err
	}
	workingDirectory, _ := os.Getwd()
	seen := map[string]bool{}
	for i, path := range slices.Concat(w.job.SideInputs, ownFiles) {
		if i < len(w.job.SideInputs) && w.job.WorkingDirectory != workingDirectory && !filepath.IsAbs(path) && !fspath.IsURL(path) {
			path = w.job.WorkingDirectory + "/" + path
		}
		absolutePath, err := fspath.Abs(path)
		if err != nil {
			return nil, err
		}
		if !seen[absolutePath] {
			seen[absolutePath] = true
			env.Files = append(env.Files, path)
		}
	}
	return env, nil
}
