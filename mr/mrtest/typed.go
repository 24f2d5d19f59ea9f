package mrtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/plainrows"
	"mapreduce/mr/internal/rows"
	"mapreduce/mr/internal/typecodec"
)

// A typedRun is a job of a typed app in progress.
type typedRun struct {
	*jobRun
	funcs *app.TypedFuncs
	pairs []typedPair
}

// A typedPair holds results of copyValue.
type typedPair struct{ key, value reflect.Value }

// runTypedApp runs an app of the typed form.
func (r *jobRun) runTypedApp(ctx context.Context) error {
	run, err := r.newTypedRun()
	if err != nil {
		return err
	}
	if err := r.results.setParts(listResultParts(run.getResultType())...); err != nil {
		return err
	}
	if _, err := r.runSetup(ctx); err != nil {
		return err
	}
	if err := run.mapInputs(ctx); err != nil {
		return err
	}
	t := r.newTask("", rejectUntypedPair, r.counters)
	return apptask.CloseTask(t, run.reducePairs(ctx, t))
}

func (r *jobRun) newTypedRun() (*typedRun, error) {
	funcs, err := r.app.Typed.Inspect()
	if err != nil {
		return nil, err
	}
	r.job.MapOnly = r.job.MapOnly || funcs.Key == nil
	return &typedRun{jobRun: r, funcs: funcs}, r.validateTypes(funcs)
}

func (r *typedRun) mapInputs(ctx context.Context) error {
	for _, in := range r.job.Inputs {
		t := r.newTask(in.Name, rejectUntypedPair, r.counters)
		if err := apptask.CloseTask(t, r.mapInput(ctx, t, in)); err != nil {
			return err
		}
	}
	return nil
}

func rejectUntypedPair(string, string, bool) {
	panic("a typed app called Emit or EmitInt of its Task, expected a call of its emit parameter")
}

// validateTypes rejects the types that the engine rejects. The compiled code is not used.
func (r *jobRun) validateTypes(funcs *app.TypedFuncs) error {
	var rowErr, keyErr, valueErr error
	if funcs.Record.Kind() == reflect.Pointer && r.inputDataset == nil {
		_, rowErr = rows.Compile(funcs.Record.Elem())
	}
	if funcs.Key != nil {
		_, keyErr = typecodec.CompileKey(funcs.Key)
		_, valueErr = typecodec.CompileValue(funcs.Value)
	}
	return cmp.Or(rowErr, keyErr, valueErr)
}

func (r *typedRun) getResultType() app.DatasetType {
	if r.funcs.Key == nil || r.funcs.Reduce.IsValid() && !r.job.MapOnly {
		return app.DatasetType{Value: r.funcs.Result}
	}
	return app.DatasetType{Key: r.funcs.Key, Value: r.funcs.Value}
}

func (r *typedRun) mapInput(ctx context.Context, t *app.Task, in Input) error {
	emit := r.results.addParts
	if !r.job.MapOnly {
		emit = func(pair ...reflect.Value) {
			r.pairs = append(r.pairs, typedPair{copyValue(pair[0], true), copyValue(pair[1], false)})
		}
	}
	if r.inputDataset != nil {
		return r.mapDataset(ctx, t, in.Name, emit)
	}
	if r.funcs.Record.Kind() == reflect.Pointer {
		return r.mapRows(ctx, t, in, emit)
	}
	lineIDs := listLineIDs(in)
	for i, line := range splitLines(r.limitLines(in.Text)) {
		if !r.startRecord(t, lineIDs[i]) {
			continue
		}
		if err := callTyped(ctx, r.funcs.Map, t, emit, reflect.ValueOf(line).Convert(r.funcs.Record)); err != nil {
			return newRecordError(in.Name, i+1, line, err)
		}
	}
	return nil
}

func (r *typedRun) mapRows(ctx context.Context, t *app.Task, in Input, emit func(...reflect.Value)) error {
	if r.remainingRecords == 0 {
		return nil
	}
	file, splitErr := plainrows.SplitFile(in.Text, r.app.Format, r.funcs.Record.Elem())
	for _, record := range file.Records[:r.takeRecords(len(file.Records))] {
		var row reflect.Value
		err := callApp(ctx, func() (err error) { // it may call the app's unmarshalers
			row, err = file.DecodeRecord(record)
			return err
		})
		if err == nil && r.startRecord(t, in.FirstRecordID+int64(record.Offset)) {
			err = callTyped(ctx, r.funcs.Map, t, emit, row.Convert(r.funcs.Record))
		}
		if err != nil {
			return newRecordError(in.Name, record.Line, record.Text, err)
		}
	}
	if splitErr == nil || r.remainingRecords == 0 {
		return nil
	}
	if syntaxError, ok := errors.AsType[*plainrows.SyntaxError](splitErr); ok {
		return fmt.Errorf("reading %s:%d: %w", in.Name, syntaxError.Line, syntaxError.Err)
	}
	return fmt.Errorf("reading %s: %w", in.Name, splitErr)
}

func (r *typedRun) sortPairs() {
	slices.SortStableFunc(r.pairs, func(a, b typedPair) int { return compareValues(a.key, b.key) })
}

func (r *typedRun) reducePairs(ctx context.Context, t *app.Task) error {
	for r.sortPairs(); len(r.pairs) > 0; {
		key := r.pairs[0].key
		if err := callApp(ctx, func() error { return r.reduceKey(ctx, t, key, r.takeValues(key)) }); err != nil {
			return fmt.Errorf("reducing key %q: %w", fmt.Sprint(key), err)
		}
	}
	return nil
}

// takeValues removes the pairs of key from the start of the sorted pairs, and returns their
// values as Reduce receives them.
func (r *typedRun) takeValues(key reflect.Value) (values []reflect.Value) {
	for ; len(r.pairs) > 0 && compareValues(key, r.pairs[0].key) == 0; r.pairs = r.pairs[1:] {
		values = append(values, r.pairs[0].value)
	}
	if r.funcs.Combine.IsValid() && len(values) > 0 {
		accumulator := values[0]
		for _, value := range values[1:] {
			accumulator = r.funcs.Combine.Call([]reflect.Value{accumulator, value})[0]
		}
		values = []reflect.Value{copyValue(accumulator, false)}
	}
	if r.app.SortValues {
		slices.SortStableFunc(values, compareValues)
	}
	return values
}

func (r *typedRun) reduceKey(ctx context.Context, t *app.Task, key reflect.Value, values []reflect.Value) error {
	if err := r.selectPartition(key); err != nil {
		return err
	}
	if !r.funcs.Reduce.IsValid() {
		for _, value := range values {
			r.results.addParts(key, value)
		}
		return nil
	}
	reduceType := r.funcs.Reduce.Type()
	return callTyped(ctx, r.funcs.Reduce, t, r.results.addParts, key, makeSequence(reduceType.In(reduceType.NumIn()-2), values))
}

// makeSequence returns an iter.Seq that yields each of values once, however often it is called.
func makeSequence(sequenceType reflect.Type, values []reflect.Value) reflect.Value {
	return reflect.MakeFunc(sequenceType, func(yield []reflect.Value) []reflect.Value {
		for isRanging := true; isRanging && len(values) > 0; {
			value := values[:1]
			values = values[1:]
			isRanging = yield[0].Call(value)[0].Bool()
		}
		return nil
	})
}

// errLateEmit is the value of the panic of an emit function whose output would be lost.
var errLateEmit = errors.New("the app called emit after Map or Reduce returned: wait for all goroutines before returning")

// callTyped calls a typed Map or Reduce with t, if it takes a Task, with arguments, and with
// a function that serializes the calls of emit.
func callTyped(ctx context.Context, function reflect.Value, t *app.Task, emit func(...reflect.Value), arguments ...reflect.Value) (err error) {
	var mu sync.Mutex
	var hasReturned, hasFailed bool
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		hasReturned, hasFailed = true, err != nil
	}()
	parameterCount := function.Type().NumIn()
	arguments = append(arguments, reflect.MakeFunc(function.Type().In(parameterCount-1), func(emitted []reflect.Value) []reflect.Value {
		mu.Lock()
		defer mu.Unlock()
		if !hasReturned {
			emit(emitted...)
		} else if !hasFailed {
			panic(errLateEmit)
		}
		return nil
	}))
	if len(arguments) < parameterCount {
		arguments = slices.Insert(arguments, 0, reflect.ValueOf(t))
	}
	return callApp(ctx, func() error {
		err, _ := function.Call(arguments)[0].Interface().(error)
		return cmp.Or(err, apptask.GetTaskError(t))
	})
}
