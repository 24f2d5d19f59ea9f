package main

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"unicode"
)

// A resultCheck returns an error if the results of a trial are incorrect.
type resultCheck func(*trial) error

// errWrongResults is wrapped by the error of a resultCheck that finds a mismatch.
var errWrongResults = errors.New("WRONG RESULTS")

// A digestFunc hashes the lines of the files in dir, in constant memory.
type digestFunc func(dir string) (uint64, error)

// compareWithBaseline returns a check that the results have the same digest as those
// of the row's first variant.
func compareWithBaseline(d digestFunc) resultCheck {
	return func(t *trial) error {
		expected, err := d(t.baseline.resolvePath("out"))
		if err != nil {
			return err
		}
		return verifyDigest(t, d, expected, "the baseline variant")
	}
}

// compareWithInput returns a check that ofResults(out) equals ofInput(in). The input
// digest is computed once.
func compareWithInput(ofInput, ofResults digestFunc) resultCheck {
	var expected uint64
	return func(t *trial) (err error) {
		if expected == 0 {
			if expected, err = ofInput(t.resolvePath("in")); err != nil {
				return err
			}
		}
		return verifyDigest(t, ofResults, expected, "the input")
	}
}

func verifyDigest(t *trial, d digestFunc, expected uint64, source string) error {
	actual, err := d(t.resolvePath("out"))
	if err == nil && actual != expected {
		err = fmt.Errorf("%w: digest is %016x, expected %016x from %s", errWrongResults, actual, expected, source)
	}
	return err
}

// foldLines applies step to each line of the files in dir and returns the final sum.
func foldLines(dir string, step func(sum uint64, line []byte) uint64) (sum uint64, err error) {
	paths, err := listFiles(dir)
	if err != nil {
		return 0, err
	}
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		err = forEachLine(f, func(line []byte) { sum = step(sum, line) })
		if err := errors.Join(err, f.Close()); err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// hashBytes hashes b non-linearly, so that sums of hashes of different lines are
// unlikely to collide.
func hashBytes(b []byte) uint64 { return mixBits(uint64(crc32.ChecksumIEEE(b)) | uint64(len(b)+1)<<32) }

// digestLineSequence returns a digest that depends on the order of the lines.
func digestLineSequence(dir string) (uint64, error) {
	return foldLines(dir, func(sum uint64, line []byte) uint64 { return mixBits(sum) + hashBytes(line) })
}

// digestLineSet returns a digest that is independent of the order of the lines.
func digestLineSet(dir string) (uint64, error) {
	return foldLines(dir, func(sum uint64, line []byte) uint64 { return sum + hashBytes(line) })
}

// digestSortedLines is like digestLineSet, but returns an error unless the lines are
// in byte order.
func digestSortedLines(dir string) (uint64, error) {
	var last []byte
	var orderErr error
	sum, err := foldLines(dir, func(sum uint64, line []byte) uint64 {
		if orderErr == nil && bytes.Compare(last, line) > 0 {
			orderErr = fmt.Errorf("%w: line %q follows %q, expected ascending byte order", errWrongResults, line, last)
		}
		last = append(last[:0], line...)
		return sum + hashBytes(line)
	})
	return sum, errors.Join(err, orderErr)
}

// newSortCheck returns a check that the results are the input lines in byte order.
func newSortCheck() resultCheck { return compareWithInput(digestLineSet, digestSortedLines) }

// newWordCountCheck returns a check that the results are the word counts of the input.
func newWordCountCheck() resultCheck {
	digestText := func(dir string) (uint64, error) {
		return foldLines(dir, func(sum uint64, line []byte) uint64 { return sum + sumWordHashes(line, unicode.IsLetter) })
	}
	return compareWithInput(digestText, newWordCountDigest(unicode.IsLetter))
}

// newWordCountDigest returns a digest of lines that contain a word and its count, in
// either column order. Each word is split at runes for which isLetter is false, so
// with isASCIILetter the counts of Unicode words are comparable with those of tr.
func newWordCountDigest(isLetter func(rune) bool) digestFunc {
	return func(dir string) (uint64, error) {
		return foldLines(dir, func(sum uint64, line []byte) uint64 {
			count := bytes.TrimFunc(line, func(r rune) bool { return r < '0' || r > '9' })
			return sum + parseNumber(count)*sumWordHashes(line, isLetter)
		})
	}
}

func isASCIILetter(r rune) bool { return r <= unicode.MaxASCII && unicode.IsLetter(r) }

func sumWordHashes(text []byte, isLetter func(rune) bool) (sum uint64) {
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return !isLetter(r) }) {
		sum += hashBytes(word)
	}
	return sum
}

// newTotalsCheck returns a check that the results are "key total" lines. Each input
// line is split at separator, and adds amount(rest) to its key.
func newTotalsCheck(separator string, amount func(rest []byte) uint64) resultCheck {
	newTotalsDigest := func(separator string, amount func([]byte) uint64) digestFunc {
		return func(dir string) (uint64, error) {
			return foldLines(dir, func(sum uint64, line []byte) uint64 {
				key, rest, _ := bytes.Cut(line, []byte(separator))
				return sum + hashBytes(key)*amount(rest)
			})
		}
	}
	return compareWithInput(newTotalsDigest(separator, amount), newTotalsDigest(" ", parseNumber))
}

func parseLastNumber(b []byte) uint64 { return parseNumber(b[bytes.LastIndexByte(b, ' ')+1:]) }

// parseNumber parses b as a decimal. Invalid input yields 0, which causes a digest
// mismatch.
func parseNumber(b []byte) uint64 {
	n, _ := strconv.ParseUint(string(b), 10, 64)
	return n
}

// digestKeySet is like digestLineSet, for the text before the first space of each
// line.
func digestKeySet(dir string) (uint64, error) {
	return foldLines(dir, func(sum uint64, line []byte) uint64 {
		key, _, _ := bytes.Cut(line, []byte(" "))
		return sum + hashBytes(key)
	})
}

// checkJoin compares the results with the output of join(1) on in/left and in/right.
func checkJoin(t *trial) error {
	if err := t.runScript(`mkdir expected; sort in/left >left; sort in/right | join -t "$(printf '\t')" left - >expected/rows`); err != nil {
		return err
	}
	expected, err := digestLineSet(t.resolvePath("expected"))
	if err != nil {
		return err
	}
	return verifyDigest(t, digestLineSet, expected, "join(1)")
}
