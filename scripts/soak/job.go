package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/status"
)

const (
	inputDir         = "input"
	oldResultContent = `{"version": 1, "job": "old", "files": [{"name": "mr-out-0"}]}` + "\n" // the content of each file that -overwrite must replace
)

// A job is an app with its expected results, which mrsequential computes.
type job struct {
	name    string
	input   string   // its path within inputDir
	app     []string // the command-line arguments that select the app
	ordered bool     // the concatenated result files must equal the output of mrsequential

	expectedOutput   string
	expectedCounters map[string]int64
}

// prepareJobs writes the input into root, and returns jobs that cover every app form.
func prepareJobs(bin, root string) ([]job, error) {
	const sum = `awk -F'\t' 'NR > 1 && $1 != key { print key "\t" n; n = 0 } { key = $1; n += $2 } END { print key "\t" n }'`
	const mapper = `awk '{ print $1 "\t" NF } END { print "reporter:counter:soak,lines," NR | "cat >&2" }'`
	scatterPath := filepath.Join(root, inputDir, "scatter.so")
	jobs := []job{
		{name: "wc", input: "logs", app: []string{"wc"}},
		{name: "logstats", input: "logs", app: []string{"logstats"}},
		{name: "sort", input: "logs", app: []string{"sort"}, ordered: true},
		{name: "grep", input: "logs", app: []string{"-param", "pattern=7 HTTP", "grep"}, ordered: true},
		{name: "indexer", input: "logs", app: []string{"indexer"}},
		{name: "commands", input: "logs", app: []string{"-mapper", mapper, "-combiner", sum, "-reducer", sum}},
		{name: "sort-gzip", input: "logs.gz", app: []string{"sort"}, ordered: true},
		{name: "grep-gzip", input: "logs.gz", app: []string{"-param", "pattern=7 HTTP", "grep"}, ordered: true},
		{name: "stations", input: "stations.csv", app: []string{"stations"}},
		{name: "stations-gzip", input: "stations.csv.gz", app: []string{"stations"}},
		{name: "sessions", input: "logs", app: []string{"sessions"}, ordered: true},
		{name: "dedup", input: "documents.jsonl", app: []string{"dedup"}, ordered: true},
		{name: "neardup", input: "documents.jsonl", app: []string{"neardup"}, ordered: true},
		{name: "scatter", input: "logs", app: []string{scatterPath}, ordered: true},
	}
	if err := writeInput(filepath.Join(root, inputDir)); err != nil {
		return nil, err
	}
	if err := buildScatterApp(bin, scatterPath); err != nil {
		return nil, err
	}
	for i := range jobs {
		if err := jobs[i].computeExpectedResults(bin, root); err != nil {
			return nil, fmt.Errorf("running mrsequential for %s: %w", jobs[i].name, err)
		}
	}
	return jobs, nil
}

//go:embed scatter/scatter.go
var scatterSource []byte

func buildScatterApp(bin, pluginPath string) error {
	sourcePath := strings.TrimSuffix(pluginPath, ".so") + ".go"
	if err := os.WriteFile(sourcePath, scatterSource, 0o666); err != nil {
		return err
	}
	if messages, err := exec.Command(filepath.Join(bin, "mrrun"), "-build", pluginPath, sourcePath).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", sourcePath, err, messages)
	}
	return nil
}

// computeExpectedResults runs mrsequential and stores its output and counters in j.
// The counters are parsed from its "NAME: N" messages.
func (j *job) computeExpectedResults(bin, root string) error {
	out := filepath.Join(root, "expected")
	defer os.RemoveAll(out)
	cmd := exec.Command(filepath.Join(bin, "mrsequential"), slices.Concat(j.app, []string{"-out", out, filepath.Join(root, inputDir, j.input)})...)
	messages, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, messages)
	}
	j.expectedCounters = map[string]int64{}
	for line := range strings.Lines(string(messages)) {
		name, n, _ := strings.Cut(strings.TrimPrefix(line, "mrsequential: "), ": ")
		if j.expectedCounters[name], err = strconv.ParseInt(strings.TrimSpace(n), 10, 64); err != nil {
			return fmt.Errorf("unexpected message %q, expected NAME: N", line)
		}
	}
	output, err := os.ReadFile(filepath.Join(out, "mr-out-0"))
	j.expectedOutput = j.normalizeOutput(string(output))
	return err
}

func (j *job) normalizeOutput(output string) string {
	if j.ordered {
		return output
	}
	return strings.Join(slices.Sorted(strings.Lines(output)), "")
}

func writeOldResults(out string) error {
	err := os.Mkdir(out, 0o777)
	for _, name := range listOldResultNames() {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, name), []byte(oldResultContent), 0o666))
	}
	return err
}

func listOldResultNames() []string { return []string{"mr-out-0", "mr-out-1", "mr-out-01", "_SUCCESS"} }

// verifyOutput checks the invariants of the output directory out, which hold whenever
// no coordinator is running, and reports whether the results are complete.
func (j *job) verifyOutput(out string, isRemote bool) (complete bool, _ error) {
	entries, _ := os.ReadDir(out)
	var oldFileCount, fileCount int
	var output, success []byte
	for _, e := range entries {
		if e.IsDir() {
			continue
		}
		content, err := os.ReadFile(filepath.Join(out, e.Name()))
		if err != nil {
			return false, err
		}
		if fileCount++; string(content) == oldResultContent {
			oldFileCount++
		}
		if e.Name() == "_SUCCESS" {
			success = content
		} else {
			output = append(output, content...)
		}
	}
	var summary status.Summary
	switch {
	case isRemote && success == nil: // an interrupted publication has replaced only some objects
		return false, nil
	case oldFileCount > 0 && oldFileCount < fileCount:
		return false, errors.New("the output directory contains both old and new results")
	case success == nil, oldFileCount == len(listOldResultNames()):
		return false, nil
	case json.Unmarshal(success, &summary) != nil || len(summary.Files) != fileCount-1:
		return false, errors.New("_SUCCESS does not match the files in the output directory")
	case j.normalizeOutput(string(output)) != j.expectedOutput:
		return false, errors.New("the results differ from those of mrsequential")
	case !maps.Equal(summary.Counters, j.expectedCounters):
		return false, fmt.Errorf("counters are %v, expected %v as in mrsequential", summary.Counters, j.expectedCounters)
	}
	return true, nil
}
