package app

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// ErrStageType means that a stage reads a dataset as another type than was written.
var ErrStageType = errors.New("type mismatch between stages")

// A DatasetType describes the records that a stage writes.
type DatasetType struct {
	// Key is nil for the results of a typed stage, whose type is Value. Both are nil for
	// the pairs of byte strings that a record-form stage writes.
	Key, Value reflect.Type
}

func (t DatasetType) String() string {
	switch {
	case t.Value == nil:
		return "record-form pairs"
	case t.Key == nil:
		return fmt.Sprintf("results of type %v", t.Value)
	}
	return fmt.Sprintf("pairs of %v and %v", t.Key, t.Value)
}

// GetOutputType returns the type of the records that a valid stage writes.
func (s *Stage) GetOutputType() DatasetType {
	if s.Inputs[0].App.Typed == nil {
		return DatasetType{}
	}
	if s.Join != nil {
		reduceType := s.Join.Reduce.Type()
		return DatasetType{Value: reduceType.In(reduceType.NumIn() - 1).In(0)}
	}
	funcs, _ := s.Inputs[0].App.Typed.Inspect()
	if funcs.Result != nil {
		return DatasetType{Value: funcs.Result}
	}
	return DatasetType{funcs.Key, funcs.Value}
}

// FindDatasetType returns the type of the named dataset of a, whose stages are valid.
func (a *App) FindDatasetType(name string) (_ DatasetType, exists bool) {
	index := slices.IndexFunc(a.Stages, func(s Stage) bool { return s.GetOutput() == name })
	if index < 0 {
		return DatasetType{}, false
	}
	return a.Stages[index].GetOutputType(), true
}

func isText(t reflect.Type) bool {
	return t == reflect.TypeFor[string]() || t == reflect.TypeFor[[]byte]()
}

// checkRecordType returns an error unless records of t can be read as recordType.
func (t DatasetType) checkRecordType(recordType reflect.Type) error {
	var fields []reflect.Type
	if recordType.Kind() == reflect.Pointer && recordType.Elem().Kind() == reflect.Struct {
		for field := range recordType.Elem().Fields() {
			fields = append(fields, field.Type)
		}
	}
	var isValid bool
	var expected string
	switch {
	case t.Value == nil:
		isValid = isText(recordType) || len(fields) == 2 && isText(fields[0]) && (isText(fields[1]) || fields[1] == reflect.TypeFor[int64]())
		expected = "a line or a *struct{ Key, Value string }, whose Value may also be an int64"
	case t.Key == nil:
		isValid = recordType == reflect.PointerTo(t.Value) || isText(t.Value) && isText(recordType)
		expected = reflect.PointerTo(t.Value).String()
	default:
		isValid = slices.Equal(fields, []reflect.Type{t.Key, t.Value})
		expected = fmt.Sprintf("*struct{ Key %v; Value %v }", t.Key, t.Value)
	}
	if !isValid {
		return fmt.Errorf("%w: it has %v, which are read as %v; expected %s", ErrStageType, t, recordType, expected)
	}
	return nil
}
