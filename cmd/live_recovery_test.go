package cmd_test

import (
	"syscall"
	"testing"
)

func TestLiveSalvagesCorruptJournal(t *testing.T) {
	env := newTestEnvironment(t, nil)
	server := env.serveLive("-state state wc")
	env.expectOutput("for word in before corrupted after; do echo $word | mrlive send; done", "")
	server.cmd.Process.Kill()
	server.expectExitCode(-1)
	env.expectOutput("printf C | dd of=state/live-journal bs=1 conv=notrunc seek=$(grep -abo corrupted state/live-journal | cut -d: -f1); cp state/live-journal copy", "")

	rejected := env.startCommand("mrlive serve -state state wc").expectExitCode(1)
	rejected.expectStderrOnce(`state/live-journal" is corrupt at offset`)
	rejected.expectStderrOnce("-salvage")
	server = env.serveLive("-state state -salvage wc")
	env.expectOutput("cmp copy state/live-journal-corrupt-*; mrlive show; mrlive stop", "after 1\nbefore 1\n")
	server.expectExitCode(0)
}

// loopingApp counts lines. The function that $LOOP names creates the file "looping" and never returns.
const loopingApp = `package main

import (
	"iter"
	"os"
	"time"
)

type Task interface{ EmitInt(key []byte, n int64) }

func loopIn(function string) {
	for os.Getenv("LOOP") == function {
		os.WriteFile("looping", nil, 0o666)
		time.Sleep(time.Second)
	}
}

func Setup(Task) error { loopIn("Setup"); return nil }

func Map(t Task, line []byte) error {
	if string(line) == "loop" {
		loopIn("Map")
	}
	t.EmitInt([]byte("lines"), 1)
	return nil
}

func Combine(a, b int64) int64 { loopIn("Combine"); return a + b }

func Reduce(t Task, key []byte, values iter.Seq[[]byte]) error {
	loopIn("Reduce")
	for value := range values {
		t.EmitInt(key, int64(value[0]-'0'))
	}
	return nil
}
`

func TestLiveStopsDespiteLoopingApp(t *testing.T) {
	for _, c := range []struct {
		function, client string
		useSignal        bool
	}{
		{"Map", "exec mrlive send loop", false},
		{"Map", "exec mrlive send loop", true},
		{"Combine", "exec mrlive send loop", false},
		{"Reduce", "exec mrlive show -top 1", true},
	} {
		t.Run(c.function, func(t *testing.T) {
			env := newTestEnvironment(t, map[string]string{"app.go": loopingApp, "loop": "loop\n"})
			server := env.startCommand("export LOOP=" + c.function + "; exec mrlive serve -state state app.go 2>log")
			env.waitUntil("grep -qs listening log")
			env.expectOutput("echo acknowledged | mrlive send", "")
			client := env.startCommand(c.client)
			env.waitUntil("test -e looping")
			if c.useSignal {
				server.cmd.Process.Signal(syscall.SIGTERM)
			} else {
				env.expectOutput("mrlive stop", "")
			}
			server.expectExitCode(0)
			client.expectExitCode(1)
			env.expectOutput("grep -c abandoned log", "1\n")
			server = env.serveLive("-state state app.go")
			env.expectOutput("mrlive show; mrlive stop", "lines 1\n")
			server.expectExitCode(0)
		})
	}
}

func TestLiveExitsOnSignalDuringSetup(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"app.go": loopingApp})
	server := env.startCommand("export LOOP=Setup; exec mrlive serve app.go")
	env.waitUntil("test -e looping")
	server.cmd.Process.Signal(syscall.SIGTERM)
	server.expectExitCode(1).expectStderrOnce("setting up the app")
}
