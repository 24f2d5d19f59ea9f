package subprocess

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// guardScript ignores the signals that a script may send to its own group, and
// waits for EOF. It then kills the processes with the marker $1, repeatedly because
// they may fork or be in execve, and finally its own group.
const guardScript = `trap '' HUP INT QUIT TERM USR1 USR2 ALRM PIPE
read _
for pass in 1 2 3 4 5 6 7 8; do
	paths=$(grep -lsF "$1" /proc/[0-9]*/environ)
	[ -z "$paths" ] && [ $pass -gt 1 ] && break
	for path in $paths; do
		path=${path#/proc/}
		kill -s KILL -- "-${path%/*}" "${path%/*}"
	done
done
kill -s KILL 0`

// A guard is a shell that reads a pipe whose write end only this process holds,
// so it sees EOF however this process ends. It leads a process group and is reaped
// last, so the group's ID is never reused while signals are sent to it.
//
// A guard serves one child at a time. Starting it costs as much as starting a
// small command, so it is reused if the child left no descendant.
type guard struct {
	cmd    *exec.Cmd
	stdin  io.Closer
	pid    int
	marker string // NAME=VALUE; NAME is unique, so nested jobs keep the outer markers
}

var idleGuards struct {
	sync.Mutex
	stack []*guard
}

// acquireGuard returns an idle guard that is still running, or starts one.
func acquireGuard() (*guard, error) {
	for g := popIdleGuard(); g != nil; g = popIdleGuard() {
		if pid, err := syscall.Wait4(g.pid, nil, syscall.WNOHANG, nil); pid == 0 && err == nil {
			return g, nil
		}
		g.stdin.Close()
		g.cmd.Process.Release()
	}
	g := &guard{marker: "MR_GUARD_" + rand.Text() + "=1"}
	g.cmd = exec.Command("/bin/sh", "-c", guardScript, "mr-guard", g.marker)
	g.cmd.Dir, g.cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if g.stdin, err = g.cmd.StdinPipe(); err == nil {
		err = g.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a guard process: %w", err)
	}
	g.pid = g.cmd.Process.Pid
	return g, nil
}

// popIdleGuard returns nil if no guard is idle.
func popIdleGuard() (g *guard) {
	idleGuards.Lock()
	defer idleGuards.Unlock()
	if last := len(idleGuards.stack) - 1; last >= 0 {
		g, idleGuards.stack = idleGuards.stack[last], idleGuards.stack[:last]
	}
	return g
}

// release makes g, which must have no descendant, available for another child.
func (g *guard) release() {
	idleGuards.Lock()
	defer idleGuards.Unlock()
	idleGuards.stack = append(idleGuards.stack, g)
}

// destroy kills and reaps g.
func (g *guard) destroy() {
	g.cmd.Process.Kill()
	g.cmd.Wait() // reports the SIGKILL
}
