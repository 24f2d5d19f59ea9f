package cmd_test

import (
	"os"
	"syscall"
	"testing"
)

// blockingMapper appends each input's name to the file started, and blocks on input b
// until the directory open exists.
const blockingMapper = `-mapper 'echo $map_input_file >>started; until test $map_input_file = a -o -d open; do sleep 0.02; done; cat'`

func TestSignalLeavesAJobThatResumes(t *testing.T) {
	for signal, code := range map[os.Signal]int{syscall.SIGINT: 1, syscall.SIGTERM: 1, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			env := newTestEnvironment(t, map[string]string{"a": "1\n", "b": "2\n"})
			p := env.startCommand("exec mrrun -workers 1 -split 2 " + blockingMapper + " a b")
			env.waitUntil("grep -qs b started")
			p.cmd.Process.Signal(signal)
			p.expectExitCode(code)
			env.expectOutput("mkdir open; mrrun -resume -split 2 "+blockingMapper+" a b; sort mr-out-*", "1\n2\n").expectStderrOnce("1 task resumed")
		})
	}
}

func TestInterruptWhileReadingStdin(t *testing.T) {
	env := newTestEnvironment(t, nil)
	env.expectOutput("mkfifo pipe", "")
	p := env.startCommand("exec mrrun wc - <>pipe")
	env.waitUntil("test -d .mr-work")
	p.cmd.Process.Signal(os.Interrupt)
	p.expectExitCode(1).expectStderrOnce("interrupted")
}

func TestCrashedWorkerIsReplaced(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "x\n"})
	const mapper = `-mapper 'test -e died || { touch died; kill -9 $PPID; }; cat'`
	env.expectOutput("mrrun -workers 1 "+mapper+" in; cat mr-out-*; rm died", "x\n").expectStderrOnce("replacing worker")

	workers := env.startCommand("exec mrworker -workers 1 " + mapper)
	env.expectOutput("mrcoordinator -out o in; cat o/mr-out-*", "x\n")
	workers.expectExitCode(0).expectStderrOnce("replacing worker")
}

func TestStuckWorkerIsReplaced(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "x\n", "hang.go": `package main
		import "os"
		type Task interface{ Emit(key, value []byte) }
		func Map(t Task, line []byte) error {
			for first := os.Remove("hang") == nil; first; {
				select {}
			}
			t.Emit(line, nil)
			return nil
		}`})
	env.expectOutput("touch hang; mrrun -workers 1 -timeout 3s hang.go in; cat mr-out-*; touch hang", "x\n").expectStderrOnce("replacing worker")

	coordinator := env.startCommand("exec mrcoordinator -out o -timeout 1s in")
	env.expectOutput("mrworker hang.go; cat o/mr-out-*", "x\n").expectStderrOnce("replacing worker")
	coordinator.expectExitCode(0)
}

func TestBlockedInitTimesOut(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "x\n", "job.go": `package main
		import "os"
		type Task interface{ Emit(key, value []byte) }
		func init() {
			for os.Getenv("INIT") == "loop" {
			}
			if os.Getenv("INIT") == "block" {
				select {}
			}
		}
		func Map(t Task, line []byte) error { t.Emit(line, nil); return nil }`})
	for _, command := range []string{"INIT=block mrrun -workers 3", "INIT=loop mrrun -workers 1", "INIT=block mrrun -check"} {
		env.startCommand(command + " -timeout 300ms job.go in").expectExitCode(1).expectStderrOnce("loading job.go: its init functions did not return within 300ms")
	}
	env.expectOutput("test ! -e _SUCCESS; mrrun -timeout 0 job.go in; cat mr-out-*", "x\n")
}

func TestSecondCoordinator(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText})
	first := env.startCommand("exec mrcoordinator in 2>log")
	env.waitUntil("grep -qs waiting log")
	env.startCommand("mrcoordinator -out other in").expectExitCode(1).expectStderrOnce("-addr")
	env.startCommand("mrrun -workers 3 wc in").expectExitCode(1).expectStderrOnce("mrrun: ")
	env.expectOutput("mrworker -workers 3 wc; sort mr-out-*", sampleWordCounts)
	first.expectExitCode(0)
}

func TestWorkerJoinsMrrunOverTCP(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"a": "1\n", "b": "2\n"})
	env.expectOutput("umask 077; head -c 32 /dev/urandom | od -An -tx1 | tr -d ' \n' >key", "")
	p := env.startCommand("exec mrrun -workers 1 -split 2 -addr 127.0.0.1:0 -key key " + blockingMapper + " b a 2>log")
	env.waitUntil("grep -qs b started")
	externalWorker := env.startCommand("MR_ADDR=$(sed -n 's/.*can join at //p' log) MR_KEY_FILE=key exec mrworker " + blockingMapper)
	env.waitUntil("grep -q a started") // which the busy first worker cannot have started
	env.expectOutput("mkdir open", "")
	p.expectExitCode(0)
	externalWorker.expectExitCode(0)
	env.expectOutput("sort mr-out-*", "1\n2\n")
}
