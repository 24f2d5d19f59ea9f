package coordinator

import (
	"cmp"
	"fmt"
	"time"

	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// A committer is the [attemptStore]: it applies commits to the work directory, and to
// every total that is derived from them.
type committer struct {
	job        *job
	dir        *workdir.Directory
	scheduler  *scheduler
	statistics *jobStatistics
	cache      *cacheManager
	plan       *plan
}

func (c *committer) createAttempt() (id, directory string, err error) { return c.dir.NewAttempt() }

func (c *committer) recordCommit(commit *taskresult.Commit) error { return c.dir.RecordCommit(commit) }

func (c *committer) discardAttempt(a *attempt) { c.dir.DiscardAttempt(a.id) }

// commitAttempt renames the files of a, and then appends the commit to the journal.
// After a crash between the two, the task runs again.
func (c *committer) commitAttempt(a *attempt, report *protocol.Report) (*taskresult.Commit, error) {
	t := a.task
	commit := &taskresult.Commit{
		Phase: t.stage.name, Task: t.index, Result: report.Result, InputDigest: t.inputDigest,
		Seconds: time.Since(a.startTime).Seconds(), Cached: report.Cache.Hit, Origin: report.Cache.Origin,
	}
	if t.stage.shuffle != nil {
		commit.InputDigest = t.stage.shuffle.computeInputDigest(t.index, a.mapOutputs)
	}
	c.cache.warnOfStoreError(report.Cache.Error)
	if err := t.stage.output.commitFiles(a, commit.ListStoredFiles()); err != nil {
		return nil, err
	}
	if err := commitNamedOutputs(c.dir, a, commit); err != nil {
		return nil, err
	}
	if err := c.recordCommit(commit); err != nil {
		return nil, err
	}
	c.dir.ReleaseAttempt(a.id)
	if !commit.Cached {
		c.scheduler.recordDuration(t, commit.Seconds)
	}
	return commit, nil
}

// addCommit adds commit to the totals, and stops the job if one exceeds its limit.
func (c *committer) addCommit(t *task, commit *taskresult.Commit, isResumed bool) {
	t.stage.operation.countCommit(t.index, +1)
	err := cmp.Or(c.statistics.addCommit(t, commit, isResumed), c.plan.outputNames.AddPack(commit.NamedOutputs))
	if len(commit.Skipped) > 0 && c.plan.skipped.addLines(t.stage, commit.Skipped, +1) > c.job.SkipBad {
		line := commit.Skipped[0]
		err = fmt.Errorf("%w than the %d that -skip-bad allows, such as line %d of %s, %.200q: %s",
			ErrTooManySkipped, c.job.SkipBad, line.Line, line.File, line.Text, line.Cause)
	}
	if err != nil {
		c.job.stop(classifiedError{err, ErrTaskFailed})
	}
}

// removeCommit subtracts commit from the totals.
func (c *committer) removeCommit(t *task, commit *taskresult.Commit) {
	t.stage.operation.countCommit(t.index, -1)
	c.plan.skipped.addLines(t.stage, commit.Skipped, -1)
	c.plan.outputNames.RemovePack(commit.NamedOutputs)
	c.statistics.removeCommit(t, commit)
}
