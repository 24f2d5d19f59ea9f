// Package cli is the command line that all commands share: flags, help, signals,
// messages and exit codes.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"text/tabwriter"

	"mapreduce/mr"
	"mapreduce/mr/status"
)

// A Command is one invocation of a program. Define its flags, with Flags or the Add
// methods, and then call [Command.RunAndExit].
type Command struct {
	Flags   *flag.FlagSet
	Printer *status.Printer // on standard error

	help string
}

// New returns a command whose -help prints help and then the flags.
func New(name, help string) *Command {
	c := &Command{Flags: flag.NewFlagSet(name, flag.ContinueOnError), Printer: status.NewPrinter(os.Stderr), help: help}
	c.Flags.SetOutput(io.Discard)
	return c
}

// Log prints a message prefixed with the command's name.
func (c *Command) Log(message string) { c.Printer.Printf("%s: %s", c.Flags.Name(), message) }

// RunAndExit parses args, calls run with the positional arguments, and exits: with 0 if run
// succeeds, 2 if its error is an [mr.ErrUsage], and 1 otherwise. SIGINT, SIGTERM and
// SIGHUP cancel ctx; a second signal terminates the process.
func (c *Command) RunAndExit(args []string, run func(ctx context.Context, args []string) error) {
	showVersion := c.Flags.Bool("version", false, "print the version and exit")
	args, err := c.parseArguments(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		err = c.printHelp(os.Stdout)
	case err != nil:
		err = c.NewUsageErrorf("%v", err)
	case *showVersion:
		_, err = fmt.Println(c.Flags.Name(), formatVersion())
	default:
		err = run(newSignalContext(), args)
	}
	if err == nil {
		os.Exit(0)
	}
	c.Log(err.Error())
	if errors.Is(err, mr.ErrUsage) {
		os.Exit(2)
	}
	os.Exit(1)
}

// parseArguments parses flags at any position before "--", and returns the positional
// arguments.
func (c *Command) parseArguments(args []string) (positional []string, _ error) {
	for {
		if err := c.Flags.Parse(args); err != nil {
			return nil, err
		}
		rest := c.Flags.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			return append(positional, rest...), nil
		}
		positional, args = append(positional, rest[0]), rest[1:]
	}
}

// NewUsageErrorf returns an error for a malformed command line, which points to -help.
func (c *Command) NewUsageErrorf(format string, args ...any) error {
	return WrapUsageError(fmt.Errorf("%s; see %s -help", fmt.Sprintf(format, args...), c.Flags.Name()))
}

// WrapUsageError marks err, unless it is nil, as an [mr.ErrUsage] without changing its text.
func WrapUsageError(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, mr.ErrUsage} }

func (c *Command) printHelp(w io.Writer) error {
	fmt.Fprintf(w, "%s\n\nFlags, before or after the other arguments:\n", c.help)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	c.Flags.VisitAll(func(f *flag.Flag) {
		argument, usage := flag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "0s", "false"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(table, "  -%s %s\t%s\n", f.Name, argument, usage)
	})
	return table.Flush()
}

// release is set by the linker: see the Makefile.
var release = "dev"

// formatVersion returns the release and the build settings that a plugin must match.
func formatVersion() string {
	text := fmt.Sprintf("%s %s %s/%s", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		text += " -race"
	}
	return text
}

// ErrInterrupted is the cause with which a signal cancels a command's context.
var ErrInterrupted = errors.New("interrupted")

func newSignalContext() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		<-signals
		signal.Stop(signals)
		cancel(ErrInterrupted)
	}()
	return ctx
}
