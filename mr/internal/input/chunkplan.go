package input

import (
	"context"
	"errors"
	"io"
	"slices"

	"mapreduce/mr/internal/rows"
)

// The parameters of the default chunk size. A chunk is a small fraction of the text that is
// known to exist, so that the last one does not leave workers idle.
const (
	minChunkSize    = 32 << 10
	chunksPerSource = 16
	steadyChunkSize = 8 << 20 // exceeded only to keep the number of tasks in the thousands
	maxSteadyChunks = 512
	maxChunkSize    = 256 << 20
)

// A SourcePolicy determines which files are read as a [SequentialSource], and how those are
// divided into chunks. With the zero SourcePolicy, no file is.
type SourcePolicy struct {
	FileIndexes     []int // ascending; each of these files is a source
	RecordLimit     int   // if positive, all files are one source, which ends after this many records
	FileLimit       int   // if positive, only this many files are read
	ChunkSize       int64 // 0 for sizes that grow with the offset
	CanSplitMembers bool  // a chunk may end inside a file or archive member
	AllowsLongLines bool  // the app can read a line of any length
	UsesDecoder     bool  // the job's decoder command replaces the built-in decoding
	IsRaw           bool  // each source is a stream, and is one chunk of its undecoded bytes

	// With ReadsRows, records are rows; see [rows.NewBoundaryDetector].
	ReadsRows   bool
	RowFormat   uint8
	ColumnNames []string
}

// A Plan is the input of a job's map tasks.
type Plan struct {
	Splits  []Split // of the files that workers read themselves, in input order
	Sources []*SequentialSource
}

// PlanInputs divides files into splits and sources. No split has files from both sides of
// a source. decoder is used only if sourcePolicy says so.
func PlanInputs(files []File, splitPolicy SplitPolicy, sourcePolicy SourcePolicy, decoder string) (plan Plan) {
	addSource := func(files []File) {
		source := &SequentialSource{SplitsBefore: len(plan.Splits), files: files, policy: sourcePolicy}
		if sourcePolicy.ReadsRows {
			source.reader.RowDetector = rows.NewBoundaryDetector(sourcePolicy.ColumnNames, rows.Format(sourcePolicy.RowFormat))
		}
		if sourcePolicy.UsesDecoder {
			source.reader.Decoder = decoder
		}
		if !splitPolicy.IsStable && sourcePolicy.RecordLimit == 0 {
			source.expectedSize = files[0].Size
		}
		plan.Sources = append(plan.Sources, source)
	}
	if sourcePolicy.FileLimit > 0 {
		files = files[:min(len(files), sourcePolicy.FileLimit)]
	}
	if sourcePolicy.RecordLimit > 0 && len(files) > 0 {
		addSource(files)
		return plan
	}
	start := 0
	for _, index := range sourcePolicy.FileIndexes {
		if index < len(files) {
			plan.Splits = append(plan.Splits, PlanSplits(files[start:index], splitPolicy)...)
			addSource(files[index : index+1])
			start = index + 1
		}
	}
	plan.Splits = append(plan.Splits, PlanSplits(files[start:], splitPolicy)...)
	return plan
}

// SelectSources returns the indexes of the files that are to be sources: all streams, and
// the encoded files that clearly exceed the share of one of workerCount workers. If there are
// more of those than maxDecoders, workers decode them sooner, and none is selected.
func (p SourcePolicy) SelectSources(ctx context.Context, files []File, workerCount, maxDecoders int) []int {
	share := EstimateWeight(files) / int64(workerCount)
	var streamIndexes, fileIndexes []int
	for index, f := range files {
		switch {
		case f.IsSpooled:
			streamIndexes = append(streamIndexes, index)
		case p.IsRaw || !f.IsEncoded && !p.UsesDecoder || f.getWeight() <= share+share/4:
		case p.CanSplitMembers || !p.UsesDecoder && hasMembers(ctx, f):
			fileIndexes = append(fileIndexes, index)
		}
	}
	if len(fileIndexes) > maxDecoders {
		return streamIndexes
	}
	return slices.Sorted(slices.Values(append(streamIndexes, fileIndexes...)))
}

// hasMembers reports whether f is an archive. The task that reads f reports any error.
func hasMembers(ctx context.Context, f File) (isArchive bool) {
	new(Reader).ForEachMember(ctx, f, func(name string, _ io.Reader) error {
		isArchive = name != f.Name
		return errors.New("only the first member is needed")
	})
	return isArchive
}

// getChunkSize returns the minimum size of a chunk that starts at offset in the text of s.
func (s *SequentialSource) getChunkSize(offset int64) int64 {
	if s.policy.ChunkSize > 0 {
		return s.policy.ChunkSize
	}
	knownSize := max(offset, s.expectedSize)
	size := min(max(knownSize/chunksPerSource, minChunkSize), steadyChunkSize)
	return min(max(size, knownSize/maxSteadyChunks), maxChunkSize)
}
