package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestParseArguments(t *testing.T) {
	for line, expected := range map[string]string{
		"a b":            "a b",
		"-n 1 a - b":     "a - b",
		"a -n=1 b --n 2": "a b",
		"a -- -n 1 --":   "a -n 1 --",
		"-- a -n":        "a -n",
		"a -n 1 --":      "a",
	} {
		c := New("test", "")
		c.AddCountFlag(new(int), "n", 1, "")
		if actual, err := c.parseArguments(strings.Fields(line)); err != nil || !slices.Equal(actual, strings.Fields(expected)) {
			t.Errorf("%s: got %q, %v; expected %s", line, actual, err, expected)
		}
	}
}

func TestParseAndFormatSize(t *testing.T) {
	for text, expected := range map[string]int64{
		"1": 1, "100B": 100, "64k": 64 << 10, "256M": 256 << 20, "256MB": 256 << 20, "1.5GiB": 3 << 29, "2T": 2 << 40,
		"": 0, "0": 0, "0.5": 0, "-1": 0, "M": 0, "1e3": 0, "1 M": 0, "1P": 0, "9999999999T": 0,
	} {
		actual, err := parseSize(text)
		if actual != expected || (err != nil) != (expected == 0) {
			t.Errorf("%q: got %d, %v; expected %d", text, actual, err, expected)
		}
		if reparsed, _ := parseSize(formatSize(expected)); reparsed != expected {
			t.Errorf("%d is shown as %s", expected, formatSize(expected))
		}
	}
}
