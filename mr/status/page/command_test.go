package page

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// blockingMapper copies its input, once the file of that name in blocked/ is gone.
const blockingMapper = `while test -e blocked/${mapreduce_map_input_file##*/}; do sleep 0.1; done; cat`

// A commandTest runs mrrun, with default flags, on 40 files of 100 kB.
type commandTest struct {
	*browser
	executable, directory string
}

func (b *browser) testCommand(t *testing.T) {
	c := &commandTest{b, filepath.Join(t.TempDir(), "mrrun"), t.TempDir()}
	if output, err := exec.Command("go", "build", "-o", c.executable, "mapreduce/cmd/mrrun").CombinedOutput(); err != nil {
		t.Fatalf("building mrrun: %v\n%s", err, output)
	}
	for index := range 40 {
		c.writeFile(t, fmt.Sprintf("logs/log%02d.txt", index), strings.Repeat(fmt.Sprintf("%099d\n", index), 1000))
	}
	t.Run("progress", c.testProgress)
	t.Run("failed start", c.testFailedStart)
	t.Run("signals", c.testSignals)
	t.Run("failure", c.testFailure)
	t.Run("Python", c.testPython)
	t.Run("object storage", c.testObjectStorage)
}

func (c *commandTest) writeFile(t *testing.T, name, content string) {
	path := filepath.Join(c.directory, name)
	os.MkdirAll(filepath.Dir(path), 0o777)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func (c *commandTest) unblockFiles(t *testing.T, names ...string) {
	for _, name := range names {
		if err := os.Remove(filepath.Join(c.directory, "blocked", name)); err != nil {
			t.Fatal(err)
		}
	}
}

func (c *commandTest) newCommand(t *testing.T, arguments ...string) *exec.Cmd {
	flags := []string{"-workers", "4", "-http", "127.0.0.1:0", "-report", "report.html", "-out", t.TempDir()}
	cmd := exec.CommandContext(t.Context(), c.executable, append(flags, arguments...)...)
	cmd.Dir, cmd.Env = c.directory, append(os.Environ(), "MR_ADDR=", "MR_KEY_FILE=")
	return cmd
}

func (c *commandTest) startJob(t *testing.T, mapper string) (process *os.Process, url string, wait func() string) {
	return c.startCommand(t, c.newCommand(t, "-mapper", mapper, "-reducer", "cat", "logs"))
}

// startCommand opens the page of a new job. wait returns the rest of its standard error.
func (c *commandTest) startCommand(t *testing.T, cmd *exec.Cmd) (process *os.Process, url string, wait func() string) {
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stderr := bufio.NewReader(pipe)
	line, _ := stderr.ReadString('\n')
	_, url, hasURL := strings.Cut(strings.TrimSpace(line), "status page: ")
	if !hasURL {
		t.Fatalf("mrrun printed %q, expected the URL of its page", line)
	}
	c.openPage(t, url)
	return cmd.Process, url, func() string {
		rest, _ := io.ReadAll(stderr)
		cmd.Wait()
		return string(rest)
	}
}

func (c *commandTest) openSavedReport(t *testing.T) {
	c.callMethod(t, "Page.navigate", `{"url":"about:blank"}`)
	c.waitUntil(t, `location.href == "about:blank"`)
	c.openPage(t, "file://"+filepath.Join(c.directory, "report.html"))
}

func getMetric(t *testing.T, url, name string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(getBody(t, url+"metrics"), "\nmapreduce_"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatalf("metric %s: %v", name, err)
	}
	return value
}

func (c *commandTest) testProgress(t *testing.T) {
	for _, name := range []string{"log05.txt", "log15.txt", "log25.txt", "log35.txt"} {
		c.writeFile(t, "blocked/"+name, "")
	}
	_, url, wait := c.startJob(t, blockingMapper+`; case $mapreduce_map_input_file in *00.txt) echo reporter:counter:a,b,9007199254740993 >&2; esac`)
	c.waitForText(t, "#figures", "Input read 2.4 MB")
	c.expectText(t, "#progress", "Left in map ~", "B/s", "Files read 20", "map 0 / 4")
	c.expectTrue(t, `document.title.startsWith("map 50%")`)
	for name, expected := range map[string]float64{`read_bytes{phase="map"}`: 24e5, `read_files{phase="map"}`: 20, `progress_ratio{phase="map"}`: 0.5} {
		if actual := getMetric(t, url, name); actual != expected {
			t.Errorf("%s is %v, expected %v", name, actual, expected)
		}
	}

	c.unblockFiles(t, "log05.txt", "log25.txt", "log35.txt")
	c.waitUntil(t, `/map 1\s+straggler[^]*reading logs\/log15/.test($("#notable").innerText)`)
	selector := fmt.Sprintf("#notable tr[data-key=%q]", c.evaluateScript(t, `[...$("#notable").children].find(e => /map 1\s+straggler/.test(e.innerText)).dataset.key`))
	waitForUpdate := func() {
		c.waitUntil(t, fmt.Sprintf(`$(%q).innerText != %q`, selector+" td:nth-child(5)", c.evaluateScript(t, fmt.Sprintf(`$(%q).innerText`, selector+" td:nth-child(5)"))))
	}
	c.evaluateScript(t, fmt.Sprintf(`($(%q).focus(), getSelection().selectAllChildren($(%q)))`, selector+" button", selector+" .wide div"))
	waitForUpdate()
	c.expectTrue(t, fmt.Sprintf(`document.activeElement == $(%q) && getSelection().toString().includes("reading logs/log15.txt")`, selector+" button"))

	// A click that spans an update of the server still reaches the button.
	point := c.getPoint(t, selector+" button", 0.5, 0.5)
	c.sendMouseEventAt(t, "mousePressed", point)
	c.evaluateScript(t, fmt.Sprintf("new Promise(resolve => setTimeout(resolve, %d))", 2*updateInterval.Milliseconds()))
	c.sendMouseEventAt(t, "mouseReleased", point)
	c.expectText(t, "#tip", "map 1 straggler", "reading logs/log15.txt")

	c.waitUntil(t, `!/^[0-5]s$/.test($("#figures dd").innerText)`) // a shorter job prints no times
	c.unblockFiles(t, "log15.txt")
	if stderr := wait(); !strings.Contains(stderr, "worker time: ") {
		t.Errorf("mrrun printed %q, expected where the time went", stderr)
	}
	c.waitForText(t, "#state", "succeeded")
	c.openSavedReport(t)
	c.expectText(t, "#notable", "slowest file: logs/log15.txt")
	c.expectText(t, "#counters", "a.b 9,007,199,254,740,993")
	c.expectText(t, "#activities", "app")
	c.expectText(t, "#where", "results in")
}

// testFailedStart needs the report of testProgress.
func (c *commandTest) testFailedStart(t *testing.T) {
	if err := c.newCommand(t, "-mapper", "cat", "missing").Run(); err == nil {
		t.Fatal("the job succeeded on a missing input")
	}
	c.openSavedReport(t)
	c.expectText(t, "#state", "failed")
	c.expectText(t, "#failure", "missing")
}

func (c *commandTest) testSignals(t *testing.T) {
	c.writeFile(t, "blocked/log05.txt", "")
	defer c.unblockFiles(t, "log05.txt")
	process, _, wait := c.startJob(t, blockingMapper)
	c.waitForText(t, "#state", "running")
	process.Signal(syscall.SIGINT)
	wait()
	c.waitForText(t, "#state", "interrupted")
	c.expectText(t, "#failure", "The job was interrupted", "run the job again to resume it")

	process, _, wait = c.startJob(t, blockingMapper)
	c.waitForText(t, "#state", "running")
	process.Kill()
	wait()
	c.waitForText(t, "#state", "disconnected")
	c.expectText(t, "#offline", "resume")
	c.openSavedReport(t)
	c.expectText(t, "#state", "unfinished")
}

func (c *commandTest) testFailure(t *testing.T) {
	c.writeFile(t, "blocked/log05.txt", "")
	_, _, wait := c.startJob(t, blockingMapper+`; case $mapreduce_map_input_file in *05.txt) printf '\033[31mKeyError\033[0m: price\n' >&2; exit 1; esac`)
	c.unblockFiles(t, "log05.txt")
	if stderr := wait(); !strings.Contains(stderr, "KeyError: price") {
		t.Errorf("mrrun printed %q, expected the error without color codes", stderr)
	}
	c.waitForText(t, "#state", "failed")
	c.expectText(t, "#where", "no results were published")
	c.expectText(t, "#figures", "Retries 3")
	c.expectText(t, "#failure", "KeyError: price")
	c.expectText(t, "#notable", "was reading logs/log05.txt", "KeyError: price")
}
