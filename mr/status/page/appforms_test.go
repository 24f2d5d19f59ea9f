package page

import (
	"errors"
	"os/exec"
	"testing"

	"mapreduce/mr/miniotest"
)

// blockingPythonApp is [blockingMapper] for the middle line of each file.
const blockingPythonApp = `
import os, time
def mapper(line, filename, counters):
    counters["lines"] += 1
    while counters["lines"] % 1000 == 501 and os.path.exists("blocked/" + os.path.basename(filename)):
        time.sleep(0.05)
    yield int(line), 1
combiner = max
`

// The engine reads several files ahead of the interpreter, but the page shows the position of the app.
func (c *commandTest) testPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	c.writeFile(t, "job.py", blockingPythonApp)
	for _, name := range []string{"log05.txt", "log15.txt", "log25.txt", "log35.txt"} {
		c.writeFile(t, "blocked/"+name, "")
	}
	_, _, wait := c.startCommand(t, c.newCommand(t, "job.py", "logs"))
	c.waitUntil(t, `document.title.startsWith("map 55%")`)
	c.waitForText(t, "#progress", "Files read 20")

	c.unblockFiles(t, "log05.txt", "log25.txt", "log35.txt")
	c.waitUntil(t, `/map 1\s+straggler[^]*reading logs\/log15/.test($("#notable").innerText)`)
	c.waitForText(t, "#advice", `one file, "logs/log15.txt"`)
	c.unblockFiles(t, "log15.txt")
	wait()
	c.waitForText(t, "#state", "succeeded")
	c.expectText(t, "#notable", "slowest file: logs/log15.txt")
	c.expectText(t, "#counters", "lines 40,000")
}

func (c *commandTest) testObjectStorage(t *testing.T) {
	server, err := miniotest.StartServer()
	if errors.Is(err, miniotest.ErrNotInstalled) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	const prefix = "s3://" + miniotest.Bucket
	newCommand := func(arguments ...string) *exec.Cmd {
		cmd := c.newCommand(t, arguments...)
		cmd.Env = append(cmd.Env, miniotest.ListVariables(server.URL)...)
		return cmd
	}
	if output, err := newCommand("-out", prefix+"/in", "-reduces", "0", "-mapper", "cat", "logs/log00.txt").CombinedOutput(); err != nil {
		t.Fatalf("writing the input: %v\n%s", err, output)
	}
	c.writeFile(t, "blocked/mr-out-0", "")
	_, _, wait := c.startCommand(t, newCommand("-out", prefix+"/out", "-reduces", "1", "-mapper", blockingMapper, prefix+"/in"))
	c.waitForText(t, "#figures", "Input read 100 kB")
	c.unblockFiles(t, "mr-out-0")
	wait()
	c.waitForText(t, "#state", "succeeded")
	c.expectText(t, "#where", "results in "+prefix+"/out")
	c.expectTrue(t, `!$("#diagnosis").hidden`)
}
