package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
)

// A Direct describes a program that is run without a shell.
type Direct struct {
	Args      []string // the program and its arguments
	Directory string   // the working directory, which is searched for the program before PATH
	Env       []string // NAME=VALUE; these override all other variables
	// IgnoresExitStatus accepts every exit status. Termination by a signal still fails.
	IgnoresExitStatus bool
}

// FindProgram returns the path of the program name for a process in directory.
func FindProgram(directory, name string) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	path, err := exec.LookPath(directory + "/" + name)
	if err != nil && filepath.Base(name) == name {
		return exec.LookPath(name)
	}
	return path, err
}

// newCmd returns the command of d. With usesShell, the program is a script without a #! line.
func (d *Direct) newCmd(usesShell bool) (*exec.Cmd, error) {
	path, err := FindProgram(d.Directory, d.Args[0])
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{shell, path}, d.Args[1:])
	if !usesShell {
		args = args[1:]
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = d.Directory
	return cmd, nil
}

// acceptsExit reports whether err, the result of waiting for the program, counts as success.
func (d *Direct) acceptsExit(err error) bool {
	exit, isExit := errors.AsType[*exec.ExitError](err)
	return d != nil && d.IgnoresExitStatus && isExit && exit.Exited()
}

// describeStartError returns err without the program's path, which differs for each
// attempt, and with advice if the program exists although err says otherwise.
func (d *Direct) describeStartError(err error) error {
	pathErr, hasPath := errors.AsType[*fs.PathError](err)
	switch {
	case d == nil || !hasPath:
		return err
	case errors.Is(err, fs.ErrNotExist) && isFile(pathErr.Path):
		return fmt.Errorf("%w (the interpreter in its #! line is missing, or that line ends in CRLF)", pathErr.Err)
	}
	return pathErr.Err
}

// formatExitHint returns advice for an exit status that has a common cause, or "".
func (d *Direct) formatExitHint(status int, stderr string) string {
	switch {
	case slices.ContainsFunc(d.Args[1:], func(arg string) bool { return arg == "|" || arg == "&&" || arg == ">" }):
		return `no shell interprets the command; write bash -c "COMMAND" to use one`
	case status == 1 && stderr == "" && isGrep(d.Args[0]):
		return "grep exits 1 when no line matches; if that is no error, give -D stream.non.zero.exit.is.failure=false"
	}
	return ""
}
