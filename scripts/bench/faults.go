package main

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// newFaultsSuite injects faults into a job that takes about 10 s on two cores.
func newFaultsSuite() suite {
	cores, logs, matchesBaseline := runtime.NumCPU(), newGeneratedInput("events-long", 1.4e9, 10, generateJSONLog), compareWithBaseline(digestLineSequence)
	return suite{"faults", "A ratio is that run's wall time divided by that of the row's first run.", []row{
		{name: "kill", input: logs, variants: []variant{
			newFaultVariant("no fault", cores, runWithoutFault),
			newFaultVariant("a worker killed midway, and replaced", cores, killWorker).withCheck(matchesBaseline).withTarget(getWallSeconds, newUpperBound(1.1)),
			newFaultVariant("the coordinator killed midway, and run again", cores, killCoordinator).withCheck(matchesBaseline).withTarget(getWallSeconds, target{}),
		}},
		{name: "straggler", input: logs, variants: []variant{
			newFaultVariant("three workers", 3, runWithoutFault),
			newFaultVariant("three, and a fourth that is 20x slower", 4, throttleWorker).withCheck(matchesBaseline).withTarget(getWallSeconds, newUpperBound(1.25)),
		}},
	}}
}

// newFaultVariant returns a variant that runs the events app on workerCount workers
// and calls injectFault, which must return only after the job has ended.
func newFaultVariant(name string, workerCount int, injectFault func(*trial, *cluster) error) variant {
	run := func(t *trial) error {
		return injectFault(t, t.startCluster("-param tally=tally", workerCount, "events.so"))
	}
	return variant{name: name, run: run}.withApp("events")
}

func runWithoutFault(_ *trial, c *cluster) error { return c.wait() }

func killWorker(t *trial, c *cluster) error {
	if err := waitUntilHalfMapped(t, c); err != nil {
		return err
	}
	c.workers[0] = restartProcess(c.workers[0])
	return c.wait()
}

func killCoordinator(t *trial, c *cluster) error {
	if err := waitUntilHalfMapped(t, c); err != nil {
		return err
	}
	c.coordinator = restartProcess(c.coordinator)
	if err := c.wait(); err != nil {
		return err
	}
	t.reportMetric("share of the input mapped twice", getMappedBytes(t)/getMappedBytes(t.baseline)-1, newUpperBound(0.1))
	return nil
}

// throttleWorker stops one worker for 19 of every 20 time slices. The worker still
// sends heartbeats, so its attempts do not expire.
func throttleWorker(_ *trial, c *cluster) error {
	const timeSlice = 10 * time.Millisecond
	for slow := c.workers[0]; !c.coordinator.waitWithTimeout(timeSlice); {
		slow.sendSignal(syscall.SIGSTOP)
		c.coordinator.waitWithTimeout(19 * timeSlice)
		slow.sendSignal(syscall.SIGCONT)
	}
	// The job has ended, but the throttled worker may have missed the notification.
	c.workers[0].kill()
	c.workers = c.workers[1:]
	return c.wait()
}

// waitUntilHalfMapped returns when 53% of the input has been mapped. At exactly 50%
// the workers tend to be between tasks, so a kill would lose no work.
func waitUntilHalfMapped(t *trial, c *cluster) error {
	for getMappedBytes(t) < 0.53*float64(t.inputBytes) {
		if c.coordinator.waitWithTimeout(5 * time.Millisecond) {
			return errors.Join(errors.New("the job ended before the fault was injected"), c.coordinator.wait())
		}
	}
	return nil
}

// getMappedBytes returns the number of bytes that the events app has mapped in all
// attempts.
func getMappedBytes(t *trial) float64 {
	progressFile, err := os.Stat(t.resolvePath("tally"))
	if err != nil {
		return 0 // the file does not exist before the first Map call
	}
	return float64(progressFile.Size()) * 1024
}
