package input

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
)

// A SplitPolicy determines how files are divided into splits.
type SplitPolicy struct {
	TargetWeight     int64 // the target [EstimateWeight] of a split; at least 1
	CanSplitFiles    bool  // a plain file may be divided into ranges
	MaxWholeFileSize int64 // unless it has at most this many bytes
	IsolateFiles     bool  // files never share a task
	// IsStable is for a cache: most tasks stay the same when the input changes.
	// A large file's splits depend on no other file, and only the last changes
	// when it grows. Small files form groups that start at names selected by hash.
	IsStable bool
}

const (
	minWeight           = 4 << 10 // opening and checking a file costs as much as mapping this much
	encodedWeightFactor = 5       // about the compression ratio of text and logs
	smallFilesPerTask   = 8       // a file is small if this many fit into a task
	minSplitFileSize    = 1 << 20 // a file that fits into a task is not divided if it is smaller
)

// EstimateWeight estimates the work of mapping files, in bytes of plain text. Divide it
// by the number of tasks to get [Rule.Size].
func EstimateWeight(files []File) (total int64) {
	for _, f := range files {
		total += f.getWeight()
	}
	return total
}

func (f *File) getWeight() int64 {
	if f.IsEncoded {
		return max(f.Size*encodedWeightFactor, minWeight)
	}
	return max(f.Size, minWeight)
}

// PlanSplits divides files into splits, in order. Every file is in at least one
// split, even if it is empty.
func PlanSplits(files []File, r SplitPolicy) []Split {
	r.TargetWeight = max(r.TargetWeight, 1)
	var splits []Split
	switch {
	case r.IsolateFiles:
		for _, f := range files {
			splits = append(splits, r.planFile(f)...)
		}
	case r.IsStable:
		splits = r.planStably(files)
	case len(files) > 0:
		splits = r.planEvenly(files)
	}
	return splits
}

func (r SplitPolicy) canSplit(f File) bool {
	return r.CanSplitFiles && !f.IsEncoded && f.Size > r.MaxWholeFileSize
}

// planFile returns splits that contain only f.
func (r SplitPolicy) planFile(f File) []Split {
	if !r.canSplit(f) {
		return []Split{{newWholeRange(f)}}
	}
	var splits []Split
	for _, p := range newWholeRange(f).divide(r.TargetWeight, r.TargetWeight) {
		splits = append(splits, Split{p})
	}
	return splits
}

// planEvenly concatenates the files by weight, and divides the total into tasks of equal
// weight. A file that is not divided belongs to the task that contains its midpoint.
func (r SplitPolicy) planEvenly(files []File) []Split {
	total := EstimateWeight(files)
	taskWeight := divideUp(total, divideUp(total, r.TargetWeight))
	var splits []Split
	lastTask := int64(-1)
	addRange := func(p FileRange, position int64) {
		if task := position / taskWeight; task != lastTask {
			splits, lastTask = append(splits, nil), task
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], p)
	}
	var position int64
	for _, f := range files {
		if r.canSplit(f) && f.Size > min(r.TargetWeight, max(r.TargetWeight/smallFilesPerTask, minSplitFileSize)) {
			for _, p := range newWholeRange(f).divide(taskWeight-position%taskWeight, taskWeight) {
				addRange(p, position+p.Start)
			}
		} else {
			addRange(newWholeRange(f), position+f.getWeight()/2)
		}
		position += f.getWeight()
	}
	return splits
}

// planStably plans for [Rule.Stable].
func (r SplitPolicy) planStably(files []File) []Split {
	var splits []Split
	var groupWeight int64 // the weight of the last split, if small files may join it
	for _, f := range files {
		switch weight := f.getWeight(); {
		case weight > r.TargetWeight/smallFilesPerTask:
			splits, groupWeight = append(splits, r.planFile(f)...), 0
		case groupWeight == 0 || groupWeight/2 >= r.TargetWeight || r.startsGroup(f):
			splits, groupWeight = append(splits, Split{newWholeRange(f)}), weight
		default:
			splits[len(splits)-1] = append(splits[len(splits)-1], newWholeRange(f))
			groupWeight += weight
		}
	}
	return splits
}

// startsGroup is true for about one file in every r.Size of weight. The weight
// is rounded up to a power of two, so that few edits can change the answer.
func (r SplitPolicy) startsGroup(f File) bool {
	sum := sha256.Sum256([]byte(f.Name))
	return binary.BigEndian.Uint64(sum[:])%uint64(r.TargetWeight) < 1<<bits.Len64(uint64(f.getWeight()-1))
}

func divideUp(a, b int64) int64 { return a/b + min(a%b, 1) }
