package coordinator

import "slices"

// A fileGroup is the output of some stages of an app that has several, and the stages that read it.
type fileGroup struct {
	writers, readers []*stage
	mayGainReaders   bool // a later call of the driver can read it
}

func (p *stagePlanner) addFileGroup(group *fileGroup) *fileGroup {
	p.fileGroups = append(p.fileGroups, group)
	return group
}

// isSettled reports whether no task of s will run again. A map may until its output is reduced.
func (s *stage) isSettled() bool {
	return s.isComplete.Load() && (s.consumer == nil || s.consumer.isComplete.Load())
}

// releaseFiles removes the files that no stage needs now that completed has ended. The
// inputs of the last stage stay, since a result that is lost before publication is recomputed.
func (p *stagePlanner) releaseFiles(completed *stage) {
	if completed.output.isResult() || p.services.job.Keep || p.plan.isPublished {
		return
	}
	isUnsettled := func(s *stage) bool { return !s.isSettled() }
	p.fileGroups = slices.DeleteFunc(p.fileGroups, func(group *fileGroup) (isRemoved bool) {
		if group.mayGainReaders || slices.ContainsFunc(group.writers, isUnsettled) || slices.ContainsFunc(group.readers, isUnsettled) {
			return false
		}
		for _, s := range group.writers {
			s.removeFiles()
		}
		return true
	})
}
