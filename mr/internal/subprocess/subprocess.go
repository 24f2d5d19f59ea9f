// Package subprocess starts child processes, reports their exit status, and kills all of
// their descendants. [Run] does all three; [Start] is for a caller that monitors the child.
//
// A child runs in the process group of a guard, and inherits the guard's marker,
// an environment variable with a random name. A descendant is a process that is in
// that group, has the marker (Linux only), or is in a group that a marked process
// leads. The marker finds those that setsid, timeout or a daemon moved to another
// group. If this process dies, the guard kills the descendants.
package subprocess

import (
	"context"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A Process is a running child and its descendants. It must be closed.
type Process struct {
	cmd       *exec.Cmd
	startTime time.Time
	stopWatch func() bool

	mu     sync.Mutex
	guard  *guard // nil after Close
	killed bool
}

// An Info describes a descendant that has not exited.
type Info struct {
	PID, ParentPID int
	CPUTime        time.Duration
	Args           []string
}

// Run runs cmd, made by [exec.Command], until it exits or ctx ends, and then kills its
// descendants. It returns nil only for exit status 0. Otherwise it returns the cause of
// ctx, if that has ended, or the error of [exec.Cmd.Run], such as an [*exec.ExitError].
//
// Like exec.Cmd.Run, it also waits for the copying of each stream that is not an [*os.File].
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p, err := Start(ctx, cmd)
	if err != nil {
		return err
	}
	defer p.Close()
	if err = p.Wait(); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Start starts cmd, and kills it with its descendants when ctx ends. It sets
// cmd.SysProcAttr and extends cmd.Env.
func Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	g, err := acquireGuard()
	if err != nil {
		return nil, err
	}
	if cmd.Env == nil {
		cmd.Env = cmd.Environ()
	}
	cmd.Env = append(cmd.Env, g.marker)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.pid}
	p := &Process{cmd: cmd, guard: g, startTime: time.Now()}
	if err := cmd.Start(); err != nil {
		g.destroy()
		return nil, err
	}
	p.stopWatch = context.AfterFunc(ctx, p.Kill)
	return p, nil
}

// Wait waits for the child, not for its descendants, and returns the error of
// [exec.Cmd.Wait].
func (p *Process) Wait() error { return p.cmd.Wait() }

// Kill kills the child and its descendants. After Close it has no effect.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.guard != nil {
		p.killLocked()
	}
}

func (p *Process) killLocked() {
	if !p.killed {
		p.killed = true
		p.cmd.Process.Kill() // it may have left the group
		p.guard.killMarked()
		// The group includes the guard, which must survive until here in case this
		// process is killed first.
		syscall.Kill(-p.guard.pid, syscall.SIGKILL)
	}
}

// ListDescendants returns the descendants, with the child unless it has exited.
// It must not be called after Close.
func (p *Process) ListDescendants() []Info { return p.guard.listDescendants() }

// Close kills the remaining descendants. Wait must have returned.
func (p *Process) Close() {
	p.stopWatch()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.killed && !p.guard.mayHaveDescendants(p.cmd.Process.Pid, time.Since(p.startTime)) {
		p.guard.release()
	} else {
		p.killLocked()
		p.guard.destroy()
	}
	p.guard = nil
}
