package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mapreduce/mr/miniotest"
)

// runTimeout limits a run, and separately the wait for its last processes to exit. It
// is shorter than a worker's reconnect timeout.
const runTimeout = 90 * time.Second

// A run is one job under one list of faults.
type run struct {
	seed          uint64
	bin, dir, out string
	remote        *remoteOutput // nil unless the results are in a bucket, of which out is a copy
	job           job
	overwrite     bool
	driver        string   // mrrun or mrcoordinator
	args          []string // the driver's arguments, equal at every start
	faults        []fault  // not yet injected

	log               *os.File
	livenessWriter    *os.File // write end of a pipe that every process of the run inherits
	supervisors       sync.WaitGroup
	workerProcesses   []atomic.Pointer[process] // the mrworker processes, if driver is mrcoordinator
	finished          atomic.Bool
	workerExitedEarly atomic.Bool // a worker exited with 0 before publication

	startCount     int
	injectedFaults []string
}

func newRun(bin, root string, seed uint64, jobs []job, server *miniotest.Server) *run {
	random := rand.New(rand.NewPCG(seed, 0))
	dir := filepath.Join(root, fmt.Sprint(seed))
	r := &run{
		seed: seed, bin: bin, dir: dir, out: filepath.Join(dir, "out"),
		job: jobs[random.IntN(len(jobs))], overwrite: random.IntN(3) > 0, faults: generateFaults(random),
	}
	out, input := r.out, filepath.Join(root, inputDir, r.job.input)
	if server != nil && seed%5 == 0 {
		r.remote = &remoteOutput{server: server, key: fmt.Sprint(seed)}
		if out = bucketURL + r.remote.key; r.job.name != "indexer" { // whose results have the names of its inputs
			input = bucketURL + inputDir + "/" + r.job.input
		}
	}
	workers := 1 + random.IntN(3)
	r.args = []string{
		"-addr", "./socket", "-out", out, "-resume", fmt.Sprint("-overwrite=", r.overwrite), "-deadline", heartbeatDeadline.String(),
		"-workers", fmt.Sprint(workers), "-reduces", fmt.Sprint(1 + random.IntN(12)), "-split", fmt.Sprint(40_000 + random.IntN(80_000)),
	}
	if random.IntN(2) == 0 {
		r.driver, r.args = "mrrun", slices.Concat(r.args, r.job.app)
	} else {
		r.driver, r.workerProcesses = "mrcoordinator", make([]atomic.Pointer[process], workers)
	}
	r.args = append(r.args, input)
	return r
}

func (r *run) logEvent(format string, args ...any) {
	fmt.Fprintf(r.log, "soak %s: %s\n", time.Now().Format("04:05.000"), fmt.Sprintf(format, args...))
}

// execute runs the job with its faults. It calls releaseSlot before it waits for the
// remaining processes: a worker that starts as the job ends waits for its connect
// timeout.
func (r *run) execute(ctx context.Context, releaseSlot func()) (failureKind, error) {
	livenessReader, err := r.setUp()
	if err != nil {
		releaseSlot()
		return commandFailure, err
	}
	defer r.log.Close()
	defer livenessReader.Close()
	if r.remote != nil {
		defer r.remote.proxy.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	for i := range r.workerProcesses {
		r.supervisors.Go(func() { r.superviseWorker(ctx, &r.workerProcesses[i]) })
	}
	p, err := r.runDriverUntilDone(ctx)
	r.finished.Store(true)
	releaseSlot()
	if err != nil && ctx.Err() == nil {
		cancel()
	}
	r.supervisors.Wait()
	r.livenessWriter.Close()
	livenessReader.SetReadDeadline(time.Now().Add(runTimeout))
	_, waitErr := livenessReader.Read(make([]byte, 1))
	switch {
	case ctx.Err() == context.DeadlineExceeded:
		return hang, fmt.Errorf("the run exceeded its timeout of %v", runTimeout)
	case err != nil:
		return p, err
	case r.workerExitedEarly.Load():
		return wrongResult, errors.New("a worker exited with 0 before the results were published")
	case waitErr != io.EOF:
		return resourceLeak, errors.New("a process is still running after the job ended")
	}
	return "", nil
}

// setUp creates the run's directory, log and liveness pipe, and returns the pipe's
// read end.
func (r *run) setUp() (livenessReader *os.File, err error) {
	if err := os.Mkdir(r.dir, 0o777); err != nil {
		return nil, err
	}
	if r.overwrite {
		if err := writeOldResults(r.out); err != nil {
			return nil, err
		}
	}
	if r.remote != nil {
		if err := r.remote.startProxy(r.out); err != nil {
			return nil, err
		}
	}
	if r.log, err = os.OpenFile(filepath.Join(r.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, err
	}
	livenessReader, r.livenessWriter, err = os.Pipe()
	return livenessReader, err
}

// runDriverUntilDone restarts the driver after each fatal fault, until the job
// succeeds.
func (r *run) runDriverUntilDone(ctx context.Context) (failureKind, error) {
	for {
		if r.remote != nil {
			r.remote.isPublishing.Store(false)
		}
		driver, err := r.startProcess(ctx, r.driver, r.args...)
		if err != nil {
			return commandFailure, err
		}
		r.startCount++
		fatal := false
		for !fatal && len(r.faults) > 0 && r.waitForTrigger(r.faults[0], driver) {
			fatal, r.faults = r.injectFault(r.faults[0], driver), r.faults[1:]
		}
		<-driver.exited

		if r.remote != nil {
			if err := r.remote.download(r.out); err != nil {
				return commandFailure, err
			}
		}
		complete, err := r.job.verifyOutput(r.out, r.remote != nil)
		switch succeeded := driver.ProcessState.Success(); {
		case err != nil:
			return wrongResult, err
		case succeeded && !complete:
			return wrongResult, fmt.Errorf("%s exited with 0, and left no results", r.driver)
		case succeeded && pathExists(r.resolveWorkPath()):
			return resourceLeak, errors.New("the work directory was not removed")
		case succeeded, fatal && complete && !r.hasJournal(): // killed between cleanup and exit
			return "", nil
		case !fatal:
			return commandFailure, fmt.Errorf("%s exited without an injected fault: %v", r.driver, driver.ProcessState)
		case r.isPublishing():
			r.injectedFaults = append(r.injectedFaults, "publication interrupted")
		}
	}
}

// superviseWorker restarts mrworker until the job is done, and stores the current
// process in slot.
func (r *run) superviseWorker(ctx context.Context, slot *atomic.Pointer[process]) {
	for !r.finished.Load() {
		p, err := r.startProcess(ctx, "mrworker", append([]string{"-addr", "./socket"}, r.job.app...)...)
		if err != nil {
			r.logEvent("starting a worker: %v", err)
			return
		}
		slot.Store(p)
		<-p.exited
		if p.ProcessState.Success() {
			success, err := r.readSuccess()
			if err != nil || string(success) == oldResultContent {
				r.workerExitedEarly.Store(true)
			}
		}
	}
}

// listWorkers returns the run's worker processes.
func (r *run) listWorkers(driver *process) []*os.Process {
	workers := driver.listSupervisedWorkers()
	for i := range r.workerProcesses {
		if p := r.workerProcesses[i].Load(); p != nil && p.Process.Signal(syscall.Signal(0)) == nil {
			workers = append(workers, p.Process)
		}
	}
	return workers
}
