package coordinator

// An app of several stages has a driver, which the coordinator never runs. Instead a worker
// runs it as a task, whose result is the next batch of calls. That commit is journaled like
// any other, so a resumed job makes the same plan, and restores each stage as it reaches it.
//
// Files between stages are not synced, and are deleted once no stage can need them. If one
// is lost and cannot be recomputed from what remains, the job starts from scratch.

import (
	"errors"
	"fmt"
	"slices"

	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
)

// errRestart is wrapped by the reason why a job of several stages must start from scratch.
var errRestart = errors.New("starting from scratch")

// runDriver runs the stages of an app that has several, until the driver returns.
func (c *Coordinator) runDriver() error {
	for restartCount := 0; ; restartCount++ {
		j, cancel := c.job.deriveJob()
		c.scheduler.job = j
		err := c.runBatches(newStagePlanner(c.plan, c.output.dir, c.newTaskServices(j), cancel))
		if c.scheduler.job = c.job; !errors.Is(err, errRestart) {
			return err
		}
		if restartCount == MaxOutputLosses {
			return fmt.Errorf("the job started from scratch %d times, and again %v; %w", restartCount, err, ErrUnreliableDisk)
		}
		cancel(err)
		c.job.logf("%v", err)
		if err := c.discardStages(); err != nil {
			return err
		}
	}
}

// runBatches alternates between the driver and the stages that it calls for.
func (c *Coordinator) runBatches(planner *stagePlanner) error {
	verifier := newVerifier(c.job, c.plan, c.output.dir, c.scheduler, c.cache)
	var history executor.Drive
	for batch := 1; ; batch++ {
		driver := &stage{name: formatDriverName(batch), operation: driverOperation{history}, output: partitionedOutput{dir: c.output.dir}, isAdvisory: true, isDriver: true}
		driver.addTasks(1, planner.services)
		c.addStages([]*stage{driver}, false)
		if err := c.scheduler.runStage(driver, func(*stage) error { return nil }); err != nil {
			return err
		}
		decision := driver.tasks[0].commit.Load().Decision
		stages, runs, err := planner.planCalls(decision)
		if err != nil {
			return err
		}
		isFollowed := c.plan.isPublished || c.recovery.hasCommits(formatDriverName(batch+1))
		lastStarted := c.addStages(stages, isFollowed)
		for _, call := range decision.Calls {
			if call.Message != "" && !driver.tasks[0].isResumed {
				c.job.Log(call.Message)
			}
		}
		for index, s := range stages {
			isFirst, hasLaterCommits := batch == 1 && index == 0, isFollowed || index < lastStarted
			if index == lastStarted && !isFollowed {
				c.job.logf("resuming an earlier run at the stage %q", s.name)
			}
			if err := c.scheduler.runStage(s, func(s *stage) error { return c.verifyStage(verifier, s, isFirst, hasLaterCommits) }); err != nil {
				return err
			}
			planner.releaseFiles(s)
		}
		if decision.IsFinal {
			return nil
		}
		history.Calls = slices.Concat(history.Calls, decision.Calls)
		for _, run := range runs {
			history.Counters = append(history.Counters, run.sumCounters())
		}
	}
}

// verifyStage verifies the reused commits of s if its inputs are certain to exist. Later
// stages have consumed exactly the restored output of s, so none of that may be missing.
func (c *Coordinator) verifyStage(v *verifier, s *stage, isFirst, hasLaterCommits bool) error {
	hadEnded := hasLaterCommits || !s.output.isResult() && !slices.ContainsFunc(s.tasks, func(t *task) bool { return !t.isResumed })
	if !c.plan.isPublished && (isFirst || !hadEnded) {
		if err := v.verifyReusedTasks(s); err != nil {
			return err
		}
	}
	if hasLaterCommits && len(s.listUnscheduledTasks()) > 0 {
		return fmt.Errorf("%w, because the stage %q must run again, and later stages have used its output", errRestart, s.name)
	}
	return nil
}

// discardStages revokes all commits, and forgets all stages. The job of their tasks must have ended.
func (c *Coordinator) discardStages() error {
	for _, s := range c.plan.stages {
		s.collectTasks()
		for _, t := range s.tasks {
			t.mu.Lock()
			t.cancelAttempts("the job starts from scratch")
			t.mu.Unlock()
		}
	}
	c.job.background.Wait()
	if err := c.recovery.revokeAllCommits(c.plan.stages); err != nil {
		return newDiskError("revoking all tasks", err)
	}
	for _, s := range c.plan.stages {
		s.removeFiles()
	}
	c.plan.stages, c.plan.skipped, c.plan.outputNames = nil, skipCounter{}, namedoutput.Registry{}
	c.scheduler.removeStages()
	c.statistics.removeStages()
	return nil
}

func formatDriverName(batch int) string { return fmt.Sprint("driver ", batch) }

// driverOperation runs the app's driver.
type driverOperation struct{ history executor.Drive }

func (driverOperation) prepare()                  {}
func (driverOperation) getInputName(*task) string { return "" }
func (driverOperation) getInputSize(int) int64    { return 0 }
func (driverOperation) countCommit(_, _ int)      {}

func (o driverOperation) describeTask(_ *attempt, assignment *protocol.Assignment) {
	assignment.Drive = &o.history
}

// A stageRun is one call of RunStage.
type stageRun struct {
	number     int // from 1
	stageIndex int // among the app's
	params     map[string]string

	inputs     []*dataset // by input; nil for the job's files
	sideInputs []*dataset
	selection  *dataset
	output     *dataset

	pipeline
	counted   []*stage // those whose counters are its own
	fusedInto *stage   // that which runs its Reduce, if that is not its own
}

// sumCounters returns the counters of a complete run, or nil for a nil r. The job's totals have not overflowed.
func (r *stageRun) sumCounters() map[string]int64 {
	if r == nil {
		return nil
	}
	counters := map[string]int64{}
	addCounters := func(s *stage, selectCounters func(*taskresult.Commit) map[string]int64, sign int64) {
		for _, commit := range s.listCommits() {
			for name, count := range selectCounters(commit) {
				counters[name] += sign * count
			}
		}
	}
	getFused := func(commit *taskresult.Commit) map[string]int64 { return commit.FusedCounters }
	for _, s := range r.counted {
		addCounters(s, func(commit *taskresult.Commit) map[string]int64 { return commit.Counters }, +1)
		addCounters(s, getFused, -1)
	}
	if r.fusedInto != nil {
		addCounters(r.fusedInto, getFused, +1)
	}
	return counters
}
