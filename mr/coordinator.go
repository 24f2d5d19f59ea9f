package mr

import (
	"context"
	"net"

	"mapreduce/mr/internal/coordinator"
	"mapreduce/mr/internal/disk"
)

// A Coordinator plans one job, assigns its tasks to the workers that connect,
// commits their output, and publishes the results.
type Coordinator struct{ engine *coordinator.Coordinator }

// NewCoordinator lists the job's inputs, starts to listen and locks the output
// directory. The caller must then call [Coordinator.Run], which releases them.
func NewCoordinator(job Job) (*Coordinator, error) {
	return NewCoordinatorContext(context.Background(), job)
}

// NewCoordinatorContext is [NewCoordinator] with a context that can cancel the listing.
func NewCoordinatorContext(ctx context.Context, job Job) (*Coordinator, error) {
	endpoint, err := resolveEndpoint(job.Addr, job.KeyFile)
	if err != nil {
		return nil, err
	}
	return newCoordinator(ctx, &job, disk.Disk{}, endpoint.Listen)
}

// newCoordinator fills in the defaults of job, and creates its coordinator.
func newCoordinator(ctx context.Context, job *Job, d disk.Disk, listen func() (net.Listener, error)) (*Coordinator, error) {
	explicitReduces := job.Reduces
	if err := job.applyDefaults(); err != nil {
		return nil, err
	}
	engine, err := coordinator.New(ctx, coordinator.Config(*job), d, listen)
	if err != nil {
		return nil, err
	}
	engine.LimitResultFiles(explicitReduces)
	return &Coordinator{engine}, nil
}

// Run runs the job to its end, and can be called once. If ctx ends first, Run
// returns its cause; the job can then be resumed, and its workers wait for that.
func (c *Coordinator) Run(ctx context.Context) (*Summary, error) {
	summary, err := c.engine.Run(ctx)
	return c.engine.FinishOutput(ctx, summary, err)
}

// Addr returns the address at which workers find the coordinator.
func (c *Coordinator) Addr() string { return c.engine.GetAddress() }

// Snapshot returns the state of the job, at any time. With detail, it lists every
// attempt and partition.
func (c *Coordinator) Snapshot(detail bool) Snapshot { return c.engine.GetSnapshot(detail) }

// ReadsFile reports whether path is a regular file that is one of the job's inputs
// or of Job.Files, under any name.
func (c *Coordinator) ReadsFile(path string) bool { return c.engine.ReadsFile(path) }
