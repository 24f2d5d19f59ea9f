// Overlap is a test app for scripts/test-mr.sh. When two workers are inside Map at
// once, it creates the file map-overlapped in the current directory; for Reduce,
// reduce-overlapped.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map emits keys for several partitions.
func Map(filename, contents string) []KeyValue {
	waitForOverlap("map")
	return []KeyValue{{"a", ""}, {"b", ""}, {"c", ""}, {"d", ""}}
}

// Reduce waits for a concurrent Reduce call in another worker.
func Reduce(key string, values []string) string {
	waitForOverlap("reduce")
	return "done"
}

// waitForOverlap waits until two processes are in phase concurrently. Its 5 s timeout
// expires before a backup attempt can start, which would be mistaken for a second
// task.
func waitForOverlap(phase string) {
	runningMarker, overlapMarker := fmt.Sprint(phase, "-running-", os.Getpid()), phase+"-overlapped"
	createEmptyFile(runningMarker)
	defer os.Remove(runningMarker)
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(10 * time.Millisecond) {
		if running, _ := filepath.Glob(phase + "-running-*"); len(running) > 1 {
			createEmptyFile(overlapMarker)
		}
		if _, err := os.Stat(overlapMarker); err == nil {
			return
		}
	}
}

func createEmptyFile(name string) {
	if err := os.WriteFile(name, nil, 0o666); err != nil {
		panic(err)
	}
}

func main() {}
