package cmd_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func skipWithoutCommand(t *testing.T, line string) {
	if err := exec.Command("sh", "-c", line).Run(); err != nil {
		t.Skipf("%s: %v", line, err)
	}
}

const printingApp = `package main

import "fmt"

func init() { fmt.Println("initializing") }

func Map(t interface{ EmitInt([]byte, int64) }, line []byte) error {
	fmt.Println("mapping")
	t.EmitInt(line, 1)
	return nil
}
`

func TestStdoutCarriesOnlyResults(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "b\na\n", "app.go": printingApp})
	const prefix = "mkdir -p tmp; export TMPDIR=$PWD/tmp; "
	env.expectOutput(prefix+"mrrun -out - app.go in", "b 1\na 1\n").expectStderrOnce("mapping\nmapping")
	env.expectOutput(prefix+"mrsequential -out - -compress gzip app.go in | gzip -dc", "b 1\na 1\n")
	env.expectOutput(prefix+"mrworker -addr ./s wc & mrcoordinator -addr ./s -out - -reduces 1 in; wait $!", "a 1\nb 1\n")
	env.expectOutput(prefix+"seq -w 300000 >long; mrrun -out - -split 200K sort long | cmp - long", "")
	if p := env.expectOutput(prefix+"{ mrrun -out - sort long; echo $? >status; } | head -1; cat status", "000001\n0\n"); p.stderr.Len() > 0 {
		t.Errorf("got %q on stderr, expected nothing", &p.stderr)
	}
	if p := env.startCommand(prefix + "mrrun -out - -mapper 'cat; exit 3' -reduces 0 in").expectExitCode(1); p.stdout.Len() > 0 {
		t.Errorf("a failed job printed %q", &p.stdout)
	}
	env.expectOutput("find . -name '*mr-*' -o -name _SUCCESS", "")
}

func TestStdoutJobLeavesNothingAfterSignals(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "a\n"})
	const prefix = "mkdir -p tmp/mr-stdout-notes; export TMPDIR=$PWD/tmp; "
	for signal, exitCode := range map[string]int{"INT": 1, "KILL": -1} {
		p := env.startCommand(prefix + "echo $$ >pid; exec mrrun -out - -mapper 'touch started; sleep 100' in")
		env.waitUntil("test -e started")
		env.expectOutput(prefix+"mrrun -out - wc in; ls tmp | grep -c .; rm started; kill -"+signal+" $(cat pid)", "a 1\n2\n")
		if p.expectExitCode(exitCode); signal == "KILL" {
			env.expectOutput(prefix+"mrrun -out - wc in", "a 1\n")
		}
		env.expectOutput("ls tmp", "mr-stdout-notes\n")
	}
}

func TestInvalidOutputOptionsAreRejected(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "a\n"})
	for flags, message := range map[string]string{
		"-compress xz": "unknown compression", "-output-format xml": "unknown output format", "-top 0": "at least 1",
		"-out - -keep": "-keep conflicts", "-out - -report /dev/stdout": "invalid report path",
	} {
		env.startCommand("mrrun -mapper 'touch ran' in " + flags).expectExitCode(2).expectStderrOnce(message)
	}
	env.startCommand("mrrun=$(command -v mrrun); PATH=$PWD $mrrun -compress zstd -mapper '>ran' in").expectExitCode(1).expectStderrOnce("install the package zstd")
	env.expectOutput("ls -A", "in\n")
}

func TestOverwriteReplacesOnlyListedFilesWithExtensions(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "a\n"})
	env.expectOutput("mkdir o; echo mine >o/mr-out-0.csv; mrrun -out o -compress gzip -reduces 2 wc in; gzip -t o/*.gz; ls o", "_SUCCESS\nmr-out-0.csv\nmr-out-0.gz\nmr-out-1.gz\n")
	env.expectOutput("mrrun -out - -reduces 0 -mapper cat o | sort", "a 1\nmine\n")
	env.startCommand("mrrun -out o wc in").expectExitCode(1).expectStderrOnce("already holds results")
	for _, command := range []string{"mrrun", "mrsequential"} {
		env.startCommand(command + " -out o -overwrite -output-format csv -mapper 'touch ran' in").expectExitCode(1).expectStderrOnce("was not written by a job")
	}
	env.expectOutput("mrsequential -out o -overwrite -compress gzip wc in; ls o", "_SUCCESS\nmr-out-0.csv\nmr-out-0.gz\n")
	env.expectOutput("test ! -e ran; mrrun -out o -overwrite -reduces 1 wc o; ls o; cat o/mr-out-*", "_SUCCESS\nmr-out-0\nmr-out-0.csv\nmine 1\nmine\n")
}

func TestMapOnlyFilesAreNonemptyAndLimited(t *testing.T) {
	env := newTestEnvironment(t, nil)
	const job = "mrrun -out o -overwrite -split 10K -cache cache grep in -param pattern="
	env.expectOutput("seq 30000 >in; "+job+"'^2.*77$'; find o -empty; cat o/mr-out-* >expected; wc -l <expected", "111\n")
	env.expectOutput(job+"'^2.*77$' -reduces 3; cat o/mr-out-* | cmp - expected; ls o", "_SUCCESS\nmr-out-0\nmr-out-1\nmr-out-2\n")
	env.expectOutput(job+"'^2.*77$' -reduces 1 -compress gzip; gzip -dc o/mr-out-0.gz | cmp - expected; ls o", "_SUCCESS\nmr-out-0.gz\n")
	env.expectOutput(job+"x; ls o; cat o/mr-out-0", "_SUCCESS\nmr-out-0\n")
}

func TestTopRanksPrintedLines(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "b\t9\nnone\nc\t10 x\na\t9\nd\t-1.5\n"})
	env.expectOutput("mrrun -out o -top 3 -mapper cat -reducer cat in; ls o; cat o/mr-out-0", "_SUCCESS\nmr-out-0\nc\t10 x\na\t9\nb\t9\n")
	env.expectOutput("mrrun -out - -top 9 -reduces 0 -output-format csv -mapper cat in", "key,value\nc,10 x\na,9\nb,9\nd,-1.5\nnone,\"\"\n")
}

func TestResumeRequiresSameOutputOptions(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"a": "a\t1\n", "b": "b\n"})
	const job = `mrrun -workers 1 -split 4 -reduces 0 -resume -mapper 'test $map_input_file = a -o -e repaired && cat' a b -output-format `
	for _, directory := range []string{"same", "other"} {
		env.startCommand(job + "csv -out " + directory).expectExitCode(1)
	}
	env.expectOutput("touch repaired; "+job+"csv -out same; cat same/mr-out-*", "key,value\na,1\nkey,value\nb,\"\"\n").expectStderrOnce("1 task resumed")
	env.expectOutput(job+"tsv -out other; cat other/mr-out-*", "key\tvalue\na\t1\nkey\tvalue\nb\t\"\"\n").expectStderrOnce("from scratch")
}

const quotingApp = `package main

func Map(t interface{ EmitInt([]byte, int64) }, line []byte) error {
	if len(line) == 1 {
		t.EmitInt(append([]byte(" \"é,\t\n"), line...), -2)
	}
	return nil
}

func Combine(a, b int64) int64 { return a + b }
`

const polarsScript = `import sys, polars
for path in sys.argv[1:]:
    frame = polars.scan_ndjson(path) if ".jsonl" in path else polars.scan_csv(path, separator="\t" if ".tsv" in path else ",")
    frame = frame.collect()
    print(frame["key"].str.starts_with(' "\xe9,\t\n').sum(), frame["value"].sum(), sep=",")
`

func TestDuckDBAndPolarsReadResults(t *testing.T) {
	skipWithoutCommand(t, "command -v duckdb && command -v zstd && python3 -c 'import polars'")
	env := newTestEnvironment(t, map[string]string{"in": "a\nno row\nb\n", "app.go": quotingApp, "read.py": polarsScript})
	var patterns []string
	for _, format := range []string{"csv", "tsv", "jsonl"} {
		for compression, extension := range map[string]string{"": "", "gzip": ".gz", "zstd": ".zst"} {
			name := format + extension // most of the 10 partitions have no row
			job := fmt.Sprintf("mrrun -split 2 -output-format %s -compress '%s' app.go in", format, compression)
			env.expectOutput(fmt.Sprintf("%s -out %s; %[1]s -reduces 0 -out - >all.%[2]s", job, name), "")
			for _, pattern := range []string{"'" + name + "/mr-out-*." + name + "'", "'all." + name + "'"} {
				env.expectOutput(`duckdb -csv -noheader -c "select count_if(key[:-2] = concat(' ', chr(34), 'é,', chr(9), chr(10))), sum(value) from `+pattern+`"`, "2,-4\n")
				patterns = append(patterns, pattern)
			}
		}
	}
	env.expectOutput("python3 read.py "+strings.Join(patterns, " "), strings.Repeat("2,-4\n", len(patterns)))
}
