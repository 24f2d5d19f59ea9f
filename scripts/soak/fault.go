package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	heartbeatDeadline = 500 * time.Millisecond // the -deadline flag of each job
	maxStopDuration   = 2 * heartbeatDeadline
	maxFaults         = 6
)

// A fault is a signal with its target and trigger. Most triggers depend on the job's
// progress, so that they fire during the job at any machine speed.
type fault struct {
	signal        syscall.Signal
	stopDuration  time.Duration // for SIGSTOP
	targetsDriver bool          // signal the coordinator's process
	workerIndex   int           // otherwise signal this worker, modulo the worker count

	waitsForPublication bool  // trigger when publication begins
	journalGrowth       int64 // otherwise when the journal has grown by this many bytes
	delay               time.Duration
}

func generateFaults(random *rand.Rand) []fault {
	pickDuration := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	faults := make([]fault, 1+random.IntN(maxFaults-1))
	for i := range faults {
		f := fault{signal: syscall.SIGKILL, targetsDriver: random.IntN(5) < 2, workerIndex: random.IntN(60), delay: pickDuration(3 * time.Millisecond)}
		if n := random.IntN(10); n < 4 {
			f.signal, f.stopDuration = syscall.SIGSTOP, pickDuration(maxStopDuration)
		} else if n == 4 && f.targetsDriver {
			f.signal = syscall.SIGTERM
		}
		if random.IntN(6) == 0 {
			f.delay = pickDuration(30 * time.Millisecond) // often while starting up or recovering
		} else {
			f.journalGrowth = 1 + random.Int64N(1000)
		}
		faults[i] = f
	}
	if random.IntN(2) == 0 {
		faults = append(faults, fault{signal: syscall.SIGKILL, targetsDriver: true, waitsForPublication: true, delay: pickDuration(10 * time.Microsecond << random.IntN(10))})
	}
	return faults
}

// waitForTrigger waits until f is due, and reports whether driver is still running.
func (r *run) waitForTrigger(f fault, driver *process) bool {
	getJournalSize := func() int64 {
		if r.remote != nil {
			return r.remote.uploadCount.Load() * bytesPerUpload
		}
		info, err := os.Stat(r.resolveWorkPath("journal"))
		if err != nil {
			return 0
		}
		return info.Size()
	}
	triggerSize := getJournalSize() + f.journalGrowth
	isTriggered := func() bool { return r.isPublishing() || !f.waitsForPublication && getJournalSize() >= triggerSize }
	for driver.isRunning() && !isTriggered() {
		time.Sleep(300 * time.Microsecond)
	}
	if time.Sleep(f.delay); r.remote != nil && f.waitsForPublication {
		time.Sleep(50 * f.delay) // its steps are requests, not renames
	}
	return driver.isRunning()
}

// isPublishing reports whether a publication has begun and is not complete.
func (r *run) isPublishing() bool {
	if r.remote != nil {
		return r.remote.isPublishing.Load()
	}
	return pathExists(r.resolveWorkPath("new", "_SUCCESS"))
}

func (r *run) resolveWorkPath(names ...string) string {
	return filepath.Join(r.out, ".mr-work", filepath.Join(names...))
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// injectFault sends f.signal, and reports whether that terminates driver.
func (r *run) injectFault(f fault, driver *process) (fatal bool) {
	target, role := driver.Process, r.driver
	if !f.targetsDriver {
		workers := r.listWorkers(driver)
		if len(workers) == 0 {
			return false
		}
		target, role = workers[f.workerIndex%len(workers)], "worker"
	}
	r.logEvent("signal for %d: %v", target.Pid, f.signal)
	if target.Signal(f.signal) != nil {
		return false
	}
	verb := map[syscall.Signal]string{syscall.SIGKILL: "killed", syscall.SIGSTOP: "stopped", syscall.SIGTERM: "interrupted"}[f.signal]
	r.injectedFaults = append(r.injectedFaults, role+" "+verb)
	if f.signal == syscall.SIGSTOP {
		time.AfterFunc(f.stopDuration, func() { target.Signal(syscall.SIGCONT) })
	}
	return f.targetsDriver && f.signal != syscall.SIGSTOP
}
