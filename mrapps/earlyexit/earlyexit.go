// Earlyexit is a test app for scripts/test-mr.sh. One of its reduce tasks is slow,
// so that the script can check that idle workers do not exit before the job ends.
package main

import (
	"strconv"
	"time"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map emits the file's name and the slow key.
func Map(filename, contents string) []KeyValue {
	return []KeyValue{{filename, "1"}, {"slow", "1"}}
}

// Reduce counts values.
func Reduce(key string, values []string) string {
	if key == "slow" {
		time.Sleep(3 * time.Second)
	}
	return strconv.Itoa(len(values))
}

func main() {}
