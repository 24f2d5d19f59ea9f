// Wordpairs counts the pairs of adjacent words of each line. Words are separated by spaces.
package main

import "bytes"

// Task declares the engine methods that this app calls.
type Task interface {
	EmitInt(key []byte, n int64)
}

// Map counts each pair of line, with one space between its words.
func Map(t Task, line []byte) error {
	var previous []byte
	pair := pairBuffer[:0]
	for word := range bytes.SplitSeq(line, []byte(" ")) {
		if len(word) == 0 {
			continue
		}
		if previous != nil {
			pair = append(append(append(pair[:0], previous...), ' '), word...)
			t.EmitInt(pair, 1)
		}
		previous = word
	}
	return nil
}

// pairBuffer saves an allocation for each line. A worker process calls Map from one goroutine.
var pairBuffer [256]byte

// Combine adds two counts of a pair.
func Combine(a, b int64) int64 { return a + b }

func main() {}
