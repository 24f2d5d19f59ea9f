package worker

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"mapreduce/mr"
)

// A crashError is the result of a child process that exited without sending one.
type crashError struct{ state *os.ProcessState }

func (e crashError) Error() string { return e.state.String() }

// isInterrupt reports whether the process was terminated by a signal that terminals
// and schedulers send to all processes of a job, including the supervisor.
func (e crashError) isInterrupt() bool {
	signal := e.state.Sys().(syscall.WaitStatus).Signal()
	return signal == syscall.SIGINT || signal == syscall.SIGTERM || signal == syscall.SIGHUP
}

// isRestartable reports whether a worker process that ended with err must be replaced:
// it crashed, or a call into the app is stuck, which only a new process can stop.
func isRestartable(err error) bool {
	return errors.Is(err, mr.ErrStuck) || errors.As(err, new(crashError))
}

// logRestart logs that process pid is being replaced, unless cause is an interrupt.
func logRestart(log func(string), pid int, cause error) {
	if crash, ok := errors.AsType[crashError](cause); !ok || !crash.isInterrupt() {
		log(fmt.Sprintf("replacing worker %d: %v", pid, cause))
	}
}
