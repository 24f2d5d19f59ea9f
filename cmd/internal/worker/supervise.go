package worker

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// The coordinator cannot count processes that crash before they join, so the supervisor
// retries with exponential backoff, up to maxFailedStarts consecutive times.
const (
	baseBackoff     = 10 * time.Millisecond
	maxFailedStarts = 8
)

// Supervise keeps workerCount child processes running until one ends with a result that
// is not restartable, or ctx is done. It returns that result after all have exited.
//
// The processes start immediately, and join once getAddr, which may block, has returned
// the coordinator's address. They do not inherit standard input.
func Supervise(ctx context.Context, workerCount int, cfg Config, getAddr func() string, log func(string)) error {
	executable, err := os.Executable()
	if err != nil {
		return fmt.Errorf("starting workers: %w", err)
	}
	s := &supervisor{executable: executable, cfg: cfg, getAddr: getAddr, log: log}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, workerCount)
	var wg sync.WaitGroup
	for i := range workerCount {
		wg.Go(func() { results <- s.superviseWorker(ctx, i+1) })
	}
	err = <-results
	cancel()
	wg.Wait()
	return err
}

type supervisor struct {
	executable string
	cfg        Config
	getAddr    func() string
	log        func(string)

	mu          sync.Mutex
	jobID       string // empty until a worker has joined
	lastMessage string
}

// A processResult describes a child process that has exited.
type processResult struct {
	state     *os.ProcessState
	hasJoined bool
	hasResult bool  // the process sent err before it exited
	err       error // a crashError if hasResult is false
}

// superviseWorker runs processes for workerNumber until a result is not restartable.
func (s *supervisor) superviseWorker(ctx context.Context, workerNumber int) error {
	for failedStarts := 0; ; {
		result, err := s.runProcess(ctx, workerNumber)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return fmt.Errorf("starting a worker: %w", err)
		case !isRestartable(result.err):
			return result.err
		}

		if result.hasJoined {
			failedStarts = 0
		} else if failedStarts++; failedStarts == maxFailedStarts || result.state.Exited() {
			return fmt.Errorf("a worker running %s ended before it could join the job: %v", s.cfg.App.GetDisplayName(), result.state)
		}
		logRestart(s.logUnlessRepeated, result.state.Pid(), result.err)
		if failedStarts > 0 {
			select {
			case <-time.After(baseBackoff << failedStarts):
			case <-ctx.Done():
			}
		}
	}
}

// runProcess starts one child process and waits for it to exit.
func (s *supervisor) runProcess(ctx context.Context, workerNumber int) (result processResult, _ error) {
	child := childConfig{s.cfg, workerNumber}
	s.mu.Lock()
	child.Config.Worker.JobID = s.jobID
	s.mu.Unlock()
	controlReader, controlWriter, err := os.Pipe()
	if err != nil {
		return result, err
	}
	defer controlWriter.Close()
	eventReader, eventWriter, err := os.Pipe()
	if err != nil {
		controlReader.Close()
		return result, err
	}
	defer eventReader.Close()

	cmd := exec.CommandContext(ctx, s.executable, childArg, s.cfg.App.GetDisplayName()) // the name is for ps
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if s.cfg.RedirectsStdout {
		cmd.Stdout = os.Stderr
	}
	cmd.ExtraFiles = []*os.File{controlReader, eventWriter}
	if s.cfg.ProfilePath != "" { // SIGKILL would lose the profile
		cmd.Cancel, cmd.WaitDelay = controlWriter.Close, shutdownTimeout
	}
	err = cmd.Start()
	controlReader.Close()
	eventWriter.Close()
	if err != nil {
		return result, err
	}
	go func() {
		// Encode fails only if the child has exited, which Wait reports.
		control := gob.NewEncoder(controlWriter)
		control.Encode(child)
		control.Encode(s.getAddr())
	}()
	var wg sync.WaitGroup
	wg.Go(func() { result = s.readEvents(gob.NewDecoder(eventReader)) })
	err = cmd.Wait()
	wg.Wait()
	if result.state = cmd.ProcessState; result.state == nil {
		return result, err
	}
	if !result.hasResult {
		result.err = crashError{result.state}
	}
	return result, nil
}

// readEvents handles a child's events until its event pipe closes.
func (s *supervisor) readEvents(events *gob.Decoder) (result processResult) {
	for {
		var event childEvent
		switch {
		case events.Decode(&event) != nil:
			return result
		case event.Result != nil:
			result.hasResult, result.err = true, decodeError(event.Result)
		case event.JoinedJobID != "":
			result.hasJoined = true
			s.mu.Lock()
			s.jobID = event.JoinedJobID
			s.mu.Unlock()
		default:
			s.logUnlessRepeated(event.LogMessage)
		}
	}
}

// logUnlessRepeated logs message unless it equals the previous message of any worker.
func (s *supervisor) logUnlessRepeated(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if message != s.lastMessage {
		s.lastMessage = message
		s.log(message)
	}
}
