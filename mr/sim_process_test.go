package mr

// The simulation's processes. A dead one's goroutines run on for a moment, but
// none of their messages or file operations has any effect.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/transport"
	"mapreduce/mr/internal/worker"
	"mapreduce/mr/status"
)

var errKilled = errors.New("killed")

// runCoordinator runs one coordinator, and returns its last snapshot and whether the
// job is finished.
func (s *simulation) runCoordinator(parent context.Context, number int) (last Snapshot, finished bool) {
	d := newRandomSource(s.seed, fmt.Sprint("coordinator ", number))
	time.Sleep(d.drawDuration(2 * time.Second))
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	var dead atomic.Bool
	before := func(op, path string) error {
		if where := op + " " + strings.TrimPrefix(path, s.Out); dead.Load() || s.shouldInjectFault(d, deadCoordinator, where) {
			dead.Store(true)
			stop(errKilled)
			return errKilled
		} else if s.shouldInjectFault(d, interruption, where) {
			stop(errKilled)
		}
		if op == "sync" && path == s.getWorkPath("journal") {
			s.synced.Store(s.getJournalSize())
		}
		if op == "rename" && filepath.Dir(path) == s.getWorkPath("new") && s.synced.Load() < s.getJournalSize() {
			if _, err := os.Stat(s.getWorkPath("new/_SUCCESS")); err == nil { // until then, files are renamed within new/
				s.t.Errorf("%s is published before the intent is synced", filepath.Base(path))
			}
		}
		return nil
	}
	listener := transport.NewPipeListener()
	s.mu.Lock()
	s.listener = listener
	s.mu.Unlock()

	c, err := newPipeCoordinator(s.t.Context(), s.Job, disk.Disk{BeforeOperation: before}, listener)
	if err == nil {
		timer := time.AfterFunc(d.drawDuration(5*time.Second), func() { before("waiting", "") })
		s.summary, err = c.Run(ctx)
		if errors.Is(err, coordinator.ErrTaskFailed) {
			s.hasFailedRun.Store(true)
		}
		timer.Stop()
		last = c.Snapshot(true)
	}
	s.tracef("%s: ends with %v", d.owner, err)
	// While the faulty host has the only responsive workers, it can fail the job. That must keep its work.
	if err != nil && !errors.Is(err, errKilled) && !s.isExplainedByFaultyHost(err, last) {
		s.t.Errorf("the job failed: %v", err)
	}
	if !dead.Load() {
		return last, err == nil
	}
	// With its journal gone or ended, the job has ended, and a rerun would be a new one.
	if journal, _ := os.ReadFile(s.getWorkPath("journal")); err == nil && (journal == nil || strings.Contains(string(journal), "it was complete")) {
		s.died = true
		return last, true
	}
	s.truncateJournal(d)
	return last, false
}

func (s *simulation) getJournalSize() int64 {
	info, err := os.Stat(s.getWorkPath("journal"))
	if err != nil {
		return 0
	}
	return info.Size()
}

// A simulatedWorker is one worker process.
type simulatedWorker struct {
	*simulation
	random      *randomSource
	ctx         context.Context
	kill        func()
	frozenUntil atomic.Pointer[time.Time]

	alwaysFails bool // it is on the faulty host, where every file operation fails
}

// superviseWorker runs one worker process after another until the job has ended.
func (s *simulation) superviseWorker(parent context.Context, slot int, alwaysFails bool) {
	for generation := 0; !s.hasEnded.Load() && parent.Err() == nil; generation++ {
		ctx, kill := context.WithCancelCause(parent)
		p := &simulatedWorker{simulation: s, random: newRandomSource(s.seed, fmt.Sprintf("worker %d.%d", slot, generation)), ctx: ctx, kill: func() { kill(errKilled) }}
		p.alwaysFails = alwaysFails
		p.frozenUntil.Store(&s.begin)
		time.Sleep(p.random.drawDuration(time.Second))
		p.runProcess()
		p.kill()
	}
}

func (p *simulatedWorker) runProcess() {
	joinCount := 0
	w := Worker{Memory: 1}.buildConfig(p.newApp(p.simulateMapCall), p.dial)
	w.Disk = disk.Disk{BeforeOperation: p.interceptFileOperation}
	if p.alwaysFails {
		w.Host = "faulty"
	}
	w.Joined = func(string) {
		if joinCount++; joinCount > 1 {
			p.recordEvent(eventWorkerRejoined)
		}
	}
	err := worker.Run(p.ctx, w)
	p.tracef("%s: ends with %v", p.random.owner, err)
	switch {
	case err == nil:
		if summary, err := manifest.ReadSummary(p.Out); err != nil || len(summary.Files) == 0 {
			p.t.Errorf("%s reported success before the results were published", p.random.owner)
		}
	case errors.Is(err, errKilled), errors.Is(err, ErrStuck):
	case p.hasFaultyHost && errors.Is(err, ErrJobFailed):
	case p.hasFailedRun.Load(): // a job without commits is then replaced by a new one
	case joinCount == 0 && errors.Is(err, worker.ErrNoCoordinator):
	default:
		p.t.Errorf("%s: %v", p.random.owner, err)
	}
}

// beginOperation precedes every side effect of the process. It takes a moment, or
// much longer if the process is frozen, and fails if the process is dead.
func (p *simulatedWorker) beginOperation(operation string) error {
	time.Sleep(p.random.drawDuration(10 * time.Millisecond))
	if p.ctx.Err() == nil && p.shouldInjectFault(p.random, frozenWorker, operation) {
		p.frozenUntil.Store(new(time.Now().Add(p.random.drawDuration(3 * DefaultDeadline))))
	}
	for frozenUntil := p.frozenUntil.Load(); time.Now().Before(*frozenUntil); frozenUntil = p.frozenUntil.Load() {
		time.Sleep(time.Until(*frozenUntil) + p.random.drawDuration(time.Millisecond))
	}
	if p.ctx.Err() == nil && p.shouldInjectFault(p.random, deadWorker, operation) {
		p.kill()
	}
	return context.Cause(p.ctx)
}

func (p *simulatedWorker) interceptFileOperation(op, path string) error {
	if err := p.beginOperation(op); err != nil {
		return err
	}
	switch isRead := op == "open-read" || op == "read"; {
	case p.alwaysFails:
		return syscall.EACCES
	case isRead && p.shouldInjectFault(p.random, readError, op):
		return pickOne(p.random, syscall.EIO, syscall.ESTALE)
	case !isRead && p.shouldInjectFault(p.random, fullDisk, op):
		return syscall.ENOSPC
	}
	return nil
}

// simulateMapCall simulates the time that the app takes for an input. Heartbeats go on meanwhile.
func (p *simulatedWorker) simulateMapCall(line string) (version int64) {
	switch {
	case p.beginOperation(line) != nil:
	case p.shouldInjectFault(p.random, slowCall, line):
		time.Sleep(p.random.drawDuration(5 * time.Second))
	case p.shouldInjectFault(p.random, hungCall, line):
		time.Sleep(p.random.drawDuration(2 * p.Timeout))
	}
	return p.allocateVersion()
}

// isExplainedByFaultyHost reports whether the job failed while no worker of a healthy
// host was connected and responsive.
func (s *simulation) isExplainedByFaultyHost(err error, last Snapshot) bool {
	if !s.hasFaultyHost || !errors.Is(err, coordinator.ErrTaskFailed) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	disturbed := s.seen[frozenWorker]+s.seen[lateMessage]+s.seen[lostMessage]+s.seen[deadWorker]+s.seen[hungCall] > 0
	return disturbed || !slices.ContainsFunc(last.Workers, func(w status.Worker) bool {
		return !w.Gone && !strings.HasPrefix(w.Name, fmt.Sprintf("worker %d.", s.Workers))
	})
}
