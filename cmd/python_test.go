package cmd_test

import (
	"strings"
	"testing"
)

var pythonFiles = map[string]string{
	"job.py": `import operator, os
def mapper(line):
    print("mapping", line)
    if os.environ.get("DEBUG") == line:
        breakpoint()
    yield line, 10 // len(line)
combiner = operator.add
`,
	"json.py": "raise SystemExit('a module beside the app shadows the standard library in the driver')",
	"good":    "a\nbb\na\n",
	"bad":     "a\n\n",
}

func TestPythonAppRunsUnderEveryCommand(t *testing.T) {
	env := newTestEnvironment(t, pythonFiles)
	const expected = "a 20\nbb 5\n"
	env.expectOutput("mrrun -out - -reduces 1 job.py good", expected).expectStderrOnce("mapping bb")
	env.expectOutput("mrsequential -out - job.py good", expected)
	env.expectOutput("mrworker job.py & mrcoordinator -out out -reduces 1 good; wait $!; cat out/mr-out-0; ls | grep -c pycache || true", expected+"0\n")
	env.expectOutput("mrrun -check job.py good", "")
	for _, command := range []string{"mrlive serve -addr ./socket job.py", "mrworker -step map job.py </dev/null", "mrrun -build job.so job.py"} {
		env.startCommand("! " + command).expectExitCode(0).expectStderrOnce("Python app")
	}
}

func TestPythonExceptionIsShownOnce(t *testing.T) {
	env := newTestEnvironment(t, pythonFiles)
	p := env.startCommand("mrrun -workers 2 -out out job.py bad").expectExitCode(1)
	p.expectStderrOnce("bad:2: ZeroDivisionError")
	p.expectStderrOnce("Traceback")
	env.startCommand("! mrrun -workers 2 -out out json.py good").expectExitCode(0).expectStderrOnce("Traceback")
}

func TestPythonBreakpointWorksUnderMrsequential(t *testing.T) {
	env := newTestEnvironment(t, pythonFiles)
	p := env.expectOutput(`printf 'p line * 3\ncontinue\n' | DEBUG=bb mrsequential -out - job.py good`, "a 20\nbb 5\n")
	p.expectStderrOnce("'bbbbbb'")
	if p = env.startCommand("DEBUG=bb mrrun -out - job.py good").expectExitCode(1); !strings.Contains(p.stderr.String(), "with mrsequential") {
		t.Errorf("got %s, expected a reference to mrsequential", &p.stderr)
	}
}

func TestMissingPythonIsReported(t *testing.T) {
	env := newTestEnvironment(t, pythonFiles)
	env.startCommand(`! PATH=$(dirname "$(command -v mrrun)") mrrun -out - job.py good`).expectExitCode(0).expectStderrOnce("install the package python3")
}
