// Indexer lists the files in which each word occurs, as "word N file1,file2".
// It is in the classic form.
//
//	mrrun indexer FILE...
package main

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A KeyValue is one pair emitted by Map.
type KeyValue struct{ Key, Value string }

// Map emits each distinct word of a file, with the file's name.
func Map(filename, contents string) []KeyValue {
	var pairs []KeyValue
	seen := make(map[string]bool)
	for word := range strings.FieldsFuncSeq(contents, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !seen[word] {
			seen[word] = true
			pairs = append(pairs, KeyValue{word, filename})
		}
	}
	return pairs
}

// Reduce counts and sorts the files of a word.
func Reduce(word string, files []string) string {
	slices.Sort(files)
	return strconv.Itoa(len(files)) + " " + strings.Join(files, ",")
}

func main() {}
