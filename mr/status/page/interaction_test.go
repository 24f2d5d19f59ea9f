package page

import (
	"fmt"
	"strings"
	"testing"

	"mapreduce/mr/status"
)

func (b *browser) testKeyboard(t *testing.T) {
	b.openReport(t, newSmallSnapshot())
	b.sendMouseEventAt(t, "mouseMoved", `"x":0,"y":0`)
	b.pressKey(t, "Tab")
	b.expectTrue(t, `document.activeElement.id == "timeline"`)
	b.expectText(t, "#tip", "map 0 straggler")
	for _, step := range [][2]string{
		{"ArrowRight", "map 4 running"}, {"ArrowDown", "map 1 lost"}, {"ArrowDown", "map 2 failed"}, {"End", "map 0 backup"}, {"ArrowLeft", "map 3 committed"},
	} {
		b.pressKey(t, step[0])
		b.expectText(t, "#tip", step[1])
		b.expectText(t, "#announcement", step[1])
	}
	b.pressKey(t, "Enter")
	b.expectText(t, "#reset", "Show all")
	b.pressKey(t, "Escape")
	b.expectTrue(t, `$("#reset").hidden && $("#tip").hidden`)
}

func (b *browser) testPhone(t *testing.T) {
	b.setWidth(t, phoneWidth)
	defer b.setWidth(t, desktopWidth)
	job := newSmallSnapshot()
	job.Workers[0].Name, job.Attempts[2].Input = "node17.cluster.example.org:12345", strings.Repeat("directory/", 9)+"c.txt"
	b.openReport(t, job)
	b.expectTrue(t, `innerWidth == 390 && [...document.querySelectorAll("td, td *, dd, #phases *")].every(e => e.getBoundingClientRect().right <= 390)`)
	b.callMethod(t, "Input.dispatchTouchEvent", `{"type":"touchStart","touchPoints":[{`+b.getPoint(t, "#timeline", 0.5, 0.15)+`}]}`)
	b.callMethod(t, "Input.dispatchTouchEvent", `{"type":"touchEnd","touchPoints":[]}`)
	b.waitUntil(t, `$("#tip").checkVisibility()`)
	b.expectText(t, "#tip", "map 0 straggler", "slow.txt")
	b.expectTrue(t, `$("#tip").getBoundingClientRect().right <= 390`)
}

func (b *browser) testStragglers(t *testing.T) {
	job := newSmallSnapshot()
	job.Attempts = nil
	addAttempt := func(phase string, size int64, seconds float64) {
		job.Attempts = append(job.Attempts, status.Attempt{Phase: phase, Task: len(job.Attempts), Try: 1, Size: size, End: seconds, Outcome: status.Committed})
	}
	for index := range 500 {
		if index < 150 {
			addAttempt("map", 100, 9-float64(index)/100) // the earliest is the slowest
		} else {
			addAttempt("map", 100, 1)
		}
	}
	b.openReport(t, job)
	b.expectText(t, "#notable-more", "100 of 150")
	b.expectText(t, "#notable tr", "map 0 straggler")

	job.Attempts = nil
	for range 8 {
		addAttempt("reduce", 0, 0.01)
	}
	addAttempt("reduce", 100, 5)
	addAttempt("reduce", 100, 5)
	b.openReport(t, job)
	b.expectTrue(t, `$("#notable-panel").hidden`)
}

func (b *browser) testTooltip(t *testing.T) {
	job := newSmallSnapshot()
	job.Attempts[0].Outcome = status.Live
	source := newSnapshotSource(job)
	b.openPage(t, source.startServer(t).URL())
	b.sendMouseEvent(t, "mouseMoved", 0.4, 0.15)
	b.expectText(t, "#tip", "7.0s on a:1")

	job = newSmallSnapshot()
	job.Attempts[0].End, job.Attempts[0].Outcome = 8, status.Errored
	job.Attempts[0].Note = "Traceback:\n" + strings.Repeat("  File \"map.py\", line 3\n", 60) + "\x1b[1;35mKeyError\x1b[0m: 'price'\n"
	source.current.Store(&job)
	b.waitForText(t, "#tip", "8.0s on a:1")
	b.expectText(t, "#tip", "Traceback:", "KeyError: 'price'")
	b.expectTrue(t, `$("#tip pre").scrollHeight == $("#tip pre").clientHeight && $("#tip").offsetHeight < 400`)
}

func (b *browser) testIdleWorker(t *testing.T) {
	job := newSmallSnapshot()
	job.State, job.Attempts = status.Succeeded, job.Attempts[5:6]
	b.openReport(t, job)
	b.expectText(t, "#gone", "b:2 at 1.0s")
	if !b.hasColor(t, "lost") {
		t.Error("the timeline has no mark for the disconnected worker")
	}
}

func (b *browser) testDiagnosis(t *testing.T) {
	job := newSmallSnapshot()
	b.openReport(t, job)
	b.expectText(t, "#activities", "reading 5% 1.0s app 75% 15.0s idle 20% 4.0s")
	b.expectTrue(t, `$("#advice").hidden && $("#keys-panel").hidden`)

	job.Phases[1].Seconds, job.Phases[1].Times = 30, status.Times{App: 30, Idle: 30}
	job.Phases[1].Largest = &status.Partition{Index: 1, Bytes: 1e6, Share: 0.9, Count: 3, MaxTaskBytes: 1e6, Keys: []status.HeavyKey{{Key: markupText, Bytes: 8e5}}}
	b.openReport(t, job)
	b.expectText(t, "#advice", "idle for 50% of reduce", markupText)
	b.expectText(t, "#keys-panel", "partition 1 in reduce", markupText+" ~800 kB 80%")
}

func (b *browser) testManyStages(t *testing.T) {
	job := newSmallSnapshot()
	job.Phases = nil
	for index := range 300 {
		job.Phases = append(job.Phases,
			status.Phase{Name: fmt.Sprint(index, " Rank map"), Kind: status.MapPhase, Tasks: 2, Done: 2},
			status.Phase{Name: fmt.Sprint(index, " Rank reduce"), Kind: status.ReducePhase, Tasks: 2, Done: 2})
	}
	job.Phases[599].Done, job.Attempts[5].Phase = 1, "299 Rank reduce"
	b.openPage(t, newSnapshotSource(job).startServer(t).URL())
	b.expectText(t, "#figures", "Left in 299 Rank reduce")
	b.expectText(t, "[aria-current]", "299 Rank reduce 1 / 2")
	b.expectTrue(t, `$("#phases").children.length == 600 && $("#phases").offsetHeight <= 300 && $("#legend").children.length < 10`)
	b.expectTrue(t, `$("[aria-current]").getBoundingClientRect().top < $("#phases").getBoundingClientRect().bottom`)
	if !b.hasColor(t, "reduce") {
		t.Error("the attempt of a reduce stage does not have the color of its kind")
	}
}
