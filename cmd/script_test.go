package cmd_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func requirePrograms(t *testing.T, names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(err)
		}
	}
}

func TestScriptPipelineStatus(t *testing.T) {
	requirePrograms(t, "python3")
	env := newTestEnvironment(t, map[string]string{
		"in":       "a\nb\n",
		"crash.py": "print('partial')\nraise ValueError\n",
		"loop.py":  "while True: print('a')\n",
	})
	for i, flags := range []string{"-mapper", "-mapper cat -combiner", "-mapper cat -reducer"} {
		env.startCommand(fmt.Sprintf("mrrun -out o%d -reduces 1 %s 'python3 crash.py | sort' in", i, flags)).expectExitCode(1)
		env.expectOutput(fmt.Sprintf("test ! -e o%d/_SUCCESS", i), "")
	}
	for mapper, expected := range map[string]string{
		"grep nomatch | cut -f1":    "",
		"cat | head -1":             "a\n",
		"yes | head -1":             "y\n",
		"python3 loop.py | head -1": "a\n",
		"false | cat || true":       "",
		"sleep 1000 & cat":          "a\nb\n",
	} {
		env.expectOutput("mrrun -overwrite -out o -reduces 0 -mapper '"+mapper+"' in; cat o/mr-out-*", expected)
	}
	env.startCommand("mrrun -out grep -mapper 'grep nomatch' in").expectExitCode(1).expectStderrOnce("grep exits 1 when no line matches")
}

func TestScriptMapperRunsForEachFile(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"a": "1\n", "b": "", "c": "1\n2\n"})
	for _, program := range []string{"mrrun -workers 1", "mrsequential"} {
		prefix := "rm -rf o; " + program + " -out o -mapper "
		env.expectOutput(prefix+`'echo $map_input_file $(wc -l) $mapreduce_task_partition' a b c; sort o/mr-out-*`, "a 1 0\nb 0 1\nc 2 2\n")
		env.expectOutput(prefix+`'echo $(wc -l)' b; cat o/mr-out-*`, "0\n")
		env.expectOutput(prefix+`'echo $mapreduce_task_attempt_id' a b c; sort -u o/mr-out-* | grep -c .`, "3\n")
		env.startCommand(prefix + `'echo reporter:counter:g,n,9223372036854775807 >&2' a c`).expectExitCode(1).expectStderrOnce("overflows int64")
	}
}

func TestScriptProgressPreventsTimeout(t *testing.T) {
	for name, mapper := range map[string]string{
		"stdin":  "while read l; do sleep .05; done; echo x",
		"stderr": "for i in $(seq 80); do echo log >&2; sleep .05; done; echo x",
	} {
		t.Run(name, func(t *testing.T) {
			newTestEnvironment(t, nil).expectOutput("seq 80 >n; mrrun -timeout 2s -mapper '"+mapper+"' n; cat mr-out-*", "x\n")
		})
	}
}

func TestScriptWithoutProgressTimesOut(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "a\n"})
	if stderr := env.startCommand("mrrun -timeout 300ms -mapper 'sleep 1000' in").expectExitCode(1).stderr.String(); !strings.Contains(stderr, "-timeout") {
		t.Errorf("stderr is %q, expected it to name -timeout", stderr)
	}
}

func TestScriptDescendantsEndWithJob(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("descendants in other process groups are found through /proc")
	}
	requirePrograms(t, "setsid", "timeout")
	// Each descendant records its PID once it has left the process group.
	const mapper = `echo $PPID >worker.log; : >new.log
		setsid sh -c 'echo $$ | tee -a pids.log >>new.log; exec sleep 1000' >/dev/null &
		timeout 1000 sh -c 'echo $$ | tee -a pids.log >>new.log; exec sleep 1000' >/dev/null &
		until [ $(wc -l <new.log) = 2 ]; do sleep .02; done
		[ -e ready ] && exit ${1:-0}
		touch ready
		[ $1 ] && exit $1
		wait`
	for name, test := range map[string]struct {
		mapperStatus string
		endJob       string // a shell command; $0 is the PID and process group of mrrun
		exitCode     int
	}{
		"success":       {"0", "", 0},
		"failure":       {"3", "", 1},
		"cancellation":  {"", "kill -s TERM $0", 1},
		"killed worker": {"", "kill -s KILL $(cat worker.log)", 0},
		"killed mrrun":  {"", "kill -s KILL $0", -1},
		"killed group":  {"", "kill -s KILL -- -$0", -1},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnvironment(t, map[string]string{"in": "a\n", "map.sh": mapper})
			unrelated := env.startCommand("exec setsid sleep 1000")
			job := env.startCommand("exec setsid mrrun -workers 1 -mapper 'exec sh map.sh " + test.mapperStatus + "' in")
			env.waitUntil("test -e ready")
			pid := fmt.Sprint(job.cmd.Process.Pid)
			if test.endJob != "" {
				// The address of each of mrrun's sockets is abstract.
				env.expectOutput(`for inode in $(readlink /proc/`+pid+`/fd/* | sed -n 's/^socket:.\([0-9]*\).$/\1/p'); do
					grep " $inode " /proc/net/unix || :; done | grep -o '.mrrun-' | sort -u`, "@mrrun-\n")
				env.expectOutput(strings.ReplaceAll(test.endJob, "$0", pid), "")
			}
			job.expectExitCode(test.exitCode)
			env.waitUntil(`! sed 's|.*|/proc/&/cmdline|' pids.log | xargs grep -ls sleep | grep -q .`)

			unrelated.cmd.Process.Signal(syscall.SIGTERM)
			if signal := unrelated.expectExitCode(-1).cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGTERM {
				t.Errorf("an unrelated process ended with signal %q, expected the test's SIGTERM", signal)
			}
		})
	}
}
