// Package command runs shell commands that speak the Hadoop Streaming protocol.
package command

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mapreduce/mr/internal/progress"
)

// A Role is the role of a command in a job.
type Role int

// The roles.
const (
	Mapper Role = iota
	Combiner
	Reducer
	Decoder
)

func (s Role) String() string { return [...]string{"mapper", "combiner", "reducer", "decoder"}[s] }

// A Command is one run of a mapper, combiner, reducer or decoder. Count, Status, Stderr and
// Tracker may be nil.
type Command struct {
	Line                 string  // for sh -c
	Direct               *Direct // if not nil, it is run instead, and Line only appears in messages
	Role                 Role
	InputName            string // the name of the file that a mapper reads
	Partition            int    // the index of the mapper, map task or partition
	Attempt              string
	Params               map[string]string // each becomes MR_PARAM_NAME
	RemoteFilesDirectory string            // becomes MR_REMOTE_FILES, unless it is empty

	Stdin *os.File // if not nil, the command reads it directly

	// AddCounter and Status get the command's reporter: lines, on one goroutine. A
	// counter's name is GROUP.NAME. An error of Count fails the command.
	AddCounter func(name string, n int64) error
	SetStatus  func(text string)
	// Stderr receives the rest of its standard error, up to a second late. It does not
	// receive the final output of a command that fails, which is in the error, or of one
	// that is cancelled, perhaps because another attempt failed with the same message.
	Stderr io.Writer

	// Tracker is marked when the command reads stdin or writes to stdout or stderr.
	Tracker *progress.Tracker
}

// Run runs the command until its shell has exited and its stdout is at EOF. When it
// returns, all callbacks have finished and all descendants have been killed.
//
// feed writes the command's input, on a goroutine of its own. Writes are not
// buffered, so they should be large. They fail only once parent has ended or consume
// has failed: what the command does not read is discarded. So feed sees all of
// its input, and its error, which may be the cause of the command's, takes precedence.
//
// consume gets the output on the calling goroutine, in blocks of whole lines that
// each end in LF. A block is valid until consume returns.
//
// Errors of feed and consume, and the cause of parent, are returned unchanged.
func (c *Command) Run(parent context.Context, feed func(stdin io.Writer) error, consume func(block []byte) error) error {
	return c.run(parent, feed, func(stdout io.Reader, m *monitor) error {
		return c.readStdout(stdout, func(block []byte) error {
			m.isConsuming.Store(true)
			defer m.isConsuming.Store(false)
			return consume(block)
		})
	})
}

// run is [Command.Run] with consume reading stdout itself.
func (c *Command) run(parent context.Context, feed func(stdin io.Writer) error, consume func(stdout io.Reader, m *monitor) error) error {
	if parent.Err() != nil {
		return context.Cause(parent)
	}
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	var script script
	if c.Direct == nil {
		script = newScript(c.Line)
	}
	p, err := c.startProcess(ctx, script)
	if err != nil {
		return fmt.Errorf("starting the %v `%s`: %w", c.Role, c.Line, c.Direct.describeStartError(err))
	}
	defer p.closePipes()
	defer context.AfterFunc(ctx, p.interruptPipes)()
	m := &monitor{process: p, onProgress: c.markProgress, acceptsExit: c.Direct.acceptsExit}

	var wg sync.WaitGroup
	wg.Go(func() {
		if err := feed(&stdinWriter{ctx, p.stdin, m.recordIO}); err != nil {
			fail(err)
			p.Kill() // before it reads EOF and treats its input as complete
		}
		p.stdin.Close()
	})
	stderr := stderrLog{destination: c.Stderr}
	wg.Go(func() {
		if err := c.readStderr(&pipeReader{pipe: p.stderr, onProgress: c.markProgress}, &stderr); err != nil {
			fail(c.newFailureError(err, ""))
		}
	})
	var failures stageFailures
	if p.reports != nil {
		wg.Go(func() {
			if failures = script.readReports(&pipeReader{pipe: p.reports, onProgress: c.markProgress}); failures.truncated != nil {
				p.Kill()
			}
		})
	}
	var exitErr error
	stdoutDone := make(chan struct{})
	wg.Go(func() {
		exitErr = m.waitForExit(stdoutDone)
		p.Close()
		p.interruptPipes()
	})

	if err := consume(&pipeReader{pipe: p.stdout, onProgress: m.recordIO}, m); err != nil {
		fail(err)
	}
	close(stdoutDone)
	wg.Wait()
	if ctx.Err() != nil {
		stderr.flushPending(parent.Err() == nil)
		return context.Cause(ctx)
	}
	err = failures.selectError(exitErr, &stderr)
	stderr.flushPending(err == nil)
	if err != nil {
		return c.newFailureError(err, stderr.tail.String())
	}
	return nil
}

func (c *Command) buildEnvironment() []string {
	env := os.Environ()
	if c.Role != Decoder {
		env = append(env,
			"mapreduce_task_partition="+strconv.Itoa(c.Partition),
			"mapreduce_task_ismap="+strconv.FormatBool(c.Role != Reducer),
			"mapreduce_task_attempt_id="+c.Attempt)
	}
	if c.InputName != "" {
		env = append(env, "mapreduce_map_input_file="+c.InputName, "map_input_file="+c.InputName)
	}
	if c.RemoteFilesDirectory != "" {
		env = append(env, "MR_REMOTE_FILES="+c.RemoteFilesDirectory)
	}
	// Sorted, so that the result is deterministic if two names map to one variable.
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		env = append(env, "MR_PARAM_"+FormatVariableName(name)+"="+c.Params[name])
	}
	if c.Direct != nil {
		env = append(append(env, "PWD="+c.Direct.Directory), c.Direct.Env...)
	}
	return env
}

// FormatVariableName returns name with _ for all but ASCII letters and digits.
func FormatVariableName(name string) string { return strings.Map(toIdentifierRune, name) }

// toIdentifierRune replaces a rune that is invalid in the name of a shell variable.
func toIdentifierRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}

func (c *Command) markProgress() {
	if c.Tracker != nil {
		c.Tracker.Mark()
	}
}
