package coordinator

// No fingerprint covers all that an app can read. So before a job relies on commits
// that it has not computed itself, from the journal or from the cache, it runs the
// cheapest of those tasks again and compares the output. If the app now computes
// something else, the commits are revoked.
//
// Commits are verified by origin, since only those of one origin are known to come
// from one version of the app. The journal is one origin, because a run adds to it
// only after verifying it. In the cache each run that stored entries is one, until
// a later run finds that several agree and merges them.

import (
	"cmp"
	"maps"
	"slices"

	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
)

// An origin is a set of reused commits of one stage that share a version of the app.
type origin struct {
	stage    *stage
	cached   bool
	cacheRun string // if cached
}

// A verifier checks the reused commits of a run.
type verifier struct {
	job       *job
	plan      *plan
	dir       *workdir.Directory
	scheduler *scheduler
	cache     *cacheManager
	isCurrent map[origin]bool // for each origin that has been probed
}

func newVerifier(j *job, p *plan, dir *workdir.Directory, s *scheduler, cache *cacheManager) *verifier {
	return &verifier{j, p, dir, s, cache, map[origin]bool{}}
}

// verifyReusedTasks revokes the reused commits of s that the app no longer
// reproduces. No task may be running.
func (v *verifier) verifyReusedTasks(s *stage) error {
	if s.isAdvisory {
		return nil
	}
	tasksByOrigin := map[origin][]*task{}
	for _, t := range s.tasks {
		if t.state == done && t.isUnverified {
			t.isUnverified = false
			o := origin{stage: s}
			if commit := t.commit.Load(); commit.Cached {
				o.cached, o.cacheRun = true, v.cache.resolveOrigin(commit.Origin)
			}
			tasksByOrigin[o] = append(tasksByOrigin[o], t)
		}
	}
	probes := map[*task]origin{}
	for o, tasks := range tasksByOrigin {
		if _, known := v.isCurrent[o]; !known {
			probes[selectProbe(tasks)] = o
		}
	}
	changed, err := v.findChangedTasks(s, slices.SortedFunc(maps.Keys(probes), func(a, b *task) int { return a.index - b.index }))
	if err != nil {
		return err
	}
	for t, o := range probes {
		v.isCurrent[o] = !slices.Contains(changed, t)
		if !v.isCurrent[o] {
			v.job.logf("%v now gives other output than in an earlier run, so something that the app reads has changed; reused %s tasks that must run again: %d",
				t, s.name, len(tasksByOrigin[o]))
		} else if o.cached {
			v.cache.markCurrent(o.cacheRun)
		}
	}
	var outdated []*task
	for o, tasks := range tasksByOrigin {
		if !v.isCurrent[o] {
			outdated = append(outdated, tasks...)
		}
	}
	if len(outdated) > 0 {
		for _, laterStage := range v.plan.stages[slices.Index(v.plan.stages, s)+1:] {
			outdated = append(outdated, laterStage.tasks...)
		}
	}
	return v.revokeCommits(outdated)
}

// selectProbe returns the task whose rerun is cheapest among those most likely to show a change.
func selectProbe(tasks []*task) *task {
	if shuffle := tasks[0].stage.shuffle; shuffle != nil {
		runnable := shuffle.filterRunnableTasks(tasks)
		if slices.ContainsFunc(runnable, func(t *task) bool { return t.inputSize > 0 }) {
			tasks = runnable
		}
	}
	return slices.MinFunc(tasks, compareAsProbes)
}

// compareAsProbes orders committed tasks: those with output, those with input, the rest; then by size.
func compareAsProbes(a, b *task) int {
	getRank := func(t *task) int {
		switch {
		case slices.ContainsFunc(t.commit.Load().Files, func(f taskresult.File) bool { return f.Bytes > 0 }):
			return 0
		case t.inputSize > 0:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(getRank(a), getRank(b)), cmp.Compare(a.inputSize, b.inputSize))
}

// findChangedTasks returns the tasks that now reproducibly differ from their commits.
// A task whose reruns also differ from each other is nondeterministic, not changed.
func (v *verifier) findChangedTasks(s *stage, tasks []*task) ([]*task, error) {
	first, err := v.rerunTasks(s, tasks)
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(t *task) bool { return !differsReproducibly(t.commit.Load().Result, first[t], first[t]) })
	second, err := v.rerunTasks(s, tasks)
	return slices.DeleteFunc(tasks, func(t *task) bool { return !differsReproducibly(t.commit.Load().Result, first[t], second[t]) }), err
}

// rerunTasks runs committed tasks again without committing them, and returns their results.
func (v *verifier) rerunTasks(s *stage, tasks []*task) (map[*task]taskresult.Result, error) {
	if err := v.scheduler.runTasks(s, tasks, true); err != nil {
		return nil, err
	}
	results := map[*task]taskresult.Result{}
	for _, t := range tasks {
		results[t] = t.probeResult
	}
	return results, nil
}

// differsReproducibly reports whether first and second agree with each other, but not
// with committed, in their files or in any one counter.
func differsReproducibly(committed, first, second taskresult.Result) bool {
	haveSameFiles := func(a, b taskresult.Result) bool {
		return a.NamedOutputs.ContentDigest == b.NamedOutputs.ContentDigest &&
			slices.EqualFunc(a.Files, b.Files, func(f, g taskresult.File) bool { return f.Partition == g.Partition && f.Sum == g.Sum })
	}
	for _, counters := range []map[string]int64{committed.Counters, first.Counters} {
		for name := range counters {
			if value := first.Counters[name]; value == second.Counters[name] && value != committed.Counters[name] {
				return true
			}
		}
	}
	return haveSameFiles(first, second) && !haveSameFiles(committed, first)
}

// revokeCommits journals that the tasks are not done, and makes them unscheduled.
func (v *verifier) revokeCommits(tasks []*task) error {
	var ids []workdir.TaskID
	for _, t := range tasks {
		if t.state == done {
			ids = append(ids, workdir.TaskID{Phase: t.stage.name, Task: t.index})
		}
	}
	if len(ids) == 0 {
		return nil
	}
	if err := v.dir.RevokeCommits(ids); err != nil {
		return newDiskError("revoking outdated tasks", err)
	}
	for _, t := range tasks {
		t.revokeCommit()
	}
	return nil
}
