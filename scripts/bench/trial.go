package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// A trial is one run of one variant, in a new directory. In it, in/ is the input, out/
// receives the results, and ../0/ is the directory of the baseline's trial.
type trial struct {
	ctx      context.Context
	dir      string
	env      []string
	baseline *trial // trial of the first variant in the same round; may be this trial

	startTime time.Time // zero while the clock is stopped
	processes []*process
	sample
}

func (t *trial) resolvePath(name string) string { return filepath.Join(t.dir, name) }

// runVariant runs the setup script of s, times s.run, and kills any remaining
// processes.
func (t *trial) runVariant(s variant) error {
	defer func() {
		for _, p := range t.processes {
			p.kill()
		}
	}()
	if err := t.runScript(s.setup); err != nil {
		return err
	}
	t.restartClock()
	if err := s.run(t); err != nil {
		return err
	}
	return t.stopClock()
}

// restartClock resets the recorded usage, to exclude the setup, and starts the timer.
func (t *trial) restartClock() {
	syscall.Sync() // exclude the writeback of earlier trials from the measurement
	t.cpuTime, t.peakMemory, t.startTime = 0, 0, time.Now()
}

// stopClock syncs the results and stops the timer. It has no effect if the timer is
// stopped.
func (t *trial) stopClock() error {
	if t.startTime.IsZero() {
		return nil
	}
	paths, err := listFiles(t.resolvePath("out"))
	if err != nil {
		return err
	}
	for _, path := range append(paths, t.resolvePath("out")) {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	t.wallTime, t.startTime = time.Since(t.startTime), time.Time{}
	return nil
}

// reportMetric adds a metric to the table.
func (t *trial) reportMetric(name string, value float64, target target) {
	t.metrics = append(t.metrics, metric{name, value, target})
}

// newScriptRunner returns a variant.run function that runs script.
func newScriptRunner(script string) func(*trial) error {
	return func(t *trial) error { return t.runScript(script) }
}

// runScript runs script and waits for it to exit.
func (t *trial) runScript(script string) error { return t.startScript(script).wait() }

// A process is a script in its own process group. wait adds its resource usage to its
// trial.
type process struct {
	trial           *trial
	script          string
	cmd             *exec.Cmd
	stdout, stderr  bytes.Buffer
	done            chan struct{} // closed once err is set
	err             error
	isUsageRecorded bool
}

// startScript starts script. A start error is returned by wait.
func (t *trial) startScript(script string) *process {
	p := &process{trial: t, script: script, cmd: exec.CommandContext(t.ctx, "sh", "-ec", script), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = t.dir, t.env
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	p.cmd.WaitDelay = 5 * time.Second
	t.processes = append(t.processes, p)
	if p.err = p.cmd.Start(); p.err != nil {
		close(p.done)
		return p
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	return p
}

// wait waits for the script to end.
func (p *process) wait() error {
	<-p.done
	if state := p.cmd.ProcessState; state != nil && !p.isUsageRecorded {
		p.isUsageRecorded = true
		peak := state.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS != "darwin" {
			peak *= 1024
		}
		p.trial.cpuTime += state.UserTime() + state.SystemTime()
		p.trial.peakMemory = max(p.trial.peakMemory, peak)
	}
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s%s", p.script, p.err, &p.stdout, &p.stderr)
	}
	return nil
}

// waitWithTimeout reports whether the script exits within d.
func (p *process) waitWithTimeout(d time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(d):
		return false
	}
}

// sendSignal sends sig to the process group, unless the script has exited.
func (p *process) sendSignal(sig syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, sig) // fails if the process has just exited
	}
}

// kill sends SIGKILL to the process group and waits for the script to exit.
func (p *process) kill() {
	p.sendSignal(syscall.SIGKILL)
	_ = p.wait() // the error only reports the SIGKILL
}

// waitAll waits for processes in order and returns the first error.
func waitAll(processes ...*process) error {
	for _, p := range processes {
		if err := p.wait(); err != nil {
			return err
		}
	}
	return nil
}
