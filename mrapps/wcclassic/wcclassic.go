// Wcclassic is wc in the classic form: Map receives a whole file and returns a slice
// of pairs.
//
//	mrrun wcclassic FILE...
package main

import (
	"strconv"
	"strings"
	"unicode"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map emits a pair for each word of a file.
func Map(filename, contents string) []KeyValue {
	var pairs []KeyValue
	for _, word := range strings.FieldsFunc(contents, func(r rune) bool { return !unicode.IsLetter(r) }) {
		pairs = append(pairs, KeyValue{word, "1"})
	}
	return pairs
}

// Reduce counts the pairs of a word.
func Reduce(word string, values []string) string {
	return strconv.Itoa(len(values))
}

func main() {}
