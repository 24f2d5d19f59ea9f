package cmd_test

import (
	"strings"
	"testing"
)

// sumApp emits and counts before it validates a line.
const sumApp = `package main

import (
	"bytes"
	"strconv"
)

type Task interface {
	EmitInt(key []byte, n int64)
	Count(name string, n int64)
}

func Map(t Task, line []byte) error {
	t.EmitInt([]byte("lines"), 1)
	t.Count("seen", 1)
	f := bytes.Fields(line)
	n, err := strconv.Atoi(string(f[1]))
	t.EmitInt(f[0], int64(n))
	return err
}

func Combine(a, b int64) int64 { return a + b }
`

func TestSkipBadAndCache(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"sum.go": sumApp, "a.log": "a 1\nb\tmany\r\na 2\n", "b.log": "b 4\nb 5\nshort\n"})
	const job = "mrrun -cache cache -reduces 1 -out out -overwrite sum.go a.log b.log.gz"
	env.expectOutput("gzip b.log", "")
	env.startCommand("mrrun -out out sum.go a.log").expectExitCode(1).expectStderrOnce(`the line is "b\tmany"`)
	env.startCommand(job + " -skip-bad 1").expectExitCode(1).expectStderrOnce("-skip-bad allows")

	const results = "; cat out/mr-out-0; cut -f1,2,4- out/_SKIPPED"
	const expected = "a 3\nb 9\nlines 4\n" + "a.log\t2\tb\tmany\nb.log.gz\t3\tshort\n"
	env.expectOutput("rm -r cache; "+job+" -skip-bad 2"+results, expected).expectStderrOnce("2 bad lines skipped (see _SKIPPED); seen=4")
	env.expectOutput(job+" -skip-bad 2"+results, expected).expectStderrOnce("2 of 2 map tasks from the cache, 2 bad lines skipped (see _SKIPPED); seen=4")
	env.expectOutput("echo a 7 >a.log; "+job+" -skip-bad 2; cat out/mr-out-0", "a 7\nb 9\nlines 3\n").expectStderrOnce("1 of 2 map tasks from the cache")
}

func TestCheck(t *testing.T) {
	log := strings.Repeat(`10.0.0.1 - - [01/Mar/2025:00:00:00 +0000] "GET / HTTP/1.1" 200 512`+"\nodd line\n", 20)
	env := newTestEnvironment(t, map[string]string{"a": "x\t1\nx\t2\nx\t6\ny\t4\n" + log, "b": "x\tone\ny\ttwo\n" + log})
	for _, app := range []string{"wc", "wcclassic", "indexer", "sort", "logstats", "grep -param pattern=x", "join -param left=a -param right=b"} {
		env.expectOutput("mrrun -check "+app+" a b; ls -A", "a\nb\n").expectStderrOnce("no mistakes found")
	}
	p := env.startCommand(`mrrun -check -mapper 'cut -f1' -reducer 'uniq | sed \$d' a`).expectExitCode(1)
	if p.expectStderrOnce("mistakes found"); !strings.Contains(p.stdout.String(), "loses its last key") {
		t.Errorf("stdout is %q, expected the finding about the last key", &p.stdout)
	}
}
