// Package program presents every form of app to the engine through one interface.
//
// A [Program] maps a [Source] to a [Sink], and reduces a sorted stream to result
// lines. Its [Traits] are all that planning and scheduling need. Each form of app has
// one implementation, in a file of its own: typed.go, record.go, classic.go, python.go and commands.go.
package program

import (
	"context"
	"io"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/progress"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/internal/shuffle"
)

// A Program runs the code of an app. It is not safe for concurrent use. A failure
// of the app's code is, or wraps, an [*apptask.Error].
type Program interface {
	GetTraits() Traits
	// GetShuffleOptions returns how pairs are combined, partitioned and ordered.
	GetShuffleOptions() shuffle.Options
	// GetLineStyle returns the style of result lines.
	GetLineStyle() output.LineStyle

	// SetUp runs the app's initialization. It must be called once, before Map or Reduce.
	SetUp(env *apptask.Env) error
	// Map reads source and emits pairs to sink.
	Map(attempt *Attempt, source Source, sink Sink) error
	// Reduce prints the results for groups. The caller flushes printer.
	Reduce(attempt *Attempt, groups Groups, printer *output.Printer) error
}

// A Combiner is a [Program] that combines in a separate pass over the sorted pairs
// of a map task. That pass may change keys, so partitioning follows it.
type Combiner interface {
	Combine(attempt *Attempt, pairs shuffle.Stream, sink Sink) error
}

// A ResultShaper is a [Program] whose results are typed variables, which it passes to
// [output.Printer.EmitParts].
type ResultShaper interface {
	// GetResultParts describes the results of the map step if isMapOnly, and otherwise
	// those of the reduce step.
	GetResultParts(isMapOnly bool) []resultformat.Part
}

// New returns the program of a valid app. It runs none of the app's code.
func New(a *app.App) Program {
	switch {
	case a.Typed != nil:
		return newTypedProgram(a)
	case a.Python != nil:
		return newPythonProgram(a)
	case a.MapFile != nil:
		return &wholeFileProgram{recordProgram{app: a}}
	case a.ClassicMap != nil:
		return &classicProgram{a}
	case a.Hadoop != nil:
		return newHadoopProgram(a)
	case a.Combiner != "":
		return &combiningCommandProgram{commandProgram{a}}
	case a.Mapper != "":
		return &commandProgram{a}
	}
	return &recordProgram{app: a}
}

// An Attempt is the environment of the calls of a [Program] for one attempt.
type Attempt struct {
	Context   context.Context
	Tracker   *progress.Tracker // cancelled with Context
	ID        string
	TaskIndex int
	Env       *apptask.Env
	Counters  map[string]int64 // the app's counts are added to it
	// NamedOutputs receives the app's named outputs. Where it is nil, writing one is [apptask.ErrNoNamedOutputs].
	NamedOutputs *namedoutput.Writer
	// HasReadRecordIDs is set by a program whose output may depend on record IDs.
	HasReadRecordIDs bool

	Stderr    io.Writer         // receives the messages of child processes
	SetStatus func(text string) // receives their status lines
}

// CheckSink records progress, and returns an error if sink has failed or the
// attempt is cancelled.
func (a *Attempt) CheckSink(sink Sink) error {
	if err := sink.Err(); err != nil {
		return err
	}
	return a.Tracker.Tick()
}

// A Sink receives the pairs of a map. After its first error it drops them.
type Sink interface {
	apptask.Sink
	Err() error
}

// Groups are the input of [Program.Reduce].
type Groups struct {
	shuffle.Stream
	// IsMerged means that Stream is the result of [shuffle.Merger.Merge], which never
	// reuses the memory of a string longer than [kvfile.MaxBuffered].
	IsMerged bool
	// Joined has the values of each further input of a join; see [JoinStreams].
	Joined []ValueSource
}
