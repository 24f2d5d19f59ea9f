package page

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/status"
)

func TestInChromium(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	t.Run("live", b.testLive)
	t.Run("coordinator offline", b.testOffline)
	t.Run("timeline", b.testTimeline)
	t.Run("text stays text", b.testText)
	t.Run("huge", b.testHuge)
	t.Run("keyboard", b.testKeyboard)
	t.Run("phone", b.testPhone)
	t.Run("stragglers", b.testStragglers)
	t.Run("tooltip", b.testTooltip)
	t.Run("idle worker disconnects", b.testIdleWorker)
	t.Run("diagnosis", b.testDiagnosis)
	t.Run("many stages", b.testManyStages)
	t.Run("mrrun", b.testCommand)
	if b.pageErrors != nil {
		t.Error(b.pageErrors)
	}
}

// openReport saves a report and opens it, and checks that it loads nothing.
func (b *browser) openReport(t *testing.T, s status.Snapshot) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := WriteReport(path, s); err != nil {
		t.Fatal(err)
	}
	b.openPage(t, "file://"+path)
	b.expectRequests(t, "file://"+path)
}

func (b *browser) expectRequests(t *testing.T, urls ...string) {
	t.Helper()
	actual := slices.DeleteFunc(b.requests, func(url string) bool { return strings.HasPrefix(url, "data:") })
	if !slices.Equal(actual, urls) {
		t.Errorf("the page requested %q, expected %q", actual, urls)
	}
}

func (b *browser) testLive(t *testing.T) {
	src := newSnapshotSource(status.Snapshot{State: status.Waiting})
	s := src.startServer(t)
	b.openPage(t, s.URL())
	b.expectText(t, "header", "Waiting for a worker")

	src.current.Store(new(newSmallSnapshot()))
	b.waitUntil(t, `$("#state").innerText == "running"`)
	b.expectText(t, "#progress", "Elapsed 10s Left in map ~2s Input read 4.0 MB Workers 2 Retries 2 Backups 1", "map 4 / 8")
	b.expectText(t, "#notable", "map 2 failed c:3 0ms 1.0s c.txt invalid record map 1 lost b:2", "map 0 backup", "map 0 straggler")
	b.expectText(t, "#skew", "number 1, has 2.5 kB: 2.5× the mean")
	b.expectText(t, "#counters", "lines 1,234,567")

	final := newSmallSnapshot()
	final.State, final.Error = status.Failed, "map 4 failed"
	final.Attempts[7].Outcome = status.Errored
	src.current.Store(&final)
	s.Close()
	b.waitUntil(t, `$("#state").innerText == "failed"`)
	b.expectText(t, "#failure", "map 4 failed")
	b.expectText(t, "#notable", "map 4 failed a:1", "map 2 failed c:3")
	b.expectRequests(t, s.URL(), s.URL()+"events")
}

func (b *browser) testOffline(t *testing.T) {
	s := newSnapshotSource(newSmallSnapshot()).startServer(t)
	b.openPage(t, s.URL())
	s.httpServer.Close()
	b.waitUntil(t, `$("#offline").checkVisibility()`)
	b.expectText(t, "#state", "disconnected")
	b.expectText(t, "#phases", "map 4 / 8")
	b.evaluateScript(t, "window.stop()") // stops reconnecting to the released port
}

func (b *browser) testTimeline(t *testing.T) {
	b.openReport(t, newSmallSnapshot())
	for _, scheme := range []string{"dark", "light"} {
		b.callMethod(t, "Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"`+scheme+`"}]}`)
		b.waitUntil(t, `matchMedia("(prefers-color-scheme: `+scheme+`)").matches`)
		b.evaluateScript(t, "new Promise(requestAnimationFrame)")
		for _, colorName := range []string{"map", "straggler", "backup", "retry", "failed"} {
			if !b.hasColor(t, colorName) {
				t.Errorf("nothing has the %s color of %s", scheme, colorName)
			}
		}
	}
	b.sendMouseEvent(t, "mouseMoved", 0.4, 0.15)
	b.expectText(t, "#tip", "map 0 straggler", "7.0s on a:1", "slow.txt")

	b.sendMouseEvent(t, "mousePressed", 0.1, 0.5)
	b.sendMouseEvent(t, "mouseReleased", 0.4, 0.5)
	if b.hasColor(t, "backup") || !b.hasColor(t, "straggler") {
		t.Error("a drag did not zoom in on the time before the backup")
	}
	b.evaluateScript(t, `$("#reset").click()`)
	if !b.hasColor(t, "backup") {
		t.Error("the zoom was not undone")
	}
}

func (b *browser) testText(t *testing.T) {
	job := newSmallSnapshot()
	job.App, job.Out, job.Error, job.Workers[0].Name = markupText, markupText, markupText, markupText
	job.Attempts[0].Input, job.Attempts[0].Note = "in"+markupText, "note"+markupText
	job.Counters = map[string]int64{markupText: 1, "__proto__": 2}
	check := func() {
		for _, selector := range []string{"#app", "#where", "#error", "#counters"} {
			b.expectText(t, selector, markupText)
		}
		b.expectText(t, "#counters", "__proto__ 2")
		b.sendMouseEvent(t, "mouseMoved", 0.4, 0.15)
		b.expectText(t, "#tip", "in"+markupText, "note"+markupText, "on "+markupText)
		b.expectText(t, "#notable", "in"+markupText, "note"+markupText)
		if actual := b.evaluateScript(t, `[document.images.length, window.broken]`); actual != "0," {
			t.Errorf("text became markup: %s", actual)
		}
	}
	b.openPage(t, newSnapshotSource(job).startServer(t).URL())
	check()
	b.openReport(t, job)
	check()
}

func (b *browser) testHuge(t *testing.T) {
	b.openReport(t, newHugeSnapshot())
	b.expectText(t, "#phases", "100,000 / 100,000")
	b.expectText(t, "#notable", "map 54321 lost")
	if !b.hasColor(t, "lost") {
		t.Error("the one lost attempt cannot be seen")
	}
	if b.evaluateScript(t, `document.querySelectorAll("*").length < 500`) != "true" {
		t.Error("the document grows with the job")
	}
	b.evaluateScript(t, `$("#notable button").click()`)
	b.sendMouseEvent(t, "mouseMoved", 0.5, 0.48)
	b.expectText(t, "#tip", "map 54321 lost", "logs/054321.gz")
}
