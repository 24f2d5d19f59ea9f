package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWordsIncludeCombiningMarks(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "nai\u0308ve हिन्दी nai\u0308ve\n"})
	for _, command := range []string{"mrrun", "mrsequential"} {
		env.expectOutput(command+" -out o -overwrite wc in; sort o/mr-out-*", "nai\u0308ve 2\nहिन्दी 1\n")
	}
	env.expectOutput("mrrun -out classic wcclassic in; grep -h '[a-z]' classic/mr-out-* | sort", "nai 2\nve 2\n")
}

func TestConstantSortsValues(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "b\nc\na\n", "job.go": `package main
		type Task interface{ Emit(key, value []byte) }
		const SortValues = true
		func Map(t Task, line []byte) error { t.Emit([]byte("k"), line); return nil }`})
	env.expectOutput("mrrun -out o job.go in; cat o/mr-out-*", "k a\nk b\nk c\n")
	env.startCommand(fmt.Sprintf("go build -race=%t -buildmode=plugin job.go; mrrun -out p job.so in", isRaceEnabled())).expectExitCode(2).expectStderrOnce("var SortValues = true")
}

func TestPanicShowsAppFrames(t *testing.T) {
	env := newTestEnvironment(t, map[string]string{"in": "a\n", "job.go": `package main
		type Task interface{ Emit(key, value []byte) }
		func Map(t Task, line []byte) error { t.Emit(line[:9], nil); return nil }`})
	stderr := env.startCommand("mrrun job.go in").expectExitCode(1).stderr.String()
	if !strings.Contains(stderr, "main.Map\n") || !strings.Contains(stderr, "job.go:3") || strings.Contains(stderr, "mapreduce/mr") {
		t.Errorf("expected only the frame of Map, got\n%s", stderr)
	}
}

// TestRemediesForAnotherCheckout runs both remedies that the error prints.
func TestRemediesForAnotherCheckout(t *testing.T) {
	const labApp = `package main
		import "mapreduce/mr"
		func Map(name, text string) []mr.KeyValue { return []mr.KeyValue{{Key: name, Value: "1"}} }`
	const keyValue = "type KeyValue struct{ Key, Value string }"
	env := newTestEnvironment(t, map[string]string{
		"in": "a\n", "lab.go": labApp, "go.mod": "module mapreduce\ngo 1.26\n",
		"standalone.go": strings.NewReplacer(`import "mapreduce/mr"`, keyValue, "mr.", "").Replace(labApp),
	})
	for _, directory := range []string{"cmd", "mr"} {
		if err := os.CopyFS(filepath.Join(env.directory, directory), os.DirFS("../"+directory)); err != nil {
			t.Fatal(err)
		}
	}
	makefile, err := filepath.Abs("../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	failure := env.startCommand("mrrun -out a lab.go in").expectExitCode(2)
	failure.expectStderrOnce(keyValue)
	failure.expectStderrOnce("make -C CHECKOUT commands")
	env.expectOutput("mrrun -out b standalone.go in; cat b/mr-out-*", "in 1\n")
	env.expectOutput("cp '"+makefile+"' .; make -C . commands >&2; bin/mrrun -out c lab.go in; cat c/mr-out-*", "in 1\n")
}
