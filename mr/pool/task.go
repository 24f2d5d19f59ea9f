package pool

import "iter"

// An Assignment maps items to tasks. The item counts of any two tasks differ by at most
// one.
type Assignment int

const (
	// Contiguous assigns each task a range of consecutive items: 0 1 2, 3 4 5, 6 7. Task
	// order is then item order.
	Contiguous Assignment = iota
	// Interleaved assigns items round-robin: 0 3 6, 1 4 7, 2 5. It balances a few tasks
	// whose items increase in cost, but task order is not item order.
	Interleaved
)

// A Task is a subset of a job's items: the Len indexes First, First+Step and so on. Len
// is never zero.
type Task struct {
	Index int // among the job's tasks, from 0
	First int
	Step  int
	Len   int
}

// Items returns the indexes of the task's items, in ascending order.
func (t Task) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range t.Len {
			if !yield(t.First + i*t.Step) {
				return
			}
		}
	}
}

// newTask returns task number index of taskCount tasks over itemCount items.
func (a Assignment) newTask(index, taskCount, itemCount int) Task {
	quotient, remainder := itemCount/taskCount, itemCount%taskCount
	t := Task{Index: index, First: index*quotient + min(index, remainder), Step: 1, Len: quotient}
	if index < remainder {
		t.Len++
	}
	if a == Interleaved {
		t.First, t.Step = index, taskCount
	}
	return t
}
