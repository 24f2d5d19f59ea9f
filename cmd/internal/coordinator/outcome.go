package coordinator

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr"
	"mapreduce/mr/status"
	"mapreduce/mr/status/page"
)

// A snapshotSource gives the page the job's outcome as the command reports it, with the
// hint on how to resume.
type snapshotSource struct {
	coordinator *mr.Coordinator
	reducesFlag string
	outcome     atomic.Pointer[error] // nil until the command knows it
}

func (s *snapshotSource) getSnapshot(detail bool) mr.Snapshot {
	outcome := s.outcome.Load()
	snapshot := s.coordinator.Snapshot(detail)
	snapshot.ReducesFlag = s.reducesFlag
	if outcome == nil && snapshot.State == status.Failed {
		snapshot.State, snapshot.Error = status.Running, "" // a page accepts only one final state
	} else if outcome != nil && *outcome != nil {
		setFailure(&snapshot, *outcome)
	}
	return snapshot
}

func setFailure(snapshot *mr.Snapshot, err error) {
	snapshot.State, snapshot.Error = status.Failed, err.Error()
	if errors.Is(err, cli.ErrInterrupted) {
		snapshot.State = status.Interrupted
	}
}

// ReportStartFailure replaces the report of an earlier run by one that shows err, which kept
// the job from starting. It returns err, joined with any error of saving the report.
func (cfg *Config) ReportStartFailure(err error) error {
	reportInfo, _ := os.Stat(cfg.reportPath)
	isReport := func(path string) bool {
		info, _ := os.Stat(path)
		return os.SameFile(info, reportInfo)
	}
	if slices.ContainsFunc(slices.Concat(cfg.Job.Inputs, cfg.Job.Files), isReport) {
		return err
	}
	snapshot := mr.Snapshot{Out: cfg.Job.Out, Start: time.Now()}
	setFailure(&snapshot, err)
	return errors.Join(err, page.ReplaceReport(cfg.reportPath, snapshot))
}
