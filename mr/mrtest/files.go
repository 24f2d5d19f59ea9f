package mrtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/plainrows"
	"mapreduce/mr/internal/rows"
)

// ReadInputs reads what the engine would for a job with these inputs (files,
// directories, patterns, or "-" for standard input) and the output directory out, which
// may be "" for none.
func ReadInputs(ctx context.Context, args []string, out string) ([]Input, error) {
	return ReadInputsWithOptions(ctx, args, ReadOptions{Out: out})
}

// ReadOptions are the settings of a job that determine what is read.
type ReadOptions struct {
	App *app.App // selects the decoding; nil for an app that maps lines

	Out     string   // as in mr.Job
	Include []string // as in mr.Job
	Hidden  bool     // as in mr.Job
	// Limit, if positive, ends reading somewhere after that many records. [Job].Limit
	// must be set as well.
	Limit int
	Stdin io.Reader // nil for the process's own
}

var errLimitReached = errors.New("the inputs have enough records")

// ReadInputsWithOptions is [ReadInputs] with options. Each member of an archive is one Input.
// For an app with stages, the result is valid only for a job of options.App.
func ReadInputsWithOptions(ctx context.Context, args []string, options ReadOptions) ([]Input, error) {
	a := cmp.Or(options.App, new(app.App))
	var argumentEnds []int
	files, err := input.ListFiles(ctx, args, input.ListOptions{
		OutputDirectory: options.Out, Include: options.Include, Hidden: options.Hidden, ArgumentEnds: &argumentEnds,
	})
	if err != nil {
		return nil, err
	}
	spool, err := os.MkdirTemp("", "mrtest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(spool)
	if err := input.SpoolPrefixes(ctx, files, cmp.Or[io.Reader](options.Stdin, os.Stdin), spool, newLimitCheck(ctx, a, options.Limit)); err != nil {
		return nil, err
	}
	if len(a.Stages) > 0 {
		return readStageInputs(ctx, a, files, argumentEnds, options.Limit)
	}
	return readFiles(ctx, a, files, options.Limit)
}

// newLimitCheck returns a function that reports whether a prefix of a stream has more than limit
// records for each Map of a that reads files, or nil if limit is 0.
func newLimitCheck(ctx context.Context, a *app.App, limit int) func(prefix input.File) bool {
	if limit == 0 {
		return nil
	}
	apps := []*app.App{a}
	if len(a.Stages) > 0 {
		apps = nil
	}
	for _, stage := range a.Stages {
		for _, stageInput := range stage.Inputs {
			if _, readsFiles := app.ParseInputArgument(stageInput.From); readsFiles {
				apps = append(apps, a.GetInputApp(stageInput))
			}
		}
	}
	return func(prefix input.File) bool {
		return !slices.ContainsFunc(apps, func(a *app.App) bool {
			return takesWholeFiles(a) || !errors.Is(newInputReader(a, limit+1).readFile(ctx, prefix), errLimitReached)
		})
	}
}

// An inputView is what determines the files that an input of a stage reads, and their decoding.
type inputView struct {
	from                       string
	readsRows, takesWholeFiles bool
}

func getInputView(input *app.StageInput) inputView {
	return inputView{input.From, readsRows(&input.App), takesWholeFiles(&input.App)}
}

// readStageInputs reads files once for each view that the stages of a have.
func readStageInputs(ctx context.Context, a *app.App, files []input.File, argumentEnds []int, limit int) (inputs []Input, _ error) {
	isRead := map[inputView]bool{}
	for _, stage := range a.Stages {
		for index := range stage.Inputs {
			stageInput := &stage.Inputs[index]
			if number, _ := app.ParseInputArgument(stageInput.From); number > len(argumentEnds) {
				return nil, fmt.Errorf("the app reads Input%d, but the number of input arguments is %d", number, len(argumentEnds))
			}
			view := getInputView(stageInput)
			if isRead[view] {
				continue
			}
			isRead[view] = true
			var selected []input.File
			for fileIndex, file := range files {
				if argumentIndex, _ := slices.BinarySearch(argumentEnds, fileIndex+1); readsArgument(a, stageInput, argumentIndex+1) {
					selected = append(selected, file)
				}
			}
			decoded, err := readFiles(ctx, a.GetInputApp(*stageInput), selected, limit)
			if err != nil {
				return nil, err
			}
			for _, in := range decoded {
				in.view = &view
				inputs = append(inputs, in)
			}
		}
	}
	return inputs, nil
}

func readFiles(ctx context.Context, a *app.App, files []input.File, limit int) ([]Input, error) {
	r := newInputReader(a, limit)
	err := input.CheckDecodable(files, takesWholeFiles(a) || a.Decoder != "")
	for i := 0; i < len(files) && err == nil; i++ {
		err = r.readFile(ctx, files[i])
	}
	if err != nil && !errors.Is(err, errLimitReached) {
		return nil, err
	}
	return r.inputs, nil
}

func takesWholeFiles(a *app.App) bool { return a.MapFile != nil || a.GetFormat() == "raw" }

// readsRows reports whether the records of a are those of CSV or JSON.
func readsRows(a *app.App) bool {
	if a.Typed != nil {
		funcs, err := a.Typed.Inspect()
		return err == nil && funcs.Record.Kind() == reflect.Pointer // Run reports the error
	}
	return a.Python != nil && rows.ParseFormat(a.GetFormat()) != rows.AutoFormat
}

type inputReader struct {
	app              *app.App
	reader           input.Reader
	inputs           []Input
	remainingRecords int // math.MaxInt without a limit
	nextRecordID     int64
}

func newInputReader(a *app.App, limit int) *inputReader {
	return &inputReader{app: a, reader: input.Reader{Decoder: a.Decoder, KeepsQuotedCR: readsRows(a)}, remainingRecords: cmp.Or(limit, math.MaxInt)}
}

func (r *inputReader) readFile(ctx context.Context, f input.File) error {
	r.nextRecordID = f.FirstRecordID
	if takesWholeFiles(r.app) {
		return r.reader.ReadFile(ctx, f, func(content *io.SectionReader) error { return r.addInput(f.Name, content) })
	}
	if r.app.ClassicMap == nil {
		return r.reader.ForEachMember(ctx, f, r.addInput)
	}
	return r.reader.ReadMembers(ctx, input.FileRange{File: f, End: f.Size}, func(member *input.Member) error {
		text, err := member.ReadAll() // a classic app gets lines that end in CR alone unchanged
		if err != nil {
			return err
		}
		return r.addInput(member.Name, strings.NewReader(text))
	})
}

// addInput reads content in steps of doubling size, up to its end or past the limit.
func (r *inputReader) addInput(name string, content io.Reader) error {
	var buffer strings.Builder
	for stepSize := int64(rows.MaxHeadSize); ; stepSize *= 2 {
		_, err := io.CopyN(&buffer, content, stepSize)
		text, isComplete := buffer.String(), err != nil
		if err == format.ErrIncompleteLine {
			text = text[:strings.LastIndexByte(text, '\n')+1]
		} else if err != nil && err != io.EOF {
			return err
		}
		recordCount := r.countRecords(text)
		if isComplete || recordCount > r.remainingRecords { // the last record may be truncated
			r.inputs = append(r.inputs, Input{Name: name, Text: text, FirstRecordID: r.nextRecordID})
			r.nextRecordID = input.GetNextMemberID(r.nextRecordID, int64(len(text)))
			if r.remainingRecords -= recordCount; r.remainingRecords <= 0 {
				return errLimitReached
			}
			return nil
		}
	}
}

// countRecords returns the number of records of text that count towards the limit.
func (r *inputReader) countRecords(text string) int {
	switch {
	case r.remainingRecords == math.MaxInt:
		return 0
	case takesWholeFiles(r.app):
		return 1
	case readsRows(r.app):
		file, _ := plainrows.SplitAppFile(text, r.app) // Run reports the error
		return len(file.Records)
	}
	return len(splitLines(text))
}
