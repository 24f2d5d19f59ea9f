package command

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
)

// The shell discards the status of every stage of a pipeline but the last. Not
// every /bin/sh has pipefail, and pipefail neither sees `crash | sort; echo done`
// nor accepts `cat | head -1`. So each such stage is wrapped in a subshell whose
// EXIT trap reports a failure on a separate descriptor.
//
// The wrapper keeps the stage's stdout open. To learn whether the next stage has
// stopped reading, the trap writes a newline to it. If that succeeds the attempt
// fails, so the newline never reaches a result.
const (
	// _mr_enter STATUS INDEX ACCEPTED_STATUS returns STATUS, to preserve $?.
	stageFunctions = `_mr_enter() { trap "_mr_exit \$? $2 $3" EXIT; return "$1"; }; ` +
		`_mr_exit() { case $1 in 0|"$3") return 0;; esac; trap '' PIPE; ` +
		`if (echo) 2>/dev/null; then echo "$2 $1 false" >&%[1]d; else echo "$2 $1 true" >&%[1]d; fi; }; `
	// The leading space prevents "((" and "$((", which start arithmetic.
	stagePrefix = " ( _mr_enter $? %d %d && :; ( "
	stageSuffix = " ) )"
	// pipefailPrefix is for syntax beyond POSIX. Shells that accept it have pipefail.
	pipefailPrefix = "command set -o pipefail 2>/dev/null; "
)

// A script is a command line, instrumented to report its failed stages.
type script struct {
	line     string
	text     string // for sh -c
	stages   []stage
	reportFD int // used only if there are stages
}

func newScript(line string) script {
	s := script{line: line, text: line}
	if !strings.Contains(line, "|") {
		return s
	}
	stages, ok := findStages(line)
	if s.reportFD = findUnusedFD(line); !ok || s.reportFD < 0 {
		s.text = pipefailPrefix + line
		return s
	}
	if s.stages = stages; len(stages) == 0 {
		return s
	}

	type insertion struct {
		offset int
		text   string
	}
	var insertions []insertion
	for index, stage := range stages {
		acceptedStatus := 0
		if stage.isPredicate {
			acceptedStatus = 1
		}
		insertions = append(insertions, insertion{stage.start, fmt.Sprintf(stagePrefix, index, acceptedStatus)}, insertion{stage.end, stageSuffix})
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var text strings.Builder
	fmt.Fprintf(&text, stageFunctions, s.reportFD)
	offset := 0
	for _, next := range insertions {
		text.WriteString(line[offset:next.offset] + next.text)
		offset = next.offset
	}
	s.text = text.String() + line[offset:]
	return s
}

// findUnusedFD returns a descriptor that line does not redirect, or -1. POSIX
// guarantees only those up to 9. Scripts prefer 3 to 5 and 9, so those come last.
func findUnusedFD(line string) int {
	for _, digit := range "7685493" {
		if !strings.Contains(line, string(digit)+"<") && !strings.Contains(line, string(digit)+">") {
			return int(digit - '0')
		}
	}
	return -1
}

// A stageError is the failure of a stage.
type stageError struct {
	stage        string
	status       int  // 128+N for signal N
	readerClosed bool // the next stage had already stopped reading
}

func (e *stageError) Error() string {
	return fmt.Sprintf("pipeline stage `%s`: exit status %d", e.stage, e.status)
}

// stageFailures holds the first failure of each class that a script has reported.
type stageFailures struct {
	truncated *stageError // the next stage was still reading
	late      *stageError // it was not, so EPIPE may be the cause
}

// readReports reads the reports of s until EOF, or until one means that the
// attempt has failed.
func (s script) readReports(reports io.Reader) (failures stageFailures) {
	for lines := bufio.NewScanner(reports); lines.Scan(); {
		var index uint
		e := new(stageError)
		if _, err := fmt.Sscan(lines.Text(), &index, &e.status, &e.readerClosed); err != nil || index >= uint(len(s.stages)) {
			continue // the command itself wrote to the descriptor
		}
		e.stage = s.line[s.stages[index].start:s.stages[index].end]
		if !e.readerClosed {
			failures.truncated = e
			break
		}
		// A stage with redirected stderr cannot show that EPIPE was the cause. Its
		// reader did not see EOF, so the output is complete in either case.
		isSIGPIPE := e.status > 128 && e.status%128 == int(syscall.SIGPIPE)
		if failures.late == nil && !isSIGPIPE && !strings.Contains(e.stage, "2>") {
			failures.late = e
		}
	}
	return failures
}

// selectError returns the error of a script whose shell ended with exitErr.
// Programs that ignore SIGPIPE, such as Python, exit with an ordinary status after
// EPIPE. They either name it on stderr or, as Python's manual recommends, exit 1
// without a message.
func (f stageFailures) selectError(exitErr error, stderr *stderrLog) error {
	switch {
	case f.truncated != nil:
		return f.truncated
	case exitErr == nil && f.late != nil && !stderr.sawBrokenPipe && (f.late.status != 1 || stderr.tail.String() != ""):
		return f.late
	}
	return exitErr
}
