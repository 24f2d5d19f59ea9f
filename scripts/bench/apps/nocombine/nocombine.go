// Nocombine is wc without a combiner: every word goes through the shuffle.
package main

import (
	"iter"
	"unicode"
)

// Task declares the engine methods that this app calls.
type Task interface {
	EmitInt(key []byte, n int64)
}

// Word reports whether r is part of a word.
func Word(r rune) bool { return unicode.IsLetter(r) }

// Map counts one word.
func Map(t Task, word []byte) error {
	t.EmitInt(word, 1)
	return nil
}

// Reduce counts the pairs of a word.
func Reduce(t Task, word []byte, ones iter.Seq[[]byte]) error {
	var n int64
	for range ones {
		n++
	}
	t.EmitInt(word, n)
	return nil
}

func main() {}
