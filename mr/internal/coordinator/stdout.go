package coordinator

import (
	"context"
	"fmt"
	"io"

	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/status"
)

// StandardOutput is the Config.Out of a job whose results go to Config.Stdout.
const StandardOutput = "-"

// FinishOutput must follow [Coordinator.Run], with its return values. If the results go to
// Config.Stdout, it writes them and removes the temporary directory. The workers have
// been dismissed by then, so that they do not wait for a slow reader. If ctx ends, it
// does not wait for a blocked write.
func (c *Coordinator) FinishOutput(ctx context.Context, summary *status.Summary, jobErr error) (*status.Summary, error) {
	o := c.output
	if o.temporary == nil {
		return summary, jobErr
	}
	defer func() { o.logCleanupError(o.temporary.Remove()) }()
	if jobErr != nil {
		return nil, jobErr
	}
	namedoutput.LogLines(c.job.Log, manifest.SkippedFile, string(c.plan.formatSkippedLines()))
	if err := logNamedOutputs(ctx, c.plan, o.dir); err != nil {
		return nil, fmt.Errorf("printing the named outputs: %w", err)
	}
	var sum kvfile.Sum
	assembler, done := newResultAssembler(c.plan, o.dir, c.job.getOutputOptions()), make(chan error, 1)
	go func() { done <- assembler.writeAll(ctx, io.MultiWriter(c.job.Stdout, &sum)) }()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("writing the results: %w", err)
		}
	}
	summary.Files = []status.File{{Name: StandardOutput, Bytes: sum.Bytes, CRC32C: sum.CRC}}
	return summary, nil
}
