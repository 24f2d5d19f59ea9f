// Valuebytes takes "key<TAB>value" lines and prints the size of each key's
// values, all of which go through the shuffle.
package main

import (
	"bytes"
	"iter"
)

// Task declares the engine methods that this app calls.
type Task interface {
	Emit(key, value []byte)
	EmitInt(key []byte, n int64)
}

// Map emits the pair in a line.
func Map(t Task, line []byte) error {
	key, value, _ := bytes.Cut(line, []byte("\t"))
	t.Emit(key, value)
	return nil
}

// Reduce adds up the sizes of a key's values.
func Reduce(t Task, key []byte, values iter.Seq[[]byte]) error {
	var size int64
	for value := range values {
		size += int64(len(value))
	}
	t.EmitInt(key, size)
	return nil
}

func main() {}
