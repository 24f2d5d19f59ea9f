package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mapreduce/mr/internal/subprocess"
)

const (
	pollInterval        = 50 * time.Millisecond
	maxBackgroundPoll   = 500 * time.Millisecond
	firstBackgroundPoll = 2 * time.Millisecond
	// Background processes are idle if, for backgroundTimeout, they neither read
	// stdin, nor write stdout, nor use minBackgroundCPU.
	backgroundTimeout = 5 * time.Second
	minBackgroundCPU  = 50 * time.Millisecond
)

var errIdleBackground = errors.New("an idle background process holds stdout open")

// A monitor watches a running command for progress, and decides when it has ended.
type monitor struct {
	*process
	onProgress  func()
	acceptsExit func(err error) bool // whether a failed wait counts as success
	hasIO       atomic.Bool          // stdin or stdout has been used since this was reset
	isConsuming atomic.Bool          // a block of output is being processed
	unreadBytes int
}

func (m *monitor) recordIO() {
	m.hasIO.Store(true)
	m.onProgress()
}

// pollStdin detects reads from the pipe's buffer, which complete no write.
func (m *monitor) pollStdin() {
	if count := countUnreadBytes(m.stdinReader); count != m.unreadBytes {
		m.unreadBytes = count
		m.recordIO()
	}
}

// waitForExit returns once the shell has been reaped. The result is nil only if
// the shell succeeded and stdoutDone is closed: success requires EOF on stdout, so
// no output is ever lost.
func (m *monitor) waitForExit(stdoutDone <-chan struct{}) error {
	exit := make(chan error, 1)
	go func() { exit <- m.Wait() }()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.pollStdin()
		case err := <-exit:
			if err != nil && !m.acceptsExit(err) {
				return err
			}
			return m.waitForBackground(stdoutDone)
		}
	}
}

// waitForBackground waits for the descendants that hold stdout after the shell's exit.
func (m *monitor) waitForBackground(stdoutDone <-chan struct{}) error {
	windowStart, windowCPU := time.Now(), time.Duration(0)
	cpuTimes := make(map[int]time.Duration) // by PID, at the last poll
	for interval := firstBackgroundPoll; ; interval = min(2*interval, maxBackgroundPoll) {
		select {
		case <-stdoutDone:
			return nil
		case <-time.After(interval):
		}
		descendants := m.ListDescendants()
		killOrphanedSleeps(descendants)
		var programs []string
		for _, d := range descendants {
			windowCPU += max(d.CPUTime-cpuTimes[d.PID], 0)
			cpuTimes[d.PID] = d.CPUTime
			programs = append(programs, d.Args[0])
		}
		m.pollStdin()
		// While output is being processed, its writer may be blocked on a full pipe.
		if m.hasIO.Swap(false) || m.isConsuming.Load() || windowCPU >= minBackgroundCPU {
			windowStart, windowCPU = time.Now(), 0
		} else if time.Since(windowStart) > backgroundTimeout {
			return fmt.Errorf("%w %v after the shell exited (running: %.200s); end the command with `wait` to keep its output, or redirect it with >/dev/null",
				errIdleBackground, backgroundTimeout, strings.Join(programs, ", "))
		}
	}
}

// killOrphanedSleeps kills each sleep for which no other descendant can be waiting.
// It prints nothing and starts nothing, so the output is the same without it.
func killOrphanedSleeps(descendants []subprocess.Info) {
	for _, d := range descendants {
		hasParent := slices.ContainsFunc(descendants, func(parent subprocess.Info) bool { return parent.PID == d.ParentPID })
		if !hasParent && findProgram(d.Args) == "sleep" {
			syscall.Kill(d.PID, syscall.SIGKILL)
		}
	}
}
