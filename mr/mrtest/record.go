package mrtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
)

// runRecordApp runs an app of the record form.
func (r *jobRun) runRecordApp(ctx context.Context) error {
	match, err := r.runSetup(ctx)
	if err != nil {
		return err
	}
	pairs := make(groups)
	if err := r.mapRecordInputs(ctx, match, pairs); err != nil {
		return err
	}
	t := r.newTask("", r.printPair, r.counters)
	return apptask.CloseTask(t, r.reduceGroups(ctx, t, pairs))
}

// mapRecordInputs maps all inputs, into pairs unless the job is map-only.
func (r *jobRun) mapRecordInputs(ctx context.Context, match *regexp.Regexp, pairs groups) error {
	emit := func(key, value string, _ bool) {
		if r.app.Combine != nil || r.app.IntValues {
			mustParseInteger(value) // fail at the line that emits a value that is not an integer
		}
		pairs.add(key, value)
	}
	if r.job.MapOnly {
		emit = r.printPair
	}
	for _, in := range r.iterateInputs() {
		t := r.newTask(in.Name, emit, r.counters)
		if err := apptask.CloseTask(t, r.mapInput(ctx, t, in, match)); err != nil {
			return err
		}
	}
	return nil
}

func (r *jobRun) reduceGroups(ctx context.Context, t *app.Task, pairs groups) error {
	for key, values := range pairs.iterateSorted() {
		if err := callApp(ctx, func() error { return cmp.Or(r.reduceKey(t, key, values), apptask.GetTaskError(t)) }); err != nil {
			return fmt.Errorf("reducing key %q: %w", key, err)
		}
	}
	return nil
}

// runSetup calls Setup and Match, and drops what they emit and count.
func (r *jobRun) runSetup(ctx context.Context) (match *regexp.Regexp, err error) {
	t := r.newTask("", func(string, string, bool) {}, make(map[string]int64))
	apptask.SetNamedSink(t, nil)
	err = callApp(ctx, func() (err error) {
		if r.app.Setup != nil {
			err = r.app.Setup(t)
		}
		if r.app.Match != nil && err == nil {
			match, err = r.app.Match(t)
		}
		return err
	})
	if err = cmp.Or(err, apptask.GetSetupError(t)); err != nil {
		return nil, fmt.Errorf("setting up the app: %w", err)
	}
	return match, nil
}

func (r *jobRun) mapInput(ctx context.Context, t *app.Task, in Input, match *regexp.Regexp) error {
	if r.app.MapFile != nil && !r.startRecord(t, in.FirstRecordID) {
		return nil
	}
	if r.app.Blocks {
		in.Text = r.selectLines(in)
	}
	if r.app.MapFile != nil || r.app.Blocks && in.Text != "" {
		if err := callApp(ctx, func() error { return r.mapWholeText(t, in.Text) }); err != nil {
			return fmt.Errorf("mapping %s: %w", in.Name, err)
		}
		return nil
	}
	lineIDs := listLineIDs(in)
	for i, line := range splitLines(in.Text) {
		if err := callApp(ctx, func() error { return r.mapLine(t, []byte(line), lineIDs[i], match) }); err != nil {
			return newRecordError(in.Name, i+1, line, err)
		}
	}
	return nil
}

// mapWholeText passes text to MapFile, or to Map as one block.
func (r *jobRun) mapWholeText(t *app.Task, text string) error {
	if r.app.MapFile == nil {
		return r.mapRecord(t, []byte(normalizeLineEndings(text)))
	}
	err := r.app.MapFile(t, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
	return cmp.Or(err, apptask.GetTaskError(t))
}

func (r *jobRun) mapLine(t *app.Task, line []byte, lineID int64, match *regexp.Regexp) error {
	if match != nil && !match.Match(line) {
		return nil
	}
	if r.app.Word == nil {
		if !r.startRecord(t, lineID) {
			return nil
		}
		return r.mapRecord(t, line)
	}
	originalLine, offset := string(line), 0
	for _, word := range bytes.FieldsFunc(line, func(c rune) bool { return !r.app.Word(c) }) {
		offset += strings.IndexFunc(originalLine[offset:], r.app.Word)
		isSelected := r.startRecord(t, lineID+int64(offset))
		if offset += len(word); !isSelected {
			continue
		}
		if err := r.mapRecord(t, word); err != nil {
			return err
		}
	}
	return nil
}

// mapRecord calls Map and then overwrites record, as the engine does eventually,
// so that an app that retains it fails on the smallest input.
func (r *jobRun) mapRecord(t *app.Task, record []byte) error {
	err := r.app.Map(t, record)
	if err != nil { // its message may refer to record
		return err
	}
	for i := range record {
		record[i] = '#'
	}
	return apptask.GetTaskError(t)
}

func (r *jobRun) reduceKey(t *app.Task, key string, values []string) error {
	if err := r.selectPartition(reflect.ValueOf(key)); err != nil {
		return err
	}
	if r.app.Combine != nil || r.app.CombineBytes != nil {
		value, err := r.combineValues(values)
		if err != nil {
			return err
		}
		values = []string{value}
	}
	if r.app.SortValues && r.app.IntValues {
		slices.SortFunc(values, func(a, b string) int { return cmp.Compare(mustParseInteger(a), mustParseInteger(b)) })
	} else if r.app.SortValues {
		slices.Sort(values)
	}
	if r.app.Reduce == nil {
		for _, value := range values {
			r.printPair(key, value, r.app.Combine != nil)
		}
		return nil
	}
	return r.app.Reduce(t, []byte(key), func(yield func([]byte) bool) {
		for len(values) > 0 { // each value is given once, however often this is called
			value := values[0]
			if values = values[1:]; !yield([]byte(value)) {
				return
			}
		}
	})
}

// combineValues combines values from left to right.
func (r *jobRun) combineValues(values []string) (string, error) {
	if r.app.Combine != nil {
		acc := mustParseInteger(values[0])
		for _, value := range values[1:] {
			acc = r.app.Combine(acc, mustParseInteger(value))
		}
		return strconv.FormatInt(acc, 10), nil
	}
	acc := []byte(values[0])
	for _, value := range values[1:] {
		var err error
		if acc, err = r.app.CombineBytes(acc, []byte(value)); err != nil {
			return "", err
		}
	}
	return string(acc), nil
}

// mustParseInteger parses a value for Combine. It panics, since Emit returns no error.
func mustParseInteger(value string) int64 {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		panic(fmt.Sprintf("Combine takes integers, but the value %.200q was emitted", value))
	}
	return n
}

func (r *jobRun) printPair(key, value string, isInteger bool) {
	r.printLine(key, " ", value, isInteger)
}

func (r *jobRun) newTask(file string, emit sinkFunc, counters map[string]int64) *app.Task {
	if r.inputDataset != nil {
		file = ""
	}
	t := apptask.NewTask(&apptask.Env{Params: r.job.Params, Files: r.job.Files, RemoteFilesDirectory: r.job.remoteFilesDirectory, Datasets: r.sideInputs}, file, emit, counters)
	apptask.SetNamedSink(t, r.namedOutputs)
	return t
}

// A sinkFunc is a function that serves as an [apptask.Sink].
type sinkFunc func(key, value string, isInteger bool)

func (s sinkFunc) Emit(key, value []byte)      { s(string(key), string(value), false) }
func (s sinkFunc) EmitInt(key []byte, n int64) { s(string(key), strconv.FormatInt(n, 10), true) }
