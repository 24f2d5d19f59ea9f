package resultdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"mapreduce/mr"
	"mapreduce/mr/mrtest"
)

func writeOutputs(job mr.Job, namedOutputs map[string]string) error {
	directory, err := CheckDestination(job)
	if err != nil {
		return err
	}
	return directory.WriteOutputs("result\n", namedOutputs)
}

func TestNamedOutputsAreWrittenAndReplaced(t *testing.T) {
	job := mr.Job{Out: t.TempDir(), Overwrite: true, Compress: "gzip"}
	for _, namedOutputs := range []map[string]string{{"a/b": "old\n", "stale": "old\n"}, {"a/b": "new\n"}} {
		if err := writeOutputs(job, namedOutputs); err != nil {
			t.Fatal(err)
		}
	}
	inputs, err := mrtest.ReadInputs(t.Context(), []string{filepath.Join(job.Out, "a%2Fb")}, "")
	if err != nil || len(inputs) != 1 || inputs[0].Text != "new\n" {
		t.Errorf("got %+v and %v, expected the new text", inputs, err)
	}
	if _, err := os.Stat(filepath.Join(job.Out, "stale")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for the earlier named output, expected %v", err, fs.ErrNotExist)
	}
	var log string
	job = mr.Job{Out: "-", Stdout: io.Discard, Log: func(message string) { log += message + ";" }}
	if err := writeOutputs(job, map[string]string{"a": "b\nc\n"}); err != nil || log != "a: b;a: c;" {
		t.Errorf("got %v and the log %q for standard output, expected the lines of the named output", err, log)
	}
}
