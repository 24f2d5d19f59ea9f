package cmd_test

import (
	"fmt"
	"strings"
	"testing"
)

const rejectingApp = `package main

import "errors"

type Task interface{ Emit(key, value []byte) }

func Map(t Task, line []byte) error {
	if string(line) != "valid" {
		return errors.New("the line does not match the expected format of this app")
	}
	t.Emit(line, nil)
	return nil
}

func main() {}
`

// In both cases the report of the only map task exceeds 64 MiB.
func TestLargeReportOfSkippedLines(t *testing.T) {
	for lineCount, lineLength := range map[int]int{1100: 64 << 10, 1_000_000: 10} {
		t.Run(fmt.Sprint(lineCount), func(t *testing.T) {
			var text, expected strings.Builder
			for index := range lineCount {
				line := fmt.Sprintf("%0*d\n", lineLength, index)
				text.WriteString(line)
				fmt.Fprintf(&expected, "in\t%d\tthe line does not match the expected format of this app\t%s", index+1, line)
			}
			env := newTestEnvironment(t, map[string]string{"job.go": rejectingApp, "in": text.String() + "valid\n", "expected": expected.String()})
			env.expectOutput("mrrun -workers 1 -split 1G -skip-bad 1000000 -out out job.go in; cmp out/_SKIPPED expected; cat out/mr-out-*", "valid\n")
		})
	}
}
