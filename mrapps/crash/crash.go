// Crash is a test app for scripts/test-mr.sh. A third of all calls kill the worker,
// and a third sleep for up to 10 s. With NO_FAULTS set in the environment, none do.
//
// Its four keys fall into four of the default partitions, so that an attempt
// makes one call and succeeds with probability 2/3.
package main

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map emits the name, size and line count of a file.
func Map(filename, contents string) []KeyValue {
	injectFault()
	return []KeyValue{
		{"a", filename},
		{"b", strconv.Itoa(len(contents))},
		{"c", strconv.Itoa(strings.Count(contents, "\n"))},
		{"d", "seen"},
	}
}

// Reduce lists all values, so that a lost or duplicate value changes the result.
func Reduce(key string, values []string) string {
	injectFault()
	slices.Sort(values)
	return strings.Join(values, " ")
}

func injectFault() {
	if os.Getenv("NO_FAULTS") != "" {
		return
	}
	switch rand.N(3) {
	case 0:
		os.Exit(1)
	case 1:
		time.Sleep(rand.N(10 * time.Second))
	}
}

func main() {}
