package coordinator

import (
	"context"
	"errors"
	"fmt"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/status"
)

// An outputDirectory decides when results may be published, and what stays in the work
// directory for a later run.
type outputDirectory struct {
	job           *job
	dir           *workdir.Directory
	hasEarlierRun bool
	maxFileCount  int                // of a map-only job; 0 for no limit
	temporary     *workdir.Temporary // holds dir if the results go to standard output
}

// openOutputDirectory locks the output directory of j, and reads its journal.
func openOutputDirectory(ctx context.Context, j *job, d disk.Disk) (*outputDirectory, *recovery, error) {
	d.SyncTimeout = j.getSyncTimeout()
	o := &outputDirectory{job: j}
	options := workdir.Options{Disk: d, Out: j.Out, Work: j.Work, LeaseTimeout: j.Deadline, Log: j.Log}
	var history *workdir.History
	var err error
	if j.Out == StandardOutput {
		if o.temporary, o.dir, history, err = workdir.OpenTemporary(ctx, options); err != nil {
			return nil, nil, fmt.Errorf("creating a temporary work directory: %w", err)
		}
	} else if o.dir, history, err = workdir.Open(ctx, options); err != nil {
		return nil, nil, fmt.Errorf("opening the output directory %s: %w", j.Out, err)
	}
	o.hasEarlierRun = history.Start != nil
	r := &recovery{job: j, dir: o.dir, history: history, inputsMatch: matchesInputs(ctx, history, j)}
	if history.Published && r.inputsMatch {
		return o, r, nil // the results may be this job's, which depends on the first worker's app
	}
	if err := o.checkOverwrite(); err != nil {
		o.release(nil, err)
		return nil, nil, err
	}
	return o, r, nil
}

// checkOverwrite fails if there are results that the job may not replace.
func (o *outputDirectory) checkOverwrite() error {
	if o.temporary != nil {
		return nil
	}
	return o.dir.CheckReplaceable(o.job.getOutputOptions().GetExtension(), o.job.Overwrite)
}

// publishResults moves the results into the output directory, unless they are left for
// [Coordinator.FinishOutput]. All tasks must be done.
func (o *outputDirectory) publishResults(p *plan, statistics *jobStatistics) (*status.Summary, error) {
	o.job.background.Wait() // for the verification of inputs, and the first sync of the journal
	if o.job.ctx.Err() != nil {
		return nil, context.Cause(o.job.ctx)
	}
	if err := o.checkOverwrite(); err != nil {
		return nil, err
	}
	statistics.setState(status.Publishing)
	summary := p.summarizeResults(statistics)
	if o.temporary != nil {
		return summary, nil
	}
	files, err := newResultAssembler(p, o.dir, o.job.getOutputOptions()).stageFiles(o.job.ctx, o.maxFileCount)
	if summary.Files = files; err == nil {
		files, err = stageNamedFiles(o.job.ctx, p, o.dir, o.job.getOutputOptions())
	}
	if err == nil {
		summary.Seconds = statistics.getSummary().Seconds // staging may copy much data
		manifest.SetNamedFiles(summary, files)
		err = o.dir.PublishResults(summary, p.formatSkippedLines())
	} else if o.job.ctx.Err() != nil {
		return nil, context.Cause(o.job.ctx)
	}
	if err != nil {
		return nil, classifiedError{newDiskError("publishing the results", err), errPublicationFailed}
	}
	return summary, nil
}

// release unlocks the directory after a job that ended with jobErr, and removes the work
// directory unless a later run can use it. p is nil if the job was never planned.
func (o *outputDirectory) release(p *plan, jobErr error) {
	var endReason string // why no later run can use the work directory
	switch {
	case o.temporary != nil, p == nil && o.hasEarlierRun:
		o.dir.Close()
		return
	case p == nil:
		o.logCleanupError(o.dir.RemoveWorkDirectory())
		return
	case jobErr == nil:
		endReason = "it was complete"
	case !p.isResumable && !errors.Is(jobErr, errPublicationFailed):
		endReason = "it could not be resumed"
	case errors.Is(jobErr, ErrTaskFailed) && !p.hasCommits():
		endReason = "it failed before any task was committed"
	default:
		if errors.Is(jobErr, ErrTaskFailed) {
			o.logCleanupError(o.dir.RecordFailure())
		}
		o.dir.Close()
		return
	}
	if jobErr != nil || o.job.Keep {
		o.logCleanupError(o.dir.RecordEnd(endReason))
	}
	if o.job.Keep {
		o.dir.Close()
	} else {
		o.logCleanupError(o.dir.RemoveWorkDirectory())
	}
}

// addResumeHint adds to jobErr how to continue the job, if a task failed and it can resume.
func (o *outputDirectory) addResumeHint(p *plan, jobErr error) error {
	if !errors.Is(jobErr, ErrTaskFailed) || o.temporary != nil || !p.isResumable || !p.hasCommits() {
		return jobErr
	}
	flag := ""
	if p.app.Traits.RunsExternalCode {
		flag = " with -resume"
	}
	location := o.job.Out + "/" + manifest.WorkDirectory
	if o.job.Work != "" {
		location = o.dir.GetWorkDirectory()
	}
	return fmt.Errorf("%w\nthe committed tasks are kept in %s: run the job again%s to continue it", jobErr, location, flag)
}

// logCleanupError logs an error that occurs too late to affect the job's outcome.
func (o *outputDirectory) logCleanupError(err error) {
	if err != nil && !errors.Is(err, workdir.ErrOwnershipLost) {
		o.job.logf("cleaning up the work directory: %v", err)
	}
}
