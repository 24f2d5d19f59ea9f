package coordinator

import (
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// recovery decides whether this run resumes the job in the journal, and restores its commits.
type recovery struct {
	job         *job
	dir         *workdir.Directory
	history     *workdir.History
	inputsMatch bool // the commits in history were computed from the current inputs

	commitsByStage map[string][]*taskresult.Commit // those that this run resumes, by name
}

// getRestartReason returns why this job, with app, cannot use the work of an earlier
// run. It returns "" if it can, or if there is none.
func (r *recovery) getRestartReason(app protocol.AppDescriptor) string {
	start, j := r.history.Start, r.job
	if start == nil {
		return ""
	}
	difference := app.Version.DescribeDifference(protocol.AppVersion{Fingerprint: start.Identity.Fingerprint, Sources: start.Sources})
	switch {
	case r.history.EndReason != "":
		return r.history.EndReason
	case j.readsStream():
		return "this job reads standard input or a pipe"
	case !app.IsReusable:
		return "the app has no ID"
	case !r.inputsMatch:
		return "the inputs have changed"
	case difference != "":
		return "that run had " + difference
	case start.Identity.Options != r.formatOptions(app):
		return "that run had another -reduces, -split or -skip-bad, or another -limit or output option"
	case start.SourcePolicy.UsesDecoder && !j.canDecode(app.Traits):
		return "the coordinator of that run had the -decoder of the workers"
	case app.Traits.RunsExternalCode && j.Overwrite && !j.Resume:
		return "-overwrite is given without -resume"
	case app.Traits.RunsExternalCode && r.history.Failed && !j.Resume:
		return "it failed, and -resume is not given"
	}
	return ""
}

// formatOptions returns the options that can change the results. The number of workers
// is not one: the journal stores the split size that was derived from it.
func (r *recovery) formatOptions(app protocol.AppDescriptor) string {
	return fmt.Sprint(r.job.getPartitionCount(app.Traits), r.job.Split, r.job.SkipBad) + r.job.formatLimit() + r.job.getOutputOptions().FormatIdentity()
}

func (r *recovery) digestParams() string {
	return digest.HashWrites(func(w io.Writer) { fmt.Fprintf(w, "%q", r.job.Params) }).FormatShort()
}

// findResumableJob returns the ID of the job that app would resume, or "".
func (r *recovery) findResumableJob(app protocol.AppDescriptor) string {
	if r.history.Start == nil || r.getRestartReason(app) != "" {
		return ""
	}
	return r.history.Start.Job
}

// wouldDiscardWorkForParams reports whether app differs from the app of resumable work
// only in parameters that its worker has added, as after a typing mistake on one host.
func (r *recovery) wouldDiscardWorkForParams(app protocol.AppDescriptor) bool {
	start := r.history.Start
	if start == nil || len(r.history.Commits) == 0 || r.history.Published || r.job.Overwrite ||
		start.Identity.Params == app.Version.Fingerprint.Params || start.CoordinatorParams != r.digestParams() {
		return false
	}
	app.Version.Fingerprint.Params = start.Identity.Params
	return r.getRestartReason(app) == ""
}

// startJournal continues the journal if it belongs to this job. Otherwise it begins a
// new one, if checkOverwrite allows that. It returns the journal's first record.
func (r *recovery) startJournal(app protocol.AppDescriptor, stageInputs []stageInput, checkOverwrite func() error) (start *workdir.JobStart, isResumed bool, err error) {
	j, history, restartReason := r.job, r.history, r.getRestartReason(app)
	start = history.Start
	switch isResumed = start != nil && restartReason == ""; {
	case !isResumed:
		if err := checkOverwrite(); err != nil {
			return nil, false, err
		}
		if restartReason != "" && !history.Published {
			j.logf("starting from scratch, without the work of an earlier run: %s", restartReason)
		}
		start = &workdir.JobStart{
			Job:         strings.ToLower(rand.Text()),
			Identity:    workdir.Identity{Inputs: digestInputs(j.inputs), Options: r.formatOptions(app), Fingerprint: app.Version.Fingerprint},
			InputLayout: digestInputLayout(j.inputs), CoordinatorParams: r.digestParams(), Sources: app.Version.Sources,
		}
		choosePolicies(start, j, app, stageInputs)
		err = r.dir.BeginJob(start)
	case app.Traits.RunsExternalCode && !j.Resume && len(history.Commits) > 0:
		return nil, false, fmt.Errorf("%w, whose code may have been edited since: continue it with -resume, or start from scratch with -overwrite", ErrAmbiguousResume)
	case !history.Published:
		err = r.dir.ResumeJob()
	}
	if err != nil {
		return nil, false, newDiskError("starting the job", err)
	}
	if r.commitsByStage = map[string][]*taskresult.Commit{}; isResumed {
		for _, commit := range history.Commits {
			r.commitsByStage[commit.Phase] = append(r.commitsByStage[commit.Phase], commit)
		}
	}
	j.background.Go(func() {
		if err := r.dir.Sync(); err != nil {
			j.stop(newDiskError("starting the job", err))
		}
	})
	return start, isResumed, nil
}

func (r *recovery) hasCommits(stageName string) bool { return len(r.commitsByStage[stageName]) > 0 }

// restoreCommits marks as done the tasks of stages that earlier runs have committed, and returns
// the index of the last stage that has one, or -1. isFollowed means that those runs got further.
func (r *recovery) restoreCommits(stages []*stage, isFollowed, isPublished bool) (lastStartedIndex int) {
	lastStartedIndex = -1
	for index, s := range slices.Backward(stages) {
		// A stage starts only when those before it have read all of their sources.
		for _, f := range s.feeders {
			f.isComplete = isFollowed || lastStartedIndex >= 0
		}
		r.restoreKeyRanges(s)
		seen := map[*task]bool{}
		for _, commit := range slices.Backward(r.commitsByStage[s.name]) {
			t := s.restoreTask(commit)
			if !seen[t] && (isPublished || s.output.canRestore(t, commit.Files) && canRestoreNamedOutputs(r.dir, commit)) {
				t.restoreCommit(commit)
				lastStartedIndex = max(lastStartedIndex, index)
			}
			seen[t] = true
		}
		s.collectTasks()
	}
	return lastStartedIndex
}

// revokeAllCommits journals that no commit of an earlier run, or of stages, may be used.
func (r *recovery) revokeAllCommits(stages []*stage) error {
	var ids []workdir.TaskID
	for _, commits := range r.commitsByStage {
		for _, commit := range commits {
			ids = append(ids, workdir.TaskID{Phase: commit.Phase, Task: commit.Task})
		}
	}
	for _, s := range stages {
		for _, t := range s.tasks {
			ids = append(ids, workdir.TaskID{Phase: s.name, Task: t.index})
		}
	}
	clear(r.commitsByStage)
	return r.dir.RevokeCommits(ids)
}
