// Package executor runs one attempt: it connects a source of input to a
// [program.Program], and the program to a sink that writes files. It is independent
// of RPC, of other attempts, and of the commit of its files.
//
// An attempt fails with an [*apptask.Error] if the user's code failed, an
// [*input.Error], which is not retryable, a [*CorruptInputError], the cause of its
// context's cancellation, or an I/O error.
package executor

import (
	"fmt"
	"io"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
)

// A Config holds the settings that all attempts of a [Runner] share.
type Config struct {
	App    *app.App
	Env    *apptask.Env
	Memory int64     // the budget in bytes
	Stderr io.Writer // for the messages of commands
	Disk   disk.Disk
	Output output.Options
}

// An Attempt identifies one run of a task and the paths that it may write.
type Attempt struct {
	ID   string
	Task int // X of a map, Y of a reduce
	// Dir is an existing directory for spills, which the attempt removes.
	Dir string
	// Path names the file for a partition's pairs or, given the number of the
	// task, the result file of a reduce or of a map-only map.
	Path func(partition int) string
	// PackPath names the file for named outputs. Without it the app can write none.
	PackPath string
	// Progress records each read, write and sort, and each record, value, emitted pair and
	// combine of the app. If it is not nil, it must have been created with the context of
	// the attempt, whose cancellation it reports.
	Progress *progress.Tracker
	// Status receives the status lines of commands.
	Status func(text string)

	// Step is set in an app of several stages, whose attempts run on [Runner.SelectStep].
	Step *Step
	// WritesDataset means that the results go to Path(0), for later stages.
	WritesDataset bool
}

// A Sample is a task that samples the keys of a split.
type Sample struct {
	Split input.Split
	Keys  int // the approximate count; see [GetKeysPerSample]

	Dataset *DatasetPart // replaces Split; it is stored
}

// A Map is a task that maps a split.
type Map struct {
	Split   input.Split
	Reduces int      // 0 for a map-only job
	Bounds  [][]byte // from [ComputeBounds], if the app has total order
	SkipBad int      // the maximum number of bad lines to skip
	Packs   bool     // all partitions go to one file, at Path(taskresult.AllPartitions)

	MaxCheckpoints    int  // of each partition; see [kvfile.Checkpoint]
	DefersObjectCheck bool // the caller follows the task with [input.CheckObjects]

	// FirstMapper is the index of Split[0] among the ranges of all splits. A mapper
	// command runs once for each range, and gets that range's index as its task number.
	// Each further member of an archive adds memberIndexStride to it.
	FirstMapper int

	Selection     *Selection   // of the records of Split; nil for all
	Dataset       *DatasetPart // replaces Split
	PrintsDataset bool         // Dataset becomes the results, without a Map
	Verify        bool         // see [Reduce.Verify]
}

// A Reduce is a task that reduces a partition.
type Reduce struct {
	Inputs []Input         // in map order
	Keys   kvfile.KeyRange // those of Inputs that are reduced
	// Verify checks all inputs before the app reads any. Without it corruption is still
	// detected, but possibly only after it has made the app crash or hang.
	Verify bool
}

// An Input is the committed output of one map for one partition, or a file of a dataset.
type Input struct {
	Map        int // an index among the maps that the attempt reads, or NoMap
	Side       int // the index of the map's input in its stage of the app
	Path       string
	File       kvfile.Info
	Offset     int64  // of File within the file at Path
	InitialCRC uint32 // see [kvfile.Segment]
}

// NoMap is the [Input.Map] of a file that cannot be recomputed by itself.
const NoMap = -1

func (in Input) getSegment() kvfile.Segment {
	return kvfile.Segment{Path: in.Path, Offset: in.Offset, Info: in.File, InitialCRC: in.InitialCRC}
}

// Narrow is [kvfile.Segment.Narrow] for in.
func (in Input) Narrow(checkpoints []kvfile.Checkpoint, keys kvfile.KeyRange) Input {
	segment := in.getSegment().Narrow(checkpoints, keys)
	in.File, in.Offset, in.InitialCRC = segment.Info, segment.Offset, segment.InitialCRC
	return in
}

func sumSizes(inputs []Input) (byteCount int64) {
	for _, in := range inputs {
		byteCount += in.File.Bytes
	}
	return byteCount
}

func listSegments(inputs []Input) []kvfile.Segment {
	segments := make([]kvfile.Segment, len(inputs))
	for i, in := range inputs {
		segments[i] = in.getSegment()
	}
	return segments
}

// A CorruptInputError lists the maps whose output is missing or corrupt. They must run
// again before the reduce can succeed.
type CorruptInputError struct {
	Maps []int
	Err  error // the error for the first of Maps
}

func (e *CorruptInputError) Error() string {
	if len(e.Maps) > 1 {
		return fmt.Sprintf("%v (and %d more files)", e.Err, len(e.Maps)-1)
	}
	return e.Err.Error()
}
