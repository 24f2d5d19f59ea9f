package page

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"mapreduce/mr/status"
)

// markupText would run a script, or close a script element, if it were parsed as HTML.
const markupText = `</script><img src=x onerror="window.broken=1"><!-- &amp; %s` + "\u2028\n\ndata: x"

// newSmallSnapshot returns a job in its map phase, with one of each kind of attempt.
func newSmallSnapshot() status.Snapshot {
	return status.Snapshot{
		State: status.Running, App: "wc.so", Out: "out", Start: time.Unix(1e9, 0).UTC(), Elapsed: 10, Retries: 2, Left: new(1.75),
		Phases: []status.Phase{
			{Name: "map", Kind: status.MapPhase, ReadsInput: true, Tasks: 8, Done: 4, Running: 1, BytesIn: 4e6, BytesOut: 3e3, Seconds: 10, TaskSeconds: 4, PhaseDetail: status.PhaseDetail{
				Progress: 0.55, BytesRead: 4e6, Times: status.Times{Reading: 1, App: 15, Idle: 4},
			}},
			{Name: "reduce", Kind: status.ReducePhase, Tasks: 3},
		},
		Workers:    []status.Worker{{Name: "a:1"}, {Name: "b:2", Gone: true, End: 1}, {Name: "c:3"}},
		Counters:   map[string]int64{"lines": 1234567},
		Partitions: []int64{250, 2500, 250},
		Attempts: []status.Attempt{
			{ID: "1", Phase: "map", Task: 0, Input: "slow.txt", Size: 1e6, Worker: 0, Try: 1, End: 7, Outcome: status.Cancelled},
			{ID: "2", Phase: "map", Task: 1, Input: "b.txt", Size: 1e6, Worker: 1, Try: 1, End: 1, Outcome: status.Lost, Note: "the worker died"},
			{ID: "3", Phase: "map", Task: 2, Input: "c.txt", Size: 1e6, Worker: 2, Try: 1, End: 1, Outcome: status.Errored, Note: "invalid record"},
			{ID: "4", Phase: "map", Task: 1, Input: "b.txt", Size: 1e6, Worker: 2, Try: 2, Start: 1, End: 2, Outcome: status.Committed},
			{ID: "5", Phase: "map", Task: 2, Input: "c.txt", Size: 1e6, Worker: 2, Try: 2, Start: 2, End: 3, Outcome: status.Committed},
			{ID: "6", Phase: "map", Task: 3, Input: "d.txt", Size: 1e6, Worker: 2, Try: 1, Start: 3, End: 4, Outcome: status.Committed},
			{ID: "7", Phase: "map", Task: 0, Input: "slow.txt", Size: 1e6, Worker: 2, Try: 2, Backup: true, Start: 6, End: 7, Outcome: status.Committed},
			{ID: "8", Phase: "map", Task: 4, Input: "e.txt", Size: 1e6, Worker: 0, Try: 1, Start: 9, End: 10, Outcome: status.Live},
		},
	}
}

// newHugeSnapshot returns a job of 100,000 tasks on 1,000 workers. One attempt, of map 54321, was lost.
func newHugeSnapshot() status.Snapshot {
	const tasks, workers = 100_000, 1000
	s := status.Snapshot{
		State: status.Succeeded, App: "sort.so", Out: "out", Retries: 1,
		Phases: []status.Phase{{Name: "map", Kind: status.MapPhase, Tasks: tasks, Done: tasks}},
	}
	r := rand.New(rand.NewPCG(1, 2))
	for w := range workers {
		s.Workers = append(s.Workers, status.Worker{Name: fmt.Sprintf("node%d:%d", w/10, 100+w)})
		s.Partitions = append(s.Partitions, 1e9+r.Int64N(1e8))
	}
	var free [workers]float64
	for task := range tasks {
		w := task % workers
		a := status.Attempt{
			ID: fmt.Sprint(task), Phase: "map", Task: task, Input: fmt.Sprintf("logs/%06d.gz", task),
			Size: 1e6, Worker: w, Try: 1, Start: free[w], End: free[w] + 2 + r.Float64(), Outcome: status.Committed,
		}
		if task == 54321 {
			a.Outcome = status.Lost
		}
		free[w], s.Elapsed = a.End, max(s.Elapsed, a.End)
		s.Attempts = append(s.Attempts, a)
	}
	return s
}

// A snapshotSource returns a snapshot that a test can replace concurrently.
type snapshotSource struct {
	current atomic.Pointer[status.Snapshot]
}

func newSnapshotSource(s status.Snapshot) *snapshotSource {
	var src snapshotSource
	src.current.Store(&s)
	return &src
}

func (src *snapshotSource) getSnapshot(detail bool) status.Snapshot {
	s := *src.current.Load()
	if !detail {
		s.Attempts, s.Partitions = nil, nil
	}
	return s
}

func (src *snapshotSource) startServer(t *testing.T) *Server {
	t.Helper()
	server, err := Serve("127.0.0.1:0", src.getSnapshot)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server
}
