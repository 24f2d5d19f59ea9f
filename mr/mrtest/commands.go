package mrtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/counter"
)

// runCommandApp runs an app made of commands: the mapper once for each input, then
// the combiner and the reducer once each. Only a mapper is started without input.
func (r *jobRun) runCommandApp(ctx context.Context) error {
	if r.app.Hadoop != nil {
		return fmt.Errorf("%w: an app with Hadoop options runs only in the engine", errors.ErrUnsupported)
	}
	var mapped strings.Builder
	for i, in := range r.iterateInputs() {
		if !takesWholeFiles(r.app) {
			in.Text = normalizeLineEndings(in.Text)
		}
		mapper := command.Command{Line: r.app.Mapper, Role: command.Mapper, InputName: in.Name, Partition: i}
		if err := r.runCommand(ctx, mapper, in.Text, &mapped); err != nil {
			return err
		}
	}
	if r.job.MapOnly {
		r.results.addLines(mapped.String())
		return nil
	}

	pairs := r.parsePairs(mapped.String())
	if r.app.Combiner != "" {
		var combined strings.Builder
		combiner := command.Command{Line: r.app.Combiner, Role: command.Combiner}
		if err := r.runCommand(ctx, combiner, formatPairs(pairs), &combined); err != nil {
			return err
		}
		pairs = r.parsePairs(combined.String())
	}
	if r.app.Reducer != "" {
		var reduced strings.Builder
		reducer := command.Command{Line: r.app.Reducer, Role: command.Reducer}
		err := r.runCommand(ctx, reducer, formatPairs(pairs), &reduced)
		r.results.addLines(reduced.String())
		return err
	}
	for key, values := range pairs.iterateSorted() {
		for _, value := range values {
			r.printLine(key, "\t", value, false)
		}
	}
	return nil
}

// runCommand runs c on input, and appends what it prints to output.
func (r *jobRun) runCommand(ctx context.Context, c command.Command, input string, output *strings.Builder) error {
	if input == "" && c.Role != command.Mapper {
		return nil
	}
	c.Attempt = fmt.Sprintf("%v-%d", c.Role, c.Partition)
	c.Params, c.RemoteFilesDirectory = r.job.Params, r.job.remoteFilesDirectory
	c.AddCounter = func(name string, delta int64) error { return counter.Add(r.counters, name, delta) }
	c.Stderr = r.job.getStderr()
	writeInput := func(stdin io.Writer) error {
		_, err := io.WriteString(stdin, input)
		return err
	}
	return c.Run(ctx, writeInput, func(block []byte) error {
		output.Write(block)
		return nil
	})
}

func (r *jobRun) parsePairs(text string) groups {
	pairs := make(groups)
	for _, line := range splitLines(text) {
		key, value, _ := strings.Cut(line, "\t")
		pairs.add(key, value)
	}
	if r.app.SortValues {
		for _, values := range pairs {
			slices.Sort(values)
		}
	}
	return pairs
}

func formatPairs(pairs groups) string {
	var text strings.Builder
	for key, values := range pairs.iterateSorted() {
		for _, value := range values {
			text.WriteString(key + "\t" + value + "\n")
		}
	}
	return text.String()
}
