package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// newLiveSuite measures the ingest throughput and query latency of mrlive.
func newLiveSuite() suite {
	newIngestVariant := func(flags string) variant {
		s := variant{name: "mrlive serve " + flags + "wc", run: func(t *trial) error { return runLiveServer(t, flags+"wc", sendInput) }}
		return s.withCheck(compareWithBaseline(digestLineSet)).withTarget(getWallSeconds, newUpperBound(2))
	}
	return suite{"live", "A ratio is the time until mrlive show includes all sent text, divided by the time of the batch job.", []row{
		{name: "ingest", input: newKernelInput(), variants: []variant{newMrrunVariant("wc"), newIngestVariant(""), newIngestVariant("-state state ")}},
		{name: "show", input: newGeneratedInput("words-500k", 100e6, 2, generateHalfMillionWords), variants: []variant{
			{name: "500,000 keys, senders at full speed", run: func(t *trial) error { return runLiveServer(t, "wc", measureShowLatency) }},
		}},
	}}
}

// runLiveServer starts a server with args, its flags and app, times work, and saves the aggregate in
// out/.
func runLiveServer(t *trial, args string, work func(*trial) error) error {
	server := t.startScript("exec mrlive serve " + args)
	if err := t.runScript("mrlive show"); err != nil { // waits for the server
		server.kill()
		return errors.Join(err, server.wait())
	}
	t.restartClock()
	if err := errors.Join(work(t), t.stopClock()); err != nil {
		return err
	}
	return waitAll(t.startScript("mrlive show >out/counts; mrlive stop"), server)
}

// sendInput sends the input from one client per core. The final show waits for data
// that is acknowledged but still queued.
func sendInput(t *trial) error {
	return t.runScript(buildPerCoreScript("mrlive send $files") + "mrlive show -top 1")
}

func measureShowLatency(t *trial) error {
	if err := sendInput(t); err != nil {
		return err
	}
	load := t.startScript(buildPerCoreScript("until [ -e stop-senders ]; do mrlive send $files; done"))
	var slowest time.Duration
	for range 20 {
		if load.waitWithTimeout(50 * time.Millisecond) {
			return errors.Join(errors.New("the senders stopped early"), load.wait())
		}
		startTime := time.Now()
		show := t.startScript("exec mrlive show -top 10")
		if err := show.wait(); err != nil {
			return err
		}
		slowest = max(slowest, time.Since(startTime))
		if top := show.stdout.String(); strings.Count(top, "\n") != 10 {
			return fmt.Errorf("%w: expected 10 lines from show -top 10, got:\n%s", errWrongResults, top)
		}
	}
	t.reportMetric("slowest of 20 show -top 10, ms", slowest.Seconds()*1000, newUpperBound(200))
	return waitAll(t.startScript(": >stop-senders"), load)
}
