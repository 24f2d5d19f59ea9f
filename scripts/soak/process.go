package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mapreduce/mr/miniotest"
)

// A process is a command that a run has started.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

// startProcess starts the command name. When ctx is done the process receives SIGQUIT,
// which writes its goroutine stacks to the log.
func (r *run) startProcess(ctx context.Context, name string, args ...string) (*process, error) {
	p := &process{exec.CommandContext(ctx, filepath.Join(r.bin, name), args...), make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr = r.dir, r.log, r.log
	p.Env = append(p.Environ(), "MR_ADDR=", "MR_KEY_FILE=")
	if r.remote != nil {
		p.Env = append(append(p.Env, "TMPDIR="+r.dir), miniotest.ListVariables(r.remote.proxy.URL)...)
	}
	p.Cancel, p.WaitDelay = func() error { return p.Process.Signal(syscall.SIGQUIT) }, 5*time.Second
	// The descriptor number is above those that the commands assign, so every descendant
	// inherits it.
	p.ExtraFiles = append(make([]*os.File, 6), r.livenessWriter)
	if err := p.Start(); err != nil {
		return nil, err
	}
	r.logEvent("started %d: %s %q", p.Process.Pid, name, args)
	go func() {
		p.Wait()
		r.logEvent("%d ended: %v", p.Process.Pid, p.ProcessState)
		close(p.exited)
	}()
	return p, nil
}

func (p *process) isRunning() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// listSupervisedWorkers returns the worker processes that p supervises. Each handle is
// obtained before its process is checked, so it cannot refer to a reused PID.
func (p *process) listSupervisedWorkers() (listSupervisedWorkers []*os.Process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			handle, _ := os.FindProcess(pid) // never fails on Unix
			args, _ := os.ReadFile("/proc/" + child + "/cmdline")
			status, _ := os.ReadFile("/proc/" + child + "/status")
			if bytes.Contains(args, []byte("-supervised-worker")) && bytes.Contains(status, fmt.Appendf(nil, "PPid:\t%d\n", p.Process.Pid)) &&
				p.Process.Signal(syscall.Signal(0)) == nil {
				listSupervisedWorkers = append(listSupervisedWorkers, handle)
			}
		}
	}
	return listSupervisedWorkers
}
