// These tests run the commands as a user does, from an installation whose
// checkout has been deleted.
package cmd_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// commandTimeout limits each command. Only a failing test reaches it.
const commandTimeout = 2 * time.Minute

// sharedDirectory is the directory shared by all tests: prefix/ from make install, and dist/.
var sharedDirectory string

func TestMain(m *testing.M) {
	var err error
	if sharedDirectory, err = os.MkdirTemp("", "mr-cmd-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedDirectory)
	m.Run()
}

// installOnce runs in the first test that needs it, so that go test sees the files
// that it reads, and does not cache a result beyond their next change.
var installOnce = sync.OnceValue(func() error {
	checkout := filepath.Join(sharedDirectory, "checkout")
	defer os.RemoveAll(checkout)
	for _, dir := range []string{"cmd", "mr", "mrapps", "docs", "scripts"} {
		if err := os.CopyFS(filepath.Join(checkout, dir), os.DirFS("../"+dir)); err != nil {
			return err
		}
	}
	for _, name := range []string{"go.mod", "Makefile", "README.md", "CHANGELOG.md"} {
		data, err := os.ReadFile("../" + name)
		if err == nil {
			err = os.WriteFile(filepath.Join(checkout, name), data, 0o666)
		}
		if err != nil {
			return err
		}
	}
	race := "0"
	if isRaceEnabled() {
		race = "1"
	}
	cmd := exec.Command("sh", "-ec", `make -j2 install dist PREFIX="$PWD/../prefix"
		mkdir ../dist; tar -C ../dist --strip-components=1 -xzf dist/*.tar.gz`)
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "RACE="+race, "MAKEFLAGS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("installing: %w\n%s", err, out)
	}
	return nil
})

// A testEnvironment is a test's working directory, with the installed commands on PATH.
type testEnvironment struct {
	*testing.T
	directory, prefix string
}

func newTestEnvironment(t *testing.T, files map[string]string) *testEnvironment {
	t.Parallel()
	if err := installOnce(); err != nil {
		t.Fatal(err)
	}
	env := &testEnvironment{t, t.TempDir(), "prefix"}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(env.directory, name), []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return env
}

// A process is a shell command line that has been started.
type process struct {
	env            *testEnvironment
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (env *testEnvironment) startCommand(line string) *process {
	ctx, cancel := context.WithTimeout(env.Context(), commandTimeout)
	env.Cleanup(cancel)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		env.Fatal(err)
	}
	p := &process{env: env, cmd: exec.CommandContext(ctx, "sh", "-ec", line)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = env.directory, &p.stdout, &p.stderr, commandTimeout
	p.cmd.Env = append(p.cmd.Environ(), "PATH="+filepath.Join(sharedDirectory, env.prefix, "bin")+":"+os.Getenv("PATH"),
		"MR_ADDR=", "MR_KEY_FILE=", "LC_ALL=C", "GORACE=atexit_sleep_ms=0",
		"XDG_CACHE_HOME="+filepath.Join(sharedDirectory, "cache"), "GOCACHE="+strings.TrimSpace(string(goCache)))
	if err := p.cmd.Start(); err != nil {
		env.Fatal(err)
	}
	return p
}

// expectExitCode waits for the process and checks its exit code, which is -1 after a signal. It
// returns once every process has closed the command's standard output, which workers
// inherit.
func (p *process) expectExitCode(expected int) *process {
	p.env.Helper()
	err := p.cmd.Wait()
	if errors.Is(err, exec.ErrWaitDelay) || p.cmd.ProcessState.ExitCode() != expected || strings.Contains(p.stderr.String(), "DATA RACE") {
		p.env.Fatalf("%s: got %v, expected exit code %d\n%s%s", p.cmd.Args[2], err, expected, &p.stdout, &p.stderr)
	}
	return p
}

// expectStderrOnce checks that the command has printed text on standard error exactly once.
func (p *process) expectStderrOnce(text string) {
	p.env.Helper()
	if strings.Count(p.stderr.String(), text) != 1 {
		p.env.Errorf("%s: expected %q once, got\n%s", p.cmd.Args[2], text, &p.stderr)
	}
}

// expectOutput runs a command line that must succeed, and checks its standard output.
func (env *testEnvironment) expectOutput(line, expected string) *process {
	env.Helper()
	p := env.startCommand(line).expectExitCode(0)
	if actual := p.stdout.String(); actual != expected {
		env.Errorf("%s: got %q, expected %q\n%s", line, actual, expected, &p.stderr)
	}
	return p
}

// waitUntil polls the shell command condition until it succeeds.
func (env *testEnvironment) waitUntil(condition string) {
	env.Helper()
	env.startCommand("until " + condition + "; do sleep 0.02; done").expectExitCode(0)
}

func isRaceEnabled() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
