package cmd_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	sampleText       = "tide in, tide out\n"
	sampleWordCounts = "in 1\nout 1\ntide 2\n"
)

func TestInstalledCommands(t *testing.T) {
	for _, prefix := range []string{"prefix", "dist"} {
		t.Run(prefix, func(t *testing.T) {
			env := newTestEnvironment(t, map[string]string{"in": sampleText, "map.sh": "tr -cs a-z '\\n'", "job.go": `package main
				type Task interface{ Emit(key, value []byte) }
				func Map(t Task, line []byte) error { t.Emit(line[:4], nil); return nil }`})
			env.prefix = prefix
			env.expectOutput("mrrun -out a wc in; sort a/mr-out-*", sampleWordCounts)
			env.expectOutput("mrrun -out b job.go in; cat b/mr-out-*", "tide\n")
			env.expectOutput("mrrun -out c -mapper 'sh map.sh' -reducer uniq in; cut -f1 c/mr-out-* | sort", "in\nout\ntide\n")
			env.expectOutput(`ls "$(dirname "$(command -v mrrun)")/../share/mapreduce"`, "slurm-job.sh\nspark-job.py\n")
		})
	}
}

func TestHelpIsDocumented(t *testing.T) {
	env := newTestEnvironment(t, nil)
	manual, err := os.ReadFile("../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"mrrun", "mrcoordinator", "mrworker", "mrsequential", "mrstreaming"} {
		env.expectOutput(name+" -version | cut -d' ' -f1", name+"\n")
		help := env.startCommand(name + " -help").expectExitCode(0).stdout.String()
		flags := regexp.MustCompile(`(?m)^  (-[A-Za-z-]+)`).FindAllStringSubmatch(help, -1)
		if !strings.Contains(help, "Example") || len(flags) == 0 {
			t.Errorf("%s -help lacks an example or flags:\n%s", name, help)
		}
		for _, flag := range flags {
			if !regexp.MustCompile("`" + flag[1] + "[ `]").Match(manual) {
				t.Errorf("docs/commands.md lacks %s %s", name, flag[1])
			}
		}
	}
}

func TestErrorIsPrintedOnce(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{
		"in": sampleText, "bad.go": "package main\nvar x int = y", "wrong.go": "package main\nfunc Map() {}",
		"exits.go": `package main; import "os"; func init() { os.Exit(3) }`,
	})
	tests := []struct {
		line     string
		code     int
		expected string
	}{
		{"mrrun", 2, "name an app"},
		{"mrrun wc", 2, "name at least one input"},
		{"mrcoordinator", 2, "name at least one input"},
		{"mrworker wc in", 2, "the inputs go to mrcoordinator"},
		{"mrcoordinator wc.so in", 2, "the app goes to mrworker"},
		{"mrlive -state totals serve wc", 2, "the first argument must be serve"},
		{"mrrun -report no/such.html wc in", 2, "needs a directory that exists"},
		{"mrrun -out small -memory 512 -split 1M wc in", 0, "is in bytes; for megabytes, write 512M"},
		{"mrrun wc in -nonsense", 2, "not defined: -nonsense; see mrrun -help"},
		{"mrrun -workers 0 wc in", 2, "at least 1"},
		{"mrrun -memory lots wc in", 2, "such as 64M"},
		{"mrrun -param x wc in", 2, "NAME=VALUE"},
		{"mrrun -reducer cat in", 2, "needs a mapper"},
		{"mrrun -addr 127.0.0.1:0 wc in", 2, "-key FILE"},
		{"mrworker -workers 3 -addr 127.0.0.1:0 wc", 2, "-key FILE"},
		{"mrrun -http nonsense wc in", 2, "nonsense"},
		{"mrrun -workers 3 -cpuprofile no/such wc in", 2, "CPU profile"},
		{"mrrun -workers 3 wc missing", 1, "missing"},
		{"mrcoordinator missing", 1, "missing"},
		{"mrsequential wc missing", 1, "missing"},
		{"mrrun wcc in", 2, "these apps run by name: dedup,"},
		{"mrrun -workers 3 in in", 2, "not a Go plugin"},
		{"mrworker in", 2, "not a Go plugin"},
		{"mrrun -workers 3 bad.go in", 2, "bad.go:2:13: undefined: y"},
		{"mrrun -workers 3 wrong.go in", 2, "func Map(t Task, record []byte) error"},
		{"mrrun -workers 3 exits.go in", 1, "before it could join the job: exit status 3"},
		{"mrrun -workers 3 grep in", 1, "grep needs a pattern"},
		{"mrrun -workers 3 -mapper 'exit 7' in", 1, "failed 4 times"},
		{"mrsequential -mapper 'exit 7' in", 1, "mrsequential: "},
	}
	for _, test := range tests {
		env.startCommand(test.line).expectExitCode(test.code).expectStderrOnce(test.expected)
	}
	env.expectOutput("test ! -e _SUCCESS", "")
}

func TestArguments(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText, "-odd": "odd\n"})
	for _, command := range []string{"mrrun", "mrsequential"} {
		formatCommand := func(args string) string { return fmt.Sprintf("rm -rf o; %s %s; cat o/mr-out-*", command, args) }
		env.expectOutput(formatCommand("wc -out o in -reduces=1"), sampleWordCounts)
		env.expectOutput(formatCommand("-out o -reduces 0 -- wc in -odd"), "tide 1\nin 1\ntide 1\nout 1\nodd 1\n")
		env.expectOutput(formatCommand("grep - -out o -param pattern=e.i,?n <in"), sampleText)
		env.startCommand(command + " -out o wc in").expectExitCode(1).expectStderrOnce("-overwrite")
		env.expectOutput(command+" -out o -overwrite -reduces 1 wc in; cat o/mr-out-*", sampleWordCounts)
	}
	env.expectOutput("mrrun -out p wc in; mrsequential -out p -overwrite wc in; ls -A p", "mr-out-0\n")
}

func TestReportAndProfiles(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": sampleText})
	env.expectOutput("mrrun -workers 1 -cpuprofile cpu -report job.html -http 127.0.0.1:0 wc in; gzip -t <cpu.1; test -s job.html", "").
		expectStderrOnce("status page: http://127.0.0.1:")
	env.startCommand("mrrun -out o -report o/failed.html -mapper false in").expectExitCode(1)
	env.expectOutput("test -s o/failed.html", "")
}

func TestBookDigests(t *testing.T) {
	books, err := filepath.Abs("../../shared/books")
	if _, missing := os.Stat(books); err != nil || missing != nil {
		t.Skip("there are no books in ../shared/books")
	}
	env := newTestEnvironment(t, nil)
	for app, digest := range map[string]string{
		"wc":        "08d25f8329d8b7054a8330033736775249ffd98ca861f12e24e0cda079322c19",
		"wcclassic": "08d25f8329d8b7054a8330033736775249ffd98ca861f12e24e0cda079322c19",
		"indexer":   "cfb90d39e9c75809a08b22498ed4e5d4af12a8fb5b5a149e6d1ef0160aba6c51",
	} {
		for _, command := range []string{"mrrun", "mrsequential"} {
			line := fmt.Sprintf(`o=$PWD; cd %q; %s -out "$o" -overwrite %s pg-*.txt; sort "$o"/mr-out-*`, books, command, app)
			if actual := fmt.Sprintf("%x", sha256.Sum256(env.startCommand(line).expectExitCode(0).stdout.Bytes())); actual != digest {
				t.Errorf("%s %s: got the digest %s, expected %s", command, app, actual, digest)
			}
		}
	}
}
