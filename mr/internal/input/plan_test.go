package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func createFilesWithSizes(sizes ...int64) []File {
	files := make([]File, len(sizes))
	for i, size := range sizes {
		files[i] = File{Name: fmt.Sprint("f", i), Size: size}
	}
	return files
}

func TestPlanCoversEveryByteOnceInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	randomBool := func() bool { return random.IntN(2) == 0 }
	for range 2000 {
		files := createFilesWithSizes(make([]int64, random.IntN(12))...)
		scale := random.IntN(20)
		for i := range files {
			files[i].Size, files[i].IsEncoded = random.Int64N(1<<random.IntN(scale+8)), random.IntN(4) == 0
		}
		rule := SplitPolicy{TargetWeight: 1<<scale + random.Int64N(64<<scale), CanSplitFiles: randomBool(), IsolateFiles: random.IntN(4) == 0, IsStable: randomBool()}
		var joined []FileRange
		for _, split := range PlanSplits(files, rule) {
			if len(split) == 0 || rule.IsolateFiles && len(split) > 1 {
				t.Fatalf("%+v: a split of %d ranges", rule, len(split))
			}
			for _, p := range split {
				if p.Start == 0 {
					joined = append(joined, p)
				} else if last := &joined[len(joined)-1]; rule.CanSplitFiles && !p.File.IsEncoded && last.File == p.File && last.End == p.Start && p.End > p.Start {
					last.End = p.End
				} else {
					t.Fatalf("%+v: %+v follows %+v", rule, p, *last)
				}
			}
		}
		if !slices.EqualFunc(joined, files, func(p FileRange, f File) bool { return p == newWholeRange(f) }) {
			t.Fatalf("%+v: %+v became %+v", rule, files, joined)
		}
	}
}

func TestTasksAreEven(t *testing.T) {
	const mb = 1 << 20
	encoded := createFilesWithSizes(20*mb, 50*mb, 50*mb)
	encoded[0].IsEncoded = true
	for name, c := range map[string]struct {
		files    []File
		canSplit bool
		expected []int // ranges in each split
	}{
		"one file":            {createFilesWithSizes(100*mb + 1), true, []int{1, 1, 1}},
		"split for balance":   {createFilesWithSizes(60*mb, 60*mb, 60*mb), true, []int{2, 2}},
		"large file alone":    {createFilesWithSizes(mb, mb, 100*mb, mb), false, []int{2, 1, 1}},
		"encoded weighs more": {encoded, true, []int{1, 2}},
		"small files share":   {createFilesWithSizes(slices.Repeat([]int64{100}, 20_000)...), true, []int{5000, 5000, 5000, 5000}},
		"only empty files":    {createFilesWithSizes(0, 0), true, []int{2}},
	} {
		var actual []int
		size := divideUp(EstimateWeight(c.files), int64(len(c.expected)))
		for _, split := range PlanSplits(c.files, SplitPolicy{TargetWeight: size, CanSplitFiles: c.canSplit}) {
			actual = append(actual, len(split))
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: got %v ranges, expected %v", name, actual, c.expected)
		}
	}
}

func TestStablePlanChangesOnlyNearAnEdit(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	rule := SplitPolicy{TargetWeight: 1 << 20, CanSplitFiles: true, IsStable: true}
	files := createFilesWithSizes(make([]int64, 2000)...)
	for i := range files {
		files[i].Size = random.Int64N(40 << 10)
	}
	files[1000].Size = 10<<20 + 1
	key := func(s Split) string { return fmt.Sprint(s, s.GetSize()) }
	before := map[string]bool{}
	for _, split := range PlanSplits(files, rule) {
		before[key(split)] = true
		if split.GetSize() > 3*rule.TargetWeight {
			t.Errorf("%v has %d bytes", split, split.GetSize())
		}
	}
	if len(before) < 30 || len(before) > 120 {
		t.Errorf("%d tasks for about 50 tasks' worth of bytes", len(before))
	}
	const edits = 150
	changedCount := 0
	for i := range edits {
		edited, at := slices.Clone(files), random.IntN(len(files))
		switch i % 3 {
		case 0:
			edited[at].Size += 500
		case 1:
			edited = slices.Insert(edited, at, File{Name: fmt.Sprint("new", i), Size: 9000})
		case 2:
			edited = slices.Delete(edited, at, at+1)
		}
		for _, split := range PlanSplits(edited, rule) {
			if !before[key(split)] {
				changedCount++
			}
		}
	}
	if changedCount > edits*5/4 {
		t.Errorf("%d edits changed %d tasks", edits, changedCount)
	}
}

func TestSplitString(t *testing.T) {
	f := createFilesWithSizes(10, 10, 10)
	for expected, split := range map[string]Split{
		"f0":                    {newWholeRange(f[0])},
		"f0 and f1 (bytes 0-4)": {newWholeRange(f[0]), {File: f[1], End: 4}},
		"f0 and 2 more files":   {newWholeRange(f[0]), newWholeRange(f[1]), newWholeRange(f[2])},
	} {
		if actual := split.String(); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}
