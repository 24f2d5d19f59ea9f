// Grep prints the lines that match a regular expression, in Go's syntax. It has
// no reduce step, so they are printed in input order.
//
//	mrrun -param pattern=RE grep FILE...
package main

import (
	"errors"
	"regexp"
)

// Task declares the engine methods that this app calls.
type Task interface {
	Emit(key, value []byte)
	Param(name string) string
}

// Match returns the expression that selects the lines passed to Map.
func Match(t Task) (*regexp.Regexp, error) {
	pattern := t.Param("pattern")
	if pattern == "" {
		return nil, errors.New("grep needs a pattern: add -param pattern=RE")
	}
	return regexp.Compile(pattern)
}

// Map prints a line.
func Map(t Task, line []byte) error {
	t.Emit(line, nil)
	return nil
}

func main() {}
