package command

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// newFailureError returns the error of a command that ended with err after printing stderr.
func (c *Command) newFailureError(err error, stderr string) error {
	var inputClause, details string
	if c.InputName != "" && c.Role != Decoder {
		inputClause = " on " + c.InputName // one task can hold many files
	}
	var advice string
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && c.Direct != nil {
		advice = c.Direct.formatExitHint(exit.ExitCode(), stderr)
	} else if ok {
		advice = formatHint(c.Line, exit.ExitCode(), stderr)
	} else if stage, ok := errors.AsType[*stageError](err); ok {
		if stage.status != 1 {
			advice = formatHint(stage.stage, stage.status, stderr)
		} else if stderr == "" {
			advice = "if that status is no error, write the stage as `{ STAGE || [ $? = 1 ]; }`"
		}
	}
	if advice != "" {
		details = " (" + advice + ")"
	}
	if stderr != "" {
		details += "\nits stderr ends:\n\t" + strings.ReplaceAll(stderr, "\n", "\n\t")
	}
	return fmt.Errorf("the %v `%s` failed%s: %w%s", c.Role, c.Line, inputClause, err, details)
}

// formatHint returns advice for an exit status that has a common cause, or "".
func formatHint(line string, status int, stderr string) string {
	words := splitWords(line)
	switch status {
	case 1:
		if stderr == "" && slices.ContainsFunc(words, func(w word) bool { return isGrep(w.text) }) {
			return "grep exits 1 when no line matches; if that is no error, end the command with `|| [ $? = 1 ]`"
		}
	case 126:
		return "a program is not executable: run chmod +x on it, or put its interpreter before it"
	case 127:
		for _, word := range words {
			w := word.text
			isNamedInStderr := strings.Contains(stderr, ": "+w+": ")
			if isNamedInStderr && isFile(w) && !strings.Contains(w, "/") {
				return "the shell does not look for programs in the current directory: write ./" + w
			}
			if isNamedInStderr && isFile(w) {
				return "the interpreter in the #! line of " + w + " is missing, or that line ends in CRLF"
			}
		}
		return "a program was not found: check its name, and that every worker has it"
	}
	return ""
}
