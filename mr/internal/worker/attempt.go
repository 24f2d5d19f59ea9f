package worker

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/workdir"
)

// An ActiveAttempt is an attempt that the worker is running or syncing.
type ActiveAttempt struct {
	protocol.Assignment
	ctx    context.Context
	cancel context.CancelFunc

	progress   *progress.Tracker
	isSyncing  atomic.Bool
	status     atomic.Pointer[string]
	cacheUsage protocol.CacheUsage // set while it runs

	remoteDirectory string // to which it uploads the output in Directory; empty if that is shared
}

// IsCancelled reports whether the attempt or its connection has ended.
func (a *ActiveAttempt) IsCancelled() bool { return a.ctx.Err() != nil }

// getOutputPath returns the path of the attempt's file for partition.
func (a *ActiveAttempt) getOutputPath(partition int) string {
	if a.WritesResult {
		return workdir.GetTempResultPath(a.Directory, partition)
	}
	return workdir.GetTempMapOutputPath(a.Directory, a.TaskIndex, partition)
}

// listInputDirectories returns the directories of the files that the attempt reads.
func (a *ActiveAttempt) listInputDirectories() (directories []string) {
	var split input.Split
	switch {
	case a.Sample != nil:
		split = a.Sample.Split
	case a.Map != nil:
		split = a.Map.Split
	}
	if a.Reduce != nil || a.Step != nil {
		directories = append(directories, filepath.Dir(a.Directory)) // which holds the output of all stages
	}
	for _, fileRange := range split {
		if path := fileRange.File.Path; !fspath.IsURL(path) {
			directories = append(directories, filepath.Dir(path))
		}
	}
	return directories
}

// An attemptSet is the attempts for which a connection sends heartbeats.
type attemptSet struct {
	mu       sync.Mutex
	attempts []*ActiveAttempt
}

func (s *attemptSet) add(ctx context.Context, assignment protocol.Assignment) *ActiveAttempt {
	a := &ActiveAttempt{Assignment: assignment}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.progress = progress.NewTracker(a.ctx)
	a.status.Store(new(string))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts = append(s.attempts, a)
	return a
}

// remove cancels and removes the attempt with attemptID, if there is one.
func (s *attemptSet) remove(attemptID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.attempts, func(a *ActiveAttempt) bool { return a.AttemptID == attemptID }); i >= 0 {
		s.attempts[i].cancel()
		s.attempts = slices.Delete(s.attempts, i, i+1)
	}
}

func (s *attemptSet) collectHeartbeats() (heartbeats []protocol.Heartbeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.attempts {
		heartbeats = append(heartbeats, protocol.Heartbeat{
			AttemptID: a.AttemptID, MadeProgress: a.progress.Reset(), IsSyncing: a.isSyncing.Load(), Status: *a.status.Load(),
			Measurement: a.progress.GetMeasurement(),
		})
	}
	return heartbeats
}
