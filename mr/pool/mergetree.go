package pool

import "sync"

// A mergeTree is a binary tree whose leaves are the task results. The goroutine that
// completes the second of two siblings merges them, so no goroutine blocks and merges
// run in parallel. The shape depends only on taskCount, so the result is deterministic
// even if merge is only approximately associative, as with floating point.
type mergeTree[R any] struct {
	taskCount int
	root      R // set by the last call of addResult

	mu      sync.Mutex
	waiting map[treeNode]R // by parent, the result of the child that completed first
}

// A treeNode covers the tasks from index<<level up to (index+1)<<level.
type treeNode struct{ level, index int }

func newMergeTree[R any](taskCount int) *mergeTree[R] {
	return &mergeTree[R]{taskCount: taskCount, waiting: map[treeNode]R{}}
}

// addResult merges r, the result of task taskIndex, with each completed sibling on the
// path to the root. It stops at the first error from merge.
func (t *mergeTree[R]) addResult(taskIndex int, r R, merge func(a, b R) (R, error)) (err error) {
	n := treeNode{0, taskIndex}
	for last := t.taskCount - 1; last > 0; last /= 2 { // the last index on n's level
		parent := treeNode{n.level + 1, n.index / 2}
		if n.index^1 <= last { // a node without a sibling is promoted unchanged
			sibling, ok := t.takeSiblingOrStore(parent, r)
			if !ok {
				return nil
			}
			if n.index%2 == 0 {
				r, err = merge(r, sibling)
			} else {
				r, err = merge(sibling, r)
			}
			if err != nil {
				return err
			}
		}
		n = parent
	}
	t.root = r
	return nil
}

// takeSiblingOrStore removes and returns the result stored for parent. If there is none,
// it stores r.
func (t *mergeTree[R]) takeSiblingOrStore(parent treeNode, r R) (sibling R, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if sibling, ok = t.waiting[parent]; ok {
		delete(t.waiting, parent)
	} else {
		t.waiting[parent] = r
	}
	return sibling, ok
}
