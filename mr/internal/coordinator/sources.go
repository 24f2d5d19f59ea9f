package coordinator

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/protocol"
	"mapreduce/mr/internal/taskresult"
)

// canDecode reports whether the coordinator can produce the text that the app expects. It
// runs only the decoder of its own command line.
func (j *job) canDecode(traits program.Traits) bool {
	return !traits.ReadsRawBytes && (traits.Decoder == "" || traits.Decoder == j.Decoder)
}

// checkLimit fails if the job has a limit, and the coordinator cannot count its records.
func (j *job) checkLimit(traits program.Traits) error {
	if j.Limit > 0 && !traits.ReadsRawBytes && !j.canDecode(traits) {
		return fmt.Errorf("-limit %d counts decoded records: give the coordinator the same -decoder as the workers", j.Limit)
	}
	return nil
}

// formatLimit returns the limit's part of the job's identity. It is empty without a limit,
// as in the journals that predate the option.
func (j *job) formatLimit() string {
	if j.Limit == 0 {
		return ""
	}
	return fmt.Sprint(" limit=", j.Limit)
}

// canSplitText reports whether the app can start at any record.
func (j *job) canSplitText(traits program.Traits) bool {
	return !traits.ReadsRawBytes && (traits.Splittable || traits.SplittableOnRequest && j.Split > 0)
}

// chooseSourcePolicy returns which inputs of a new job the coordinator reads itself, and how.
func chooseSourcePolicy(j *job, app protocol.AppDescriptor) input.SourcePolicy {
	traits := app.Traits
	policy := input.SourcePolicy{ChunkSize: j.Split, CanSplitMembers: j.canSplitText(traits), IsRaw: !j.canDecode(traits)}
	policy.AllowsLongLines = traits.ReadsWholeFiles || app.ReadsWords || traits.ReadsRows
	policy.ReadsRows, policy.RowFormat, policy.ColumnNames = traits.ReadsRows, uint8(traits.RowFormat), traits.ColumnNames
	policy.UsesDecoder = !policy.IsRaw && traits.Decoder != ""
	if policy.IsRaw {
		policy.FileLimit = j.Limit // a record is a file
	} else {
		policy.RecordLimit = j.Limit
	}
	if policy.RecordLimit == 0 {
		policy.FileIndexes = policy.SelectSources(j.ctx, j.inputs, max(j.Workers, 2), max(runtime.GOMAXPROCS(0), 2))
	}
	return policy
}

// addFeeders gives s a feeder for each of sources. The planned tasks must have been added.
func (s *stage) addFeeders(sources []*input.SequentialSource, services *taskServices) {
	for index, source := range sources {
		s.feeders = append(s.feeders, &feeder{
			taskServices: services, stage: s, source: source, firstIndex: len(s.plannedTasks) + index, indexStride: len(sources),
			waitingChunks: make(chan struct{}, maxWaitingChunks), tasks: map[int]*task{}, requested: map[int]bool{},
		})
	}
}

// restoreTask returns the task of a commit from the journal, and creates it if it reads a chunk.
func (s *stage) restoreTask(commit *taskresult.Commit) *task {
	offset := commit.Task - len(s.plannedTasks)
	if offset < 0 {
		return s.plannedTasks[commit.Task]
	}
	f, chunkIndex := s.feeders[offset%len(s.feeders)], offset/len(s.feeders)
	if t := f.tasks[chunkIndex]; t != nil {
		return t
	}
	return f.addTask(chunkIndex, commit.BytesIn, commit.InputDigest)
}

// requestDiscovery returns whether a source of s may have chunks without a task.
func (s *stage) requestDiscovery() (isRequested bool) {
	for _, f := range s.feeders {
		isRequested = f.requestDiscovery() || isRequested
	}
	return isRequested
}

// collectTasks updates s.tasks with the tasks that its feeders have added.
func (s *stage) collectTasks() {
	if len(s.feeders) == 0 {
		return
	}
	tasks := slices.Clone(s.plannedTasks)
	for _, f := range slices.Backward(s.feeders) {
		tasks = slices.Insert(tasks, f.source.SplitsBefore, f.listTasks()...)
	}
	s.tasks = tasks
}

// removeChunks deletes the files of all sources. p is nil if the job was never planned.
func (p *plan) removeChunks() {
	if p != nil {
		for _, source := range p.sources {
			source.Close() // the next run removes what remains
		}
	}
}

// matchesChunks reports whether the sources of inputs still give the chunks of commits.
func matchesChunks(ctx context.Context, inputs input.Plan, commits map[int]*taskresult.Commit) bool {
	for index, source := range inputs.Sources {
		comparer := chunkComparer(func(chunkIndex int) *taskresult.Commit {
			return commits[len(inputs.Splits)+index+chunkIndex*len(inputs.Sources)]
		})
		if source.ReadChunks(ctx, nil, comparer) != nil {
			return false
		}
	}
	return true
}

// A chunkComparer returns the commit of a chunk, or nil. As an [input.ChunkConsumer] it
// stores nothing, and fails at the first chunk that differs from its commit.
type chunkComparer func(chunkIndex int) *taskresult.Commit

func (chunkComparer) BeginChunk(int) (mustStore bool, _ error) { return false, nil }

func (getCommit chunkComparer) EndChunk(chunk input.DecodedChunk) error {
	if commit := getCommit(chunk.Index); commit != nil && commit.InputDigest != chunk.Digest {
		return ErrSourceChanged
	}
	return nil
}
