// Wc counts words and prints "word count". A word is a run of letters and
// combining marks, and its case is kept.
//
//	mrrun wc FILE...
package main

import "unicode"

// Task declares the engine methods that this app calls.
type Task interface {
	EmitInt(key []byte, n int64)
}

// Word reports whether r is part of a word. Declaring it makes Map receive words
// instead of lines.
func Word(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }

// Map counts one word.
func Map(t Task, word []byte) error {
	t.EmitInt(word, 1)
	return nil
}

// Combine adds two counts of a word.
func Combine(a, b int64) int64 { return a + b }

func main() {}
