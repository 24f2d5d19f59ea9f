package python_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mapreduce/mr"
	"mapreduce/mr/check"
	"mapreduce/mr/internal/python"
)

// logCall is a function that appends a line to the file "calls" beside the app.
const logCall = `
import os
def log_call(text):
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as file:
        print(text, file=file)
`

func TestExceptionFailsTheJobAtOnce(t *testing.T) {
	f := newFixture(t, logCall+`
def mapper(line):
    if line == "bad":
        log_call(line)
    yield "sum", int(line)
`, "in/a", formatSeeds(10), "in/b", formatSeeds(60_000)+"bad\n1\n")
	_, _, err := f.runEngine(mr.Job{})
	f.expectText(err, "in/b:60001: ValueError", `the line is "bad"`, "Traceback", "File ", `job.py", line 10, in mapper`)
	if calls := f.readFile("calls"); calls != "bad\n" {
		t.Errorf("the mapper's calls are %q, expected one", calls)
	}
}

func TestMistakesNameTheirRecordOrKey(t *testing.T) {
	for name, c := range map[string]struct {
		source   string
		expected []string
	}{
		"list key":      {"def mapper(line): yield [line], 1", []string{"in/a:1: ", "key holds a list"}},
		"set":           {"def mapper(line): yield 1, line == 'y' and {1}", []string{"in/a:2: ", "holds a set"}},
		"object":        {"import decimal\ndef mapper(line): yield 1, decimal.Decimal(1)", []string{"in/a:1: TypeError: the app yielded a Decimal"}},
		"triple":        {"def mapper(line): yield 1, 2, 3", []string{"in/a:1: ", "length 3"}},
		"no key":        {"combiner = max\ndef mapper(line): yield line", []string{"in/a:1: ", "expected a (key, value) tuple"}},
		"returned pair": {"def mapper(line): return line, 1", []string{"in/a:1: TypeError: mapper returned the tuple ('x', 1)"}},
		"returned sum":  {"def mapper(line): yield 1, 1\ndef reducer(key, values): return sum(values)", []string{"reducer returned the int 2"}},
		"Counter":       {"from collections import Counter\ndef mapper(line): yield 1, Counter(line)\ndef combiner(a, b): return a", []string{"in/a:1: TypeError: the mapper yielded a Counter"}},
		"StopIteration": {"def mapper(line): return [next(iter(''))]", []string{"in/a:1: RuntimeError"}},
		"exit":          {"import sys\ndef mapper(line): yield sys.exit(0)", []string{"in/a:1: SystemExit"}},
		"reducer":       {"def mapper(line): yield (line, 1), 1\ndef reducer(key, values): yield key, 1 // (key[0] < 'y')", []string{`reducing key ("y", 1): ZeroDivisionError`}},
		"combiner":      {"def mapper(line): yield 7, line\ndef combiner(a, b): return a - b", []string{"combining key 7: TypeError"}},
		"setup":         {"def setup(params): params['n']\ndef mapper(line): yield line", []string{"setting up the app: KeyError"}},
		"counter":       {"def mapper(line, counters): counters['n'] += 0.5", []string{"counters['n'] is 1.0"}},
	} {
		t.Run(name, func(t *testing.T) { newFixture(t, c.source, "in/a", "x\ny\n").expectFailure(mr.Job{}, c.expected...) })
	}
}

func TestInvalidDeclarationsAreRejected(t *testing.T) {
	const mapper = "def mapper(line): yield line, 1\n"
	f := newFixture(t, "")
	for source, expected := range map[string]string{
		"":                                      "no function mapper",
		"def mapper(:":                          "line 1",
		"import absent_module":                  "ModuleNotFoundError: No module named 'absent_module'\nTraceback",
		"def maper(line): pass":                 "did you mean mapper?",
		mapper + "def reduce(key, values): ...": "did you mean reducer?",
		mapper + "Sort_Value = True":            "did you mean SORT_VALUES?",
		mapper + "FORMAT = 'json'":              "FORMAT is 'json'",
		mapper + "combiner = sum":               "must take two values",
		mapper + "def reducer(key): ...":        "expected reducer(key, values)",
		"def mapper(line, counter): ...":        "has the parameter counter",
		"class A:\n FROMAT = 'csv'\n " + mapper + "STAGES = [A]": "stage A: it defines FROMAT",
		"class A:\n INPUT = 'B'\n " + mapper + "STAGES = [A]":    `"B", which no stage writes`,
	} {
		f.writeFile("job.py", source)
		_, err := f.loadApp()
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected an error with %q", source, err, expected)
		}
	}
}

func TestBadRecordsAreSkipped(t *testing.T) {
	for format, c := range map[string]struct{ header, pattern, malformed string }{
		"lines": {"0\n", "%v\n", "\n"},
		"csv":   {"n\n", "%v\n", "1,2\n"},
		"jsonl": {"{\"n\":0}\n", "{\"n\":\"%v\"}\n", "{\"n\":\n"},
	} {
		t.Run(format, func(t *testing.T) {
			good, bad := fmt.Sprintf(c.pattern, 1), fmt.Sprintf(c.pattern, "x")
			f := newFixture(t, "import operator\nFORMAT = '"+format+`'
combiner = operator.add
def mapper(record, counters):
    counters["ones"] += "1" in str(record)
    yield "partial", 0 if "x" not in str(record) else 1000
    yield "sum", int(record if FORMAT == "lines" else record["n"])
`, "in/a", c.header+bad+good, "in/b.zip", buildArchive("c", c.header+c.malformed+good, "d", c.header+strings.Repeat(good, 150_000)+bad+bad+good))
			_, summary, err := f.runEngine(mr.Job{Out: f.getPath("out"), SkipBad: 4})
			f.requireNoError(err)
			if actual := f.readFile("out/mr-out-0"); actual != "partial 0\nsum 150003\n" || summary.Counters["ones"] != 150_003 {
				t.Errorf("got %q and %v", actual, summary.Counters)
			}
			var positions []string
			for line := range strings.Lines(f.readFile("out/_SKIPPED")) {
				fields := strings.Split(line, "\t")
				positions = append(positions, fields[0][len(fields[0])-1:]+fields[1])
			}
			if expected := []string{"a2", "c2", "d150002", "d150003"}; !slices.Equal(positions, expected) {
				t.Errorf("skipped %q, expected %q", positions, expected)
			}
		})
	}
}

func TestCrashOrTransientErrorIsRetried(t *testing.T) {
	for name, c := range map[string]struct{ statement, expected string }{
		"crash": {"os.kill(os.getpid(), 9)", "signal: killed"},
		"exit":  {"os._exit(0)", "exit status 0"},
		"error": {"raise ConnectionError('reset')", "ConnectionError: reset"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, logCall+`
def setup():
    log_call("setup")
def mapper(line, params):
    if params["failures"] == "all" or os.path.getsize(os.path.dirname(__file__) + "/calls") == len("setup\n"):
        `+c.statement+`
    yield line
`, "in/a", "x\n")
			actual, summary, err := f.runEngine(mr.Job{Params: map[string]string{"failures": "first"}})
			if f.requireNoError(err); actual != "x\n" || summary.Retries != 1 {
				t.Errorf("got %q after %d retries, expected x after 1", actual, summary.Retries)
			}
			if _, _, err = f.runEngine(mr.Job{Params: map[string]string{"failures": "all"}}); err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("got %v, expected an error with %q", err, c.expected)
			}
		})
	}
}

func TestHungInterpreterIsReplaced(t *testing.T) {
	f := newFixture(t, logCall+`
import time
def mapper(line):
    if not os.path.exists(os.path.dirname(__file__) + "/calls"):
        log_call("hang")
        time.sleep(3600)
    yield line
`, "in/a", "x\n")
	actual, summary, err := f.runEngine(mr.Job{Timeout: 3 * time.Second})
	if f.requireNoError(err); actual != "x\n" || summary.Retries == 0 {
		t.Errorf("got %q after %d retries, expected x after a retry", actual, summary.Retries)
	}
}

func TestSlowMapperReportsProgress(t *testing.T) {
	// The mapper yields nothing, and ends only once the engine has seen it advance.
	f := newFixture(t, `
import os, time
def mapper(line):
    if not os.path.exists(os.path.dirname(__file__) + "/seen"):
        time.sleep(0.01)
`)
	session, err := f.getApp().GetPythonModule().OpenSession(t.Context())
	f.requireNoError(err)
	defer session.Close()
	start := python.NewRequest("start_attempt", 5)
	start.AddInt(0)
	python.AddEnvironment(start, nil, nil)
	python.AddParams(start, nil)
	python.AddParams(start, nil)
	f.requireNoError(session.Call(start, python.NewResultHandler(new(struct{}))))

	request := python.NewRequest("map_records", 4)
	request.AddString("lines")
	request.SetLength(request.StartList(), 1)
	request.StartTuple(2)
	request.AddString("name")
	request.AddBytes([]byte(strings.Repeat("\n", 3000)))
	request.StartList()
	request.AddBool(false)
	progressCount, frameCount := 0, 0
	session.OnProgress = func() {
		if progressCount++; progressCount == 2 && frameCount == 0 {
			f.writeFile("seen", "")
		}
	}
	f.requireNoError(session.Call(request, func(python.FrameKind, []byte) error { frameCount++; return nil }))
	f.readFile("seen")
}

func TestOneInterpreterServesAllTasks(t *testing.T) {
	f := newFixture(t, logCall+`
log_call("import")
def setup(params, files):
    log_call("setup")
    global PREFIX
    with open(files["prefix.txt"]) as file:
        PREFIX = file.read() + params["suffix"]
def mapper(line):
    yield line, 1
def reducer(key, values):
    yield PREFIX + key
`, "in/a", "x\ny\nz\n", "prefix.txt", "<")
	f.expectOutput(mr.Job{Split: 2, Files: []string{f.getPath("prefix.txt")}, Params: map[string]string{"suffix": ">"}}, "<>x\n<>y\n<>z\n")
	if calls := f.readFile("calls"); calls != "import\nsetup\n" {
		t.Errorf("got the calls %q, expected one import and one setup", calls)
	}
}

func TestCacheCoversImportedModules(t *testing.T) {
	modules := []string{"top.py", "package/__init__.py", "package/lazy.py", "package/nested.py", "env/site-packages/installed.py"}
	f := newFixture(t, `
import os, sys, top
sys.path.append(os.path.dirname(__file__) + "/env/site-packages")
import installed
def mapper(line):
    import package
    from package import lazy
    yield top.V + package.V + lazy.V + lazy.nested.V + installed.V
`, "in/a", "x\n", "unused.py", "")
	writeModule := func(name, value string) {
		f.writeFile(name, map[bool]string{true: "from . import nested\n"}[filepath.Base(name) == "lazy.py"]+"V = '"+value+"'")
	}
	expectResult := func(expected string, expectedCached int) {
		t.Helper()
		f.app = nil
		actual, summary, err := f.runEngine(mr.Job{Cache: f.getPath("cache")})
		if f.requireNoError(err); actual != expected+"\n" || summary.Phases[0].Cached != expectedCached {
			t.Errorf("got %q with %d cached tasks, expected %q with %d", actual, summary.Phases[0].Cached, expected, expectedCached)
		}
	}
	for _, name := range modules {
		writeModule(name, "0")
	}
	expectResult("00000", 0)
	f.writeFile("unused.py", "V = 1")
	expectResult("00000", 1)
	for index, name := range modules[:4] { // an edit of the same size, probably within the same second
		writeModule(name, "1")
		expectResult(strings.Repeat("1", index+1)+strings.Repeat("0", 4-index), 0)
	}
	writeModule(modules[4], "22")
	expectResult("111122", 0)
}

func TestModuleOutsideTheFingerprintIsRejected(t *testing.T) {
	f := newFixture(t, "import importlib\ndef setup():\n    importlib.import_module('plugin')\ndef mapper(line):\n    yield line\n", "in/a", "x\n", "plugin.py", "")
	f.expectFailure(mr.Job{}, "setting up the app: ImportError")
	f.expectOutput(mr.Job{Files: []string{f.getPath("plugin.py")}}, "x\n")
}

func TestLibraryMayGenerateAModule(t *testing.T) {
	f := newFixture(t, `
import importlib, os, sys
def setup():
    sys.path.append(os.path.dirname(__file__) + "/.cache")
    importlib.import_module("generated")
def mapper(line):
    yield line
`, "in/a", "x\n", ".cache/generated.py", "")
	f.expectOutput(mr.Job{}, "x\n")
}

func TestCheckFindsMistakes(t *testing.T) {
	const pairs = "FORMAT = 'csv'\ndef mapper(row):\n    yield row['k'], float(row['v'])\n"
	for name, c := range map[string]struct {
		source   string
		expected []check.Kind
	}{
		"correct":        {pairs + "combiner = lambda a, b: a + b\ndef reducer(key, values):\n    yield key, sum(values)", nil},
		"average":        {pairs + "combiner = lambda a, b: (a + b) / 2", []check.Kind{check.BadCombiner}},
		"counted values": {pairs + "combiner = max\ndef reducer(key, values):\n    yield key, len(list(values))", []check.Kind{check.BadCombiner}},
		"stages":         {"class A:\n def mapper(line): yield 1, len(line)\n combiner = lambda a, b: a - b\nSTAGES = [A]", []check.Kind{check.BadCombiner}},
		"random":         {"import random\ndef mapper(line):\n    yield line, random.random()", []check.Kind{check.Nondeterministic}},
		"state":          {"seen = set()\ndef mapper(line):\n    if line not in seen:\n        yield line\n    seen.add(line)", []check.Kind{check.SplitDependent}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.source, "in/a", "k,v\na,0.1\nb,2\na,0.2\na,0.7\n")
			report, err := check.Run(t.Context(), f.getApp(), f.completeJob(mr.Job{}))
			f.requireNoError(err)
			if !slices.EqualFunc(report.Findings, c.expected, func(finding check.Finding, kind check.Kind) bool { return finding.Kind == kind }) {
				t.Errorf("got %+v, expected the kinds %v", report.Findings, c.expected)
			}
		})
	}
}
