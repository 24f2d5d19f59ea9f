package workdir

import (
	"os"
	"strings"
	"testing"

	"mapreduce/mr/internal/disk"
)

func TestNamedResultsAreRestored(t *testing.T) {
	d, _, err := openLocal(disk.Disk{}, t.TempDir())
	requireNoError(t, err)
	defer d.Close()
	requireNoError(t, d.BeginJob(&JobStart{Job: "job"}))
	// Version 1 named the first three; an interrupted publication renumbered the last.
	for name, content := range map[string]string{"mr-out-00": "", "mr-out-01": "", "mr-out-02": "two", "mr-out-3.csv": "seven"} {
		requireNoError(t, os.WriteFile(d.getStagingPath(name), []byte(content), 0o666))
	}
	if d.RestoreResult(4, computeSum("")) || d.RestoreResult(2, computeSum("other")) {
		t.Error("restored the file of another task")
	}
	contents := map[int]string{0: "", 1: "", 2: "two", 7: "seven"}
	for taskIndex, content := range contents {
		if !d.RestoreResult(taskIndex, computeSum(content)) {
			t.Errorf("result %d is not restored", taskIndex)
		}
	}
	requireNoError(t, d.GatherResults())
	for taskIndex, content := range contents {
		requireNoError(t, d.CopyResult(new(strings.Builder), taskIndex, 0, computeSum(content)))
	}
}
