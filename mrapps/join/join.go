// Join is the inner join of two tab-separated tables on their first column. For
// each pair of rows with one key it prints the key, the other columns of the
// left row and those of the right row, as join(1) does.
//
//	mrrun -param left=users.tsv -param right=orders/ join users.tsv orders/
//
// Each table is a file, a directory or a pattern. The left rows of one key are held
// in memory while the right rows are streamed, so the left table should be the
// smaller one.
//
// Keys are compared byte for byte; quotes and headers are not interpreted. Counters
// report the rows without a tab and the unmatched rows, which reveals input in
// another format.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"sync"
)

// Task declares the engine methods that this app calls.
type Task interface {
	Emit(key, value []byte)
	Count(name string, n int64)
	Param(name string) string
	File() string
}

// A value is one of these tags and then the rest of a row, from its first tab.
const leftTag, rightTag = 'L', 'R'

var (
	// SortValues makes Reduce receive the left rows of a key before the right ones.
	SortValues = true
	// Blocks passes many rows to each Map call, which amortizes getTableTag.
	Blocks = true
)

var (
	errMissingParam = errors.New("join requires the parameters left and right: add -param left=PATH -param right=PATH")
	errInBothTables = errors.New("the tables must not overlap")
	errInNoTable    = errors.New("spell each table's path as in the input arguments")
)

// Setup checks the parameters.
func Setup(t Task) error {
	if t.Param("left") == "" || t.Param("right") == "" {
		return errMissingParam
	}
	return nil
}

// Map tags rows with their table. It ignores blank lines.
func Map(t Task, block []byte) error {
	tag, err := getTableTag(t)
	if err != nil {
		return err
	}
	value := []byte{tag}
	var noTabRowCount int64
	for line := range bytes.Lines(block) {
		if row := line[:len(line)-1]; len(row) > 0 {
			key, _, found := bytes.Cut(row, []byte("\t"))
			if !found {
				noTabRowCount++
			}
			value = append(value[:1], row[len(key):]...)
			t.Emit(key, value)
		}
	}
	if noTabRowCount > 0 {
		t.Count("rows without a tab", noTabRowCount)
	}
	return nil
}

// Reduce pairs each right row of a key with each left row.
func Reduce(t Task, key []byte, values iter.Seq[[]byte]) error {
	g := groups.Get().(*group)
	defer groups.Put(g)
	g.leftRows, g.rightRowCount = g.leftRows[:0], 0
	for value := range values {
		if value[0] == leftTag {
			g.leftRows = append(g.leftRows, value[1:])
			continue
		}
		g.rightRowCount++
		for _, columns := range g.leftRows {
			g.line = append(append(append(g.line[:0], key...), columns...), value[1:]...)
			t.Emit(g.line, nil)
		}
	}
	switch {
	case g.rightRowCount == 0:
		t.Count("unmatched left rows", int64(len(g.leftRows)))
	case len(g.leftRows) == 0:
		t.Count("unmatched right rows", g.rightRowCount)
	}
	clear(g.leftRows)
	return nil
}

// A group is the state of Reduce, whose buffers are reused for the next key.
type group struct {
	leftRows      [][]byte
	line          []byte
	rightRowCount int64
}

var groups = sync.Pool{New: func() any { return new(group) }}

// getTableTag returns the tag of the file that is being mapped.
func getTableTag(t Task) (byte, error) {
	l, r := t.Param("left"), t.Param("right")
	switch isLeft, isRight := matchesPath(t.File(), l), matchesPath(t.File(), r); {
	case isLeft && isRight:
		return 0, fmt.Errorf("%s is in both left=%s and right=%s: %w", t.File(), l, r, errInBothTables)
	case isLeft:
		return leftTag, nil
	case isRight:
		return rightTag, nil
	}
	return 0, fmt.Errorf("%s is in neither left=%s nor right=%s: %w", t.File(), l, r, errInNoTable)
}

// matchesPath reports whether pattern, a path or a glob, matches file or one of its
// parent directories. The comparison is lexical, so both must be relative or both
// absolute.
func matchesPath(file, pattern string) bool {
	file, pattern = filepath.Clean(file), filepath.Clean(pattern)
	if matches, _ := filepath.Match(pattern, file); matches || file == pattern {
		return true
	}
	dir := filepath.Dir(file)
	return dir != file && matchesPath(dir, pattern)
}

func main() {}
