package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"mapreduce/mr"
)

// A supervisor has two pipes to each child. On the control pipe it sends a
// childConfig, so that the child can load the app immediately, and later the
// coordinator's address. The child exits when that pipe closes, which includes every
// termination of the supervisor. On the event pipe the child sends childEvents.
const (
	childArg  = "-supervised-worker"
	controlFD = 3
	eventFD   = 4
)

// shutdownTimeout is how long a child may run after its control pipe has closed.
const shutdownTimeout = 2 * time.Second

type childConfig struct {
	Config       Config
	WorkerNumber int // from 1
}

// A childEvent has exactly one field set.
type childEvent struct {
	LogMessage  string
	JoinedJobID string
	Result      *encodedError
}

// An encodedError is the result of runChild in a form that gob can encode. An exit
// code cannot carry it, since the app can exit with any code.
type encodedError struct {
	Message  string // empty for success
	Sentinel int    // 1 + an index into sentinelErrors, or 0
}

var sentinelErrors = [...]error{mr.ErrUsage, mr.ErrJobFailed, mr.ErrStuck}

func encodeError(err error) *encodedError {
	if err == nil {
		return &encodedError{}
	}
	index := slices.IndexFunc(sentinelErrors[:], func(sentinel error) bool { return errors.Is(err, sentinel) })
	return &encodedError{err.Error(), 1 + index}
}

func decodeError(e *encodedError) error {
	if e.Message == "" {
		return nil
	}
	return e
}

func (e *encodedError) Error() string { return e.Message }

func (e *encodedError) Is(target error) bool {
	return e.Sentinel > 0 && target == sentinelErrors[e.Sentinel-1]
}

// RunIfChild runs the worker and exits if [Supervise] started this process. A program
// that supervises workers calls it first.
func RunIfChild() {
	if len(os.Args) < 2 || os.Args[1] != childArg {
		return
	}
	// The supervisor handles SIGINT. It is caught here and not ignored, because
	// commands would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	syscall.CloseOnExec(controlFD) // a mapper command must not hold the pipes open
	syscall.CloseOnExec(eventFD)
	events := gob.NewEncoder(os.NewFile(eventFD, "events"))
	// Encode fails only if the supervisor has exited, which closes the control pipe.
	sendEvent := func(event childEvent) { events.Encode(event) }
	err := runChild(gob.NewDecoder(os.NewFile(controlFD, "control")), sendEvent)
	sendEvent(childEvent{Result: encodeError(err)})
	os.Exit(0)
}

func runChild(control *gob.Decoder, sendEvent func(childEvent)) error {
	var child childConfig
	if err := control.Decode(&child); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	addr := make(chan string, 1)
	go func() {
		for text := ""; control.Decode(&text) == nil; {
			addr <- text
		}
		cancel()
		time.Sleep(shutdownTimeout) // the app's initialization may never return
		os.Exit(1)
	}()

	a, err := child.Config.App.Open()
	if err != nil {
		return err
	}
	w := &child.Config.Worker
	select {
	case w.Addr = <-addr:
	case <-ctx.Done():
		return ctx.Err()
	}
	w.Log = func(message string) { sendEvent(childEvent{LogMessage: message}) }
	w.Joined = func(jobID string) { sendEvent(childEvent{JoinedJobID: jobID}) }
	return child.Config.runWorker(ctx, a, child.WorkerNumber)
}
