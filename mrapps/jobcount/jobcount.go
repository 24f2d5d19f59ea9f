// Jobcount is a test app for scripts/test-mr.sh. Each call of Map takes 5 s, and
// creates a file named call-* in the current directory.
package main

import (
	"os"
	"strconv"
	"time"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map records that it was called.
func Map(filename, contents string) []KeyValue {
	f, err := os.CreateTemp(".", "call-")
	if err != nil {
		panic(err)
	}
	f.Close()
	time.Sleep(5 * time.Second)
	return []KeyValue{{"maps", "1"}}
}

// Reduce counts the maps that were committed.
func Reduce(key string, values []string) string { return strconv.Itoa(len(values)) }

func main() {}
