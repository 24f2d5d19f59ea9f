package app

import (
	"errors"
	"fmt"
	"go/token"
	"reflect"
	"slices"
)

// validateStages is the part of Validate for an app that has Stages.
func (a *App) validateStages() error {
	rest := *a
	rest.Stages, rest.Drive, rest.Setup, rest.Decoder, rest.Format, rest.ID = nil, nil, nil, "", "", ""
	if !reflect.ValueOf(rest).IsZero() {
		return errors.New("the app has stages, so its Map, Combine, Reduce and options must each belong to one of them")
	}
	for index, stage := range a.Stages {
		if slices.IndexFunc(a.Stages, func(other Stage) bool { return other.Name == stage.Name }) < index {
			return fmt.Errorf("the app has two stages named %s", stage.Name)
		}
		if err := a.validateStage(&stage); err != nil {
			return fmt.Errorf("stage %s: %w", stage.Name, err)
		}
	}
	for _, stage := range a.Stages {
		if err := a.checkDatasets(&stage); err != nil {
			return fmt.Errorf("stage %s: %w", stage.Name, err)
		}
	}
	return nil
}

// validateStage checks all that does not depend on other stages.
func (a *App) validateStage(s *Stage) error {
	_, outputIsJobInput := ParseInputArgument(s.GetOutput())
	switch {
	case !token.IsIdentifier(s.Name) || !token.IsIdentifier(s.GetOutput()) || outputIsJobInput:
		return fmt.Errorf("its name is %q and its output %q, expected identifiers other than Input1, Input2 and so on", s.Name, s.GetOutput())
	case len(s.Inputs) == 0:
		return errors.New("it has no Map")
	case s.Only != "" && s.Except != "":
		return errors.New("it declares both Only and Except")
	}
	readsJobInput := false
	for _, input := range s.Inputs {
		_, isJobInput := ParseInputArgument(input.From)
		readsJobInput = readsJobInput || isJobInput
		inputApp := a.GetInputApp(input)
		switch {
		case inputApp.ClassicMap != nil || inputApp.Mapper != "" || inputApp.Stages != nil:
			return errors.New("its Map must be typed or of the record form")
		case inputApp.MapFile != nil && !isJobInput:
			return fmt.Errorf("its Map takes whole files, so it cannot read the dataset %s", input.From)
		}
		if err := inputApp.validateForm(!isJobInput); err != nil {
			return err
		}
		if err := s.checkSharedShuffle(inputApp); err != nil {
			return err
		}
	}
	if (s.Only != "" || s.Except != "") && !readsJobInput {
		return errors.New("it declares Only or Except, but does not read the job's inputs")
	}
	if a.GetPythonModule() != nil { // its functions have no types
		return nil
	}
	for _, sideInput := range s.SideInputs {
		if !isLoadFunc(sideInput.Load.Type()) {
			return newSignatureError("Load"+sideInput.From, sideInput.Load, "func(records iter.Seq[*Record]) (Value, error)")
		}
	}
	if s.Join != nil {
		return s.validateJoin()
	}
	return nil
}

func isLoadFunc(t reflect.Type) bool {
	if t.Kind() != reflect.Func || t.NumIn() != 1 || t.NumOut() != 2 || t.Out(1) != reflect.TypeFor[error]() {
		return false
	}
	sequence := t.In(0)
	return sequence.Kind() == reflect.Func && sequence.CanSeq() && sequence.In(0).In(0).Kind() == reflect.Pointer
}

// A shuffleKind is what the inputs of a stage must agree on.
type shuffleKind struct {
	key, value                                                reflect.Type
	hasCombine, hasPartition, totalOrder, sortValues, intOnly bool
}

func (s *Stage) getShuffleKind(a *App) shuffleKind {
	kind := shuffleKind{nil, nil, a.Combine != nil || a.CombineBytes != nil, a.Partition != nil, a.TotalOrder, a.SortValues, a.IntValues}
	if a.Typed != nil {
		funcs, _ := a.Typed.Inspect()
		if kind.key, kind.value, kind.hasCombine = funcs.Key, funcs.Value, funcs.Combine.IsValid(); funcs.Key == nil {
			kind.value = funcs.Result
		}
	}
	if s.Join != nil {
		return shuffleKind{key: kind.key, totalOrder: kind.totalOrder}
	}
	return kind
}

// checkSharedShuffle returns an error unless the valid app a can share a reduce with the first input.
func (s *Stage) checkSharedShuffle(a *App) error {
	switch first, other := s.getShuffleKind(&s.Inputs[0].App), s.getShuffleKind(a); {
	case first.key != other.key:
		return fmt.Errorf("%w: its Maps emit keys of the types %v and %v, expected one type", ErrStageType, first.key, other.key)
	case first.value != other.value:
		return fmt.Errorf("%w: its Maps emit values of the types %v and %v, expected one type, or a Reduce with an iter.Seq for each Map", ErrStageType, first.value, other.value)
	case first != other:
		return errors.New("its inputs differ in Combine, Partition, TotalOrder or SortValues, expected the same for all")
	}
	return nil
}

func (s *Stage) validateJoin() error {
	if len(s.Inputs) < 2 || len(s.Inputs) > MaxJoinInputs {
		return fmt.Errorf("it joins %d inputs, expected 2 to %d", len(s.Inputs), MaxJoinInputs)
	}
	parameters, emitted, err := splitParameters("Reduce", s.Join.Reduce, 1+len(s.Inputs))
	if err != nil {
		return err
	}
	isValid, expected := len(emitted) == 1, ""
	for index, input := range s.Inputs {
		if input.App.Typed == nil {
			return errors.New("a join needs typed Maps")
		}
		funcs, _ := input.App.Typed.Inspect()
		if funcs.Key == nil || funcs.Reduce.IsValid() {
			return errors.New("each input of a join must emit pairs, and have no Reduce of its own")
		}
		if index == 0 {
			expected = fmt.Sprintf("key %v", funcs.Key)
		}
		isValid = isValid && parameters[0] == funcs.Key && isSequenceOf(parameters[1+index], funcs.Value)
		expected += fmt.Sprintf(", values%d iter.Seq[%v]", index+1, funcs.Value)
	}
	if !isValid {
		return newSignatureError("Reduce", s.Join.Reduce, "func([t Task,] %s, emit func(Result)) error, since its Maps emit those types", expected)
	}
	return nil
}

// checkDatasets checks the type of each dataset that s reads or writes.
func (a *App) checkDatasets(s *Stage) error {
	if first, _ := a.FindDatasetType(s.GetOutput()); first != s.GetOutputType() {
		return fmt.Errorf("%w: it writes %v to the dataset %s, and an earlier stage writes %v", ErrStageType, s.GetOutputType(), s.GetOutput(), first)
	}
	var errs []error
	checkDataset := func(name string, recordType reflect.Type) {
		if datasetType, exists := a.FindDatasetType(name); !exists {
			errs = append(errs, fmt.Errorf("it reads the dataset %q, which no stage writes", name))
		} else if a.GetPythonModule() != nil {
			return
		} else if err := datasetType.checkRecordType(recordType); err != nil {
			errs = append(errs, fmt.Errorf("the dataset %s: %w", name, err))
		}
	}
	for _, input := range s.Inputs {
		if _, isJobInput := ParseInputArgument(input.From); isJobInput {
			continue
		}
		recordType := reflect.TypeFor[[]byte]()
		if input.App.Typed != nil {
			funcs, _ := input.App.Typed.Inspect()
			recordType = funcs.Record
		}
		checkDataset(input.From, recordType)
	}
	for _, sideInput := range s.SideInputs {
		checkDataset(sideInput.From, sideInput.GetRecordType())
	}
	if selection := s.Only + s.Except; selection != "" {
		checkDataset(selection, reflect.TypeFor[*int64]())
	}
	return errors.Join(errs...)
}
