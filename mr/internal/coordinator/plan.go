package coordinator

import (
	"fmt"
	"slices"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/workdir"
)

// The parameters of the default split size. Several splits for each worker balance the
// end of the stage, and make a lost attempt cheap. Fewer, larger ones combine better
// and create fewer files.
const (
	splitsPerCombiningWorker = 2
	splitsPerWorker          = 8
	minSplitSize             = 512 << 10
	minBytesPerPartition     = 128 << 10 // mapping less costs less than the partition's file does
	minAssumedPartitions     = 10
	maxSplitSize             = 64 << 20 // exceeded only to stay within the next two limits
	maxMapTasks              = 4096
	maxSegments              = 1 << 23 // maps times partitions; the coordinator keeps a record of each

	// With more partitions, or a remote work directory, a map packs its output into one file.
	maxUnpackedPartitions = 64

	cachedSplitSize = 8 << 20 // with a cache: the input that is mapped again for one change

	// Up to these numbers of input files, each gets its own task however small it is.
	maxUngroupedFiles       = 1000 // if the app prefers that
	maxUngroupedCachedFiles = 256  // with a cache
)

// A plan is the stages of a job. It is built when the first worker registers or, if the app
// has a driver, as that calls for stages.
type plan struct {
	job         *job
	jobID       string
	app         protocol.AppDescriptor
	stages      []*stage      // in running order; the last writes the results
	inputs      *inputTracker // nil if the app has several stages
	sources     []*input.SequentialSource
	skipped     skipCounter
	outputNames namedoutput.Registry
	isResumable bool
	isPublished bool // an earlier run has completed the job

	// These are set if the app has several stages.
	fileInputs  map[stageInputID]fileInput
	workerCount int
}

func newPlan(j *job, start *workdir.JobStart, app protocol.AppDescriptor, stageInputs []stageInput) *plan {
	p := &plan{
		job: j, jobID: start.Job, app: app, isResumable: app.IsReusable && !j.readsStream(),
		fileInputs: map[stageInputID]fileInput{}, workerCount: start.WorkerCount,
	}
	for index, in := range stageInputs {
		p.fileInputs[in.id] = fileInput{in.files, start.InputPolicies[index]}
	}
	return p
}

// planSingleStage returns the stages of an app that has one map and reduce.
func (p *plan) planSingleStage(services *taskServices, dir *workdir.Directory, start *workdir.JobStart) []*stage {
	partitionCount := p.job.getPartitionCount(p.app.Traits)
	files := p.planFiles(services, dir, fileInput{p.job.inputs, workdir.InputPolicy{Split: start.SplitPolicy, Source: start.SourcePolicy}}, p.app.Traits)
	pipeline := &pipeline{services: services, partitionCount: partitionCount}
	_, maps := pipeline.addInput(files, p.app.Traits, sampleStageName, mapStageName)
	stages := slices.Concat(pipeline.samples, pipeline.maps)
	if partitionCount > 0 {
		packs := partitionCount > maxUnpackedPartitions || fspath.IsURL(dir.GetWorkDirectory())
		maps.output = partitionedOutput{dir: dir, partitionCount: partitionCount, packs: packs}
		stages = append(stages, pipeline.newReduce(reduceStageName, p.app.Traits.ReducesByKey))
	}
	p.inputs, stages[len(stages)-1].output = files.tracker, resultOutput{dir}
	return stages
}

// A fileInput is the files that one Map reads, and how they are divided.
type fileInput struct {
	files  []input.File
	policy workdir.InputPolicy
}

// A filePlan is the [mapSource] of a fileInput.
type filePlan struct {
	input.Plan
	services  *taskServices
	dir       *workdir.Directory
	readsRows bool
	tracker   *inputTracker // of its map stage
}

func (p *plan) planFiles(services *taskServices, dir *workdir.Directory, in fileInput, traits program.Traits) *filePlan {
	files := &filePlan{Plan: input.PlanInputs(in.files, in.policy.Split, in.policy.Source, p.job.Decoder), services: services, dir: dir, readsRows: traits.ReadsRows}
	for _, source := range files.Sources {
		source.Directory = fmt.Sprintf("%s/source-%d", dir.GetInputDirectory(), len(p.sources))
		p.sources = append(p.sources, source)
	}
	return files
}

func (f *filePlan) newSampleStage(name string, partitionCount int) *stage {
	s := &stage{name: name, operation: sampleOperation{f.Splits, partitionCount}, output: partitionedOutput{dir: f.dir}, isAdvisory: true}
	s.addTasks(len(f.Splits), f.services)
	s.addFeeders(f.Sources, f.services)
	return s
}

func (f *filePlan) newMapStage(name string, partitionCount int, samples *[]*stage) *stage {
	j, s := f.services.job, &stage{name: name}
	f.tracker = newInputTracker(j, f.Splits, s)
	s.operation = &mapOperation{splitList: f.Splits, partitionCount: partitionCount, skipLimit: j.SkipBad, inputs: f.tracker, samples: samples}
	s.addTasks(len(f.Splits), f.services)
	if s.addFeeders(f.Sources, f.services); f.readsRows {
		s.linkRowTasks(f.Splits)
	}
	return s
}

// chooseSplitPolicy returns how the inputs of a new job are divided into map tasks.
func chooseSplitPolicy(j *job, app protocol.AppDescriptor) input.SplitPolicy {
	usesCache := j.Cache != "" && app.IsReusable
	policy := input.SplitPolicy{
		TargetWeight:     j.Split,
		CanSplitFiles:    (j.canSplitText(app.Traits) || app.Traits.SplittableAbove > 0) && app.Traits.Decoder == "",
		MaxWholeFileSize: app.Traits.SplittableAbove,
		IsolateFiles:     app.Traits.PrefersTaskPerFile && len(j.inputs) <= maxUngroupedFiles || usesCache && len(j.inputs) <= maxUngroupedCachedFiles,
		IsStable:         usesCache,
	}
	if policy.TargetWeight > 0 {
		return policy
	}
	totalSize, partitionCount := input.EstimateWeight(j.inputs), j.getPartitionCount(app.Traits)
	maxTasks := int64(min(maxMapTasks, max(maxSegments/max(partitionCount, 1), 1)))
	if usesCache {
		// The size must not follow every change of the input.
		for policy.TargetWeight = cachedSplitSize; totalSize/policy.TargetWeight > maxTasks; policy.TargetWeight *= 2 {
		}
		return policy
	}
	sizePerWorker := totalSize/int64(max(j.Workers, 2)) + 1
	tasksPerWorker := min(sizePerWorker/(minBytesPerPartition*int64(max(partitionCount, minAssumedPartitions))), splitsPerWorker)
	if app.Traits.HasCombineFunc && sizePerWorker > maxSplitSize {
		tasksPerWorker = 0 // each task writes every key that it has seen, so fewer tasks write less
	} else if app.Traits.HasCombineFunc {
		tasksPerWorker = min(tasksPerWorker, splitsPerCombiningWorker)
	}
	tasksPerWorker = max(tasksPerWorker, (sizePerWorker+maxSplitSize-1)/maxSplitSize)
	policy.TargetWeight = max(sizePerWorker/tasksPerWorker+1, totalSize/maxTasks+1)
	if !app.Traits.StartsProcessPerFile {
		policy.TargetWeight = max(policy.TargetWeight, minSplitSize)
	}
	return policy
}

// warnOfIneffectiveOptions logs the options that do less for this app than the user may expect.
func warnOfIneffectiveOptions(j *job, p *plan, policy input.SplitPolicy) {
	traits, mapCount := p.app.Traits, len(p.inputs.filesByTask)
	if traits.SplittableOnRequest && j.Split == 0 && traits.Decoder == "" && len(p.sources) == 0 && !policy.CanSplitFiles && mapCount < j.Workers {
		policy.CanSplitFiles, policy.TargetWeight = true, max(policy.TargetWeight, minSplitSize)
		if len(input.PlanSplits(j.inputs, policy)) > mapCount {
			j.logf("a mapper command gets whole files, so only %d of %d workers can map and the rest are idle; if it can start at any line, give -split %dM",
				mapCount, j.Workers, max(policy.TargetWeight>>20, 1))
		}
	}
	switch {
	case j.Cache == "":
	case !p.app.IsReusable:
		j.logf("the cache is not used, because the app has no ID that identifies its version")
	case traits.TotalOrder && j.getPartitionCount(traits) > 1:
		j.logf("with total order the partitions depend on all of the input, so the cache helps only while that is unchanged")
	}
	if j.SkipBad > 0 && !traits.CanSkipRecords {
		j.logf("-skip-bad has no effect: only a record-form app is given its lines one by one")
	}
}

// countCommits returns how many tasks have been committed, and how many there are, without the driver's.
func (p *plan) countCommits() (commitCount, taskCount int) {
	for _, s := range p.stages {
		for _, t := range s.tasks {
			if taskCount++; t.commit.Load() != nil && !s.isDriver {
				commitCount++
			}
		}
	}
	return commitCount, taskCount
}

func (p *plan) hasCommits() bool {
	commitCount, _ := p.countCommits()
	return commitCount > 0
}

func (p *plan) logRestoredTasks() {
	commitCount, taskCount := p.countCommits()
	p.job.logf("resuming an earlier run, which did %d of %d tasks", commitCount, taskCount)
}
