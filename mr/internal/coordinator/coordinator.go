// Package coordinator runs the control side of one job: it plans the tasks, assigns
// them to workers, commits their output and publishes the results. It never loads an app.
//
// Locks are taken in one order: a task, a task of an earlier stage, a feeder, and then one
// of the scheduler (and within it the health tracker), the statistics or the work directory.
// None is held while waiting for a worker or a timer.
package coordinator

import (
	"context"
	"net"
	"slices"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/status"
)

// A Coordinator owns the components of a job, and leads them through its life cycle.
type Coordinator struct {
	job        *job
	listener   net.Listener
	output     *outputDirectory
	recovery   *recovery
	registry   *workerRegistry
	scheduler  *scheduler
	cache      *cacheManager
	statistics *jobStatistics
	plan       *plan // nil until the first worker has registered
}

// New lists the inputs, calls listen and locks the output directory. The caller must
// then call [Coordinator.Run], which releases them. ctx can cancel the listing.
func New(ctx context.Context, config Config, d disk.Disk, listen func() (net.Listener, error)) (*Coordinator, error) {
	j, err := newJob(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Coordinator{job: j, statistics: newJobStatistics(config.Out), cache: newCacheManager(j)}
	if c.listener, err = listen(); err != nil {
		return nil, err
	}
	if c.output, c.recovery, err = openOutputDirectory(ctx, j, d); err != nil {
		c.listener.Close()
		return nil, err
	}
	health := newHealthTracker(config.Deadline)
	c.scheduler = newScheduler(j, health)
	c.registry = newWorkerRegistry(j, c.output.dir, c.recovery, health, c.statistics)
	return c, nil
}

// GetAddress returns the address of the listener.
func (c *Coordinator) GetAddress() string { return c.listener.Addr().String() }

// GetSnapshot returns the job's state. With detail, it lists attempts and partitions.
func (c *Coordinator) GetSnapshot(detail bool) status.Snapshot {
	return c.statistics.getSnapshot(detail)
}

// ReadsFile reports whether path is an input or side input of the job, under any name.
func (c *Coordinator) ReadsFile(path string) bool { return c.job.readsFile(path) }

// Run runs the job to its end, and can be called once. If ctx ends first, Run returns
// its cause and tells the workers no outcome, so that they wait for the job to resume.
func (c *Coordinator) Run(ctx context.Context) (*status.Summary, error) {
	c.job.ctx, c.job.stop = context.WithCancelCause(ctx)
	server := newServer(c.job, c.listener, c.registry, c.scheduler)
	summary, err := c.runJob(server)
	c.job.stop(err)
	c.statistics.finishJob(err)
	switch {
	case err == nil:
		server.announceOutcome(protocol.JobOutcome{State: status.Succeeded})
	case ctx.Err() == nil:
		server.announceOutcome(protocol.JobOutcome{State: status.Failed, Error: err.Error()})
	}
	server.shutDown()
	c.job.background.Wait()
	c.plan.removeChunks()
	c.output.release(c.plan, err)
	c.cache.trimStore()
	return summary, c.output.addResumeHint(c.plan, err)
}

// runJob waits for the first AppDescriptor, builds the plan, runs each stage and
// publishes the results.
func (c *Coordinator) runJob(server *server) (*status.Summary, error) {
	server.acceptConnections()
	app, err := c.registry.waitForFirstWorker()
	if err != nil {
		return nil, err
	}
	if err := c.planJob(app); err != nil {
		return nil, err
	}
	if err := c.runStages(); err != nil {
		return nil, err
	}
	if c.plan.isPublished {
		return c.plan.summarizeResults(c.statistics), nil
	}
	return c.output.publishResults(c.plan, c.statistics)
}

// runStages runs the stages of the plan or, if the app has a driver, those that it calls for.
func (c *Coordinator) runStages() error {
	if c.plan.app.Stages != nil {
		return c.runDriver()
	}
	if c.plan.isPublished {
		return nil
	}
	verifier := newVerifier(c.job, c.plan, c.output.dir, c.scheduler, c.cache)
	for _, s := range c.plan.stages {
		if err := c.scheduler.runStage(s, verifier.verifyReusedTasks); err != nil {
			return err
		}
	}
	return nil
}

// planJob resumes or starts the journal, builds the stages, and lets workers register.
func (c *Coordinator) planJob(app protocol.AppDescriptor) error {
	if err := input.CheckDecodable(c.job.inputs, app.Traits.ReadsRawBytes || app.Traits.Decoder != ""); err != nil {
		return err
	}
	if err := c.job.checkLimit(app.Traits); err != nil {
		return err
	}
	stageInputs, err := listStageInputs(c.job, app, c.output.dir)
	if err != nil {
		return err
	}
	start, isResumed, err := c.recovery.startJournal(app, stageInputs, c.output.checkOverwrite)
	if err != nil {
		return err
	}
	c.plan = newPlan(c.job, start, app, stageInputs)
	c.plan.isPublished = isResumed && c.recovery.history.Published
	c.statistics.startJob(app.Name)
	if app.Stages == nil {
		c.addStages(c.plan.planSingleStage(c.newTaskServices(c.job), c.output.dir, start), c.plan.isPublished)
		if isResumed {
			c.plan.logRestoredTasks()
		}
		warnOfIneffectiveOptions(c.job, c.plan, start.SplitPolicy)
	}
	c.cache.openStore(app)
	c.registry.setPlan(c.plan)
	return nil
}

func (c *Coordinator) newTaskServices(j *job) *taskServices {
	traits := c.plan.app.Traits
	return &taskServices{
		job: j, queue: c.scheduler, observer: c.statistics, health: c.scheduler.health,
		store:           &committer{j, c.output.dir, c.scheduler, c.statistics, c.cache, c.plan},
		progressTimeout: j.getProgressTimeout().GetLimit(traits), allowsEarlyBackup: traits.AllowsEarlyBackup,
	}
}

// addStages appends stages to the plan, and restores their commits; see [recovery.restoreCommits].
func (c *Coordinator) addStages(stages []*stage, isFollowed bool) (lastStartedIndex int) {
	c.plan.stages = append(c.plan.stages, stages...)
	c.scheduler.addStages(stages)
	c.statistics.addStages(slices.DeleteFunc(slices.Clone(stages), func(s *stage) bool { return s.isDriver }))
	return c.recovery.restoreCommits(stages, isFollowed, c.plan.isPublished)
}
