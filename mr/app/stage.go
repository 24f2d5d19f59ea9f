package app

import (
	"iter"
	"reflect"
	"strconv"
	"strings"

	"mapreduce/mr/internal/adapter"
)

// A Stage is one map and reduce of an app that has several. Its results form a dataset,
// which later stages read. The results of the stage that runs last are those of the job.
type Stage struct {
	Name string // an identifier, unique in the app
	// Output names the dataset that the stage writes; the default is Name. Each run
	// replaces it, so stages that share an Output can form a loop.
	Output string

	// Inputs has a Map for each input. Without Join, all emit the same types, the Reduce of
	// the first applies, and values arrive in the order of Inputs.
	Inputs []StageInput
	Join   *Join

	SideInputs []SideInput

	// Only or Except names a dataset of int64 record IDs; see [Task]. Map is then called
	// only for those records of the job's inputs, or only for the others.
	Only, Except string
}

// A StageInput is an input of a stage, and the code that maps it.
type StageInput struct {
	// From names a dataset, or is "" for all of the job's inputs. "Input1" is the job's first
	// input argument, and so on; the highest number in the app takes all remaining ones.
	//
	// A dataset of results of type R is read as a *R or, if R is a string or a []byte, as
	// that. A dataset of pairs is read as a pointer to a struct of two fields. The pairs
	// of a record-form stage can also be read as lines.
	From string
	// App is typed or of the record form. Its Decoder, Format and ID are those of the whole app.
	App App
}

// GetOutput returns the name of the dataset that s writes.
func (s *Stage) GetOutput() string {
	if s.Output == "" {
		return s.Name
	}
	return s.Output
}

// ParseInputArgument reports whether from, a [StageInput.From], names inputs of the job
// and not a dataset. number is that of the argument, from 1, or 0 for all.
func ParseInputArgument(from string) (number int, isJobInput bool) {
	digits, hasPrefix := strings.CutPrefix(from, "Input")
	if number, _ = strconv.Atoi(digits); hasPrefix && number > 0 && strconv.Itoa(number) == digits {
		return number, true
	}
	return 0, from == ""
}

// A Driver runs the stages of an app. The function that receives it, [App.Drive], may be
// called several times, and must make the same calls for the same parameters and counters.
// A mistake, such as an unknown name, ends that function and fails the job.
type Driver interface {
	// RunStage runs the named stage, after those of the earlier calls.
	RunStage(name string)
	// GetCounter returns a counter of the latest run of a stage, or 0 if it was not counted.
	GetCounter(stage, name string) int64
	// Param returns the value of a parameter, or "" if it is not set.
	Param(name string) string
	// SetParam sets a parameter for the later calls of RunStage.
	SetParam(name, value string)
	// DeleteDataset declares that no later stage reads the present content of a dataset. It
	// saves disk space and time in a driver that goes on to read counters.
	DeleteDataset(name string)
	// Log prints a message for the user, once.
	Log(message string)
}

// A Join is a Reduce that gets the values of each input of its stage separately. The inputs
// are typed and emit one key type. Each may have its own value type, Combine and SortValues.
type Join struct {
	// Reduce has an iter.Seq for each input, and optionally a Task as in [TypedFuncs].
	Reduce        reflect.Value
	NewResultEmit adapter.EmitFactory
}

// MaxJoinInputs is the largest number of inputs of a stage that has a [Join].
const MaxJoinInputs = 3

// NewJoin returns the join of two inputs. reduce is called for each key that any of them
// has, in order, and can range over each sequence once.
func NewJoin[Key, A, B, Result any](reduce func(t *Task, key Key, a iter.Seq[A], b iter.Seq[B], emit func(Result)) error) *Join {
	return &Join{reflect.ValueOf(reduce), adapter.AdaptResult[Result](nil)}
}

// NewJoin3 is [NewJoin] for three inputs.
func NewJoin3[Key, A, B, C, Result any](reduce func(t *Task, key Key, a iter.Seq[A], b iter.Seq[B], c iter.Seq[C], emit func(Result)) error) *Join {
	return &Join{reflect.ValueOf(reduce), adapter.AdaptResult[Result](nil)}
}

// A SideInput is a small dataset that each worker loads whole. Map and Reduce get the value
// that Load returns from Task.GetSideInput(From), and must not modify it.
type SideInput struct {
	From string
	Load reflect.Value // see [NewSideInput]
}

// NewSideInput returns the side input that load builds from a dataset, whose records are
// read as described at [StageInput.From].
func NewSideInput[Record, Value any](from string, load func(records iter.Seq[*Record]) (Value, error)) SideInput {
	return SideInput{from, reflect.ValueOf(load)}
}

// GetRecordType returns the *Record of a valid side input, or nil in a Python app.
func (s SideInput) GetRecordType() reflect.Type {
	if !s.Load.IsValid() {
		return nil
	}
	return s.Load.Type().In(0).In(0).In(0)
}

// GetInputApp returns the app of an input of a stage of a, with the settings of a that apply to it.
func (a *App) GetInputApp(input StageInput) *App {
	inputApp := input.App
	if _, isJobInput := ParseInputArgument(input.From); isJobInput {
		inputApp.Decoder = a.Decoder
		if inputApp.readsRows() {
			inputApp.Format = a.Format
		}
	}
	return &inputApp
}

func (a *App) readsRows() bool {
	if a.Typed == nil {
		return a.GetFormat() == "csv" || a.GetFormat() == "jsonl"
	}
	funcs, err := a.Typed.Inspect()
	return err == nil && funcs.Record.Kind() == reflect.Pointer
}
