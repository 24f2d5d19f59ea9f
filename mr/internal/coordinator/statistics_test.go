package coordinator

import (
	"slices"
	"testing"

	"mapreduce/mr/internal/taskresult"
)

func newTestStage(name string, taskCount, partitionCount int) *stage {
	s := &stage{name: name, output: partitionedOutput{partitionCount: partitionCount}}
	s.addTasks(taskCount, nil)
	return s
}

func TestAddAndRemoveStages(t *testing.T) {
	statistics := newJobStatistics("out")
	first, second := newTestStage("1 Count map", 1, 2), newTestStage("2 Rank map", 2, 3)
	commit := &taskresult.Commit{Result: taskresult.Result{Counters: map[string]int64{"rows": 5}, Files: []taskresult.File{{Partition: 1}}}}
	commit.Files[0].Bytes = 7
	statistics.startJob("app")
	statistics.addStages([]*stage{first})
	statistics.addCommit(first.tasks[0], commit, false)
	statistics.addStages([]*stage{second})
	statistics.addCommit(second.tasks[0], commit, false)
	snapshot := statistics.getSnapshot(true)
	if len(snapshot.Phases) != 2 || snapshot.Counters["rows"] != 10 || !slices.Equal(snapshot.Partitions, []int64{0, 7, 0}) {
		t.Errorf("got %+v, expected 2 phases, rows=10 and the partitions of the second", snapshot)
	}
	statistics.removeStages()
	statistics.addCommit(second.tasks[1], commit, false)
	if snapshot := statistics.getSnapshot(true); len(snapshot.Phases) != 0 || len(snapshot.Counters) != 0 {
		t.Errorf("got %+v after removeStages, expected no phase and no counter", snapshot)
	}
}
