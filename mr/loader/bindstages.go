package loader

import (
	"errors"
	"fmt"
	"plugin"
	"reflect"
	"slices"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
)

var errNoStageList = errors.New("it is an app with stages that was built by the go command alone: pass the Go source as the app, or build the plugin with\n" +
	"\tmrrun -build job.so job.go")

// A symbolLookup returns a function, a pointer to a variable, or nil.
type symbolLookup func(name string) plugin.Symbol

func (lookup symbolLookup) getValue(name string) reflect.Value {
	return reflect.Indirect(reflect.ValueOf(lookup(name)))
}

// bindStages returns the app whose stages have the named Map and Load functions.
func bindStages(functionNames []string, lookup symbolLookup) (*app.App, error) {
	a := new(app.App)
	if setup := lookup.getValue("Setup"); setup.IsValid() {
		if err := exports[slices.IndexFunc(exports, func(e export) bool { return e.name == "Setup" })].bindValue(a, "Setup", setup); err != nil {
			return nil, err
		}
	}
	var err error
	if drive := lookup.getValue("Drive"); drive.IsValid() {
		if a.Drive, err = adaptDrive(drive); err != nil {
			return nil, err
		}
	}
	for _, layout := range parseStageLayouts(functionNames) {
		stage, err := layout.bindStage(lookup)
		if err != nil {
			return nil, fmt.Errorf("stage %s: %w", layout.name, err)
		}
		a.Stages = append(a.Stages, stage)
	}
	return a, nil
}

func (l *stageLayout) bindStage(lookup symbolLookup) (app.Stage, error) {
	stage := app.Stage{Name: l.name}
	for export, field := range map[string]*string{"Output": &stage.Output, "Only": &stage.Only, "Except": &stage.Except} {
		if value := lookup.getValue(l.name + export); value.IsValid() && !setField(field, value) {
			return stage, fmt.Errorf("%w: %s%s has the type %v; expected\n\tconst %[2]s%[3]s = \"DATASET\"", app.ErrSignature, l.name, export, value.Type())
		}
	}
	for _, dataset := range l.sideInputs {
		stage.SideInputs = append(stage.SideInputs, app.SideInput{From: dataset, Load: lookup.getValue(l.name + "Load" + dataset)})
	}
	if reduce := lookup.getValue(l.name + "Reduce"); countSequences(reduce) > 1 {
		newEmit, hasAdapter := lookup(formatSymbol(resultEmitSymbol, l.name+"Reduce")).(*adapter.EmitFactory)
		if !hasAdapter {
			return stage, errNoAdapter
		}
		if err := checkTaskInterface(reduce.Type()); err != nil {
			return stage, err
		}
		stage.Join = &app.Join{Reduce: reduce, NewResultEmit: *newEmit}
	}
	for _, input := range l.inputs {
		names, err := l.getInputNames(input, stage.Join != nil, lookup)
		if err != nil {
			return stage, err
		}
		inputApp, err := bindExports(names, lookup)
		if err != nil {
			return stage, err
		}
		stage.Inputs = append(stage.Inputs, app.StageInput{From: input, App: *inputApp})
	}
	return stage, nil
}

// getInputNames returns the declaration of each export for one input. A declaration without
// a suffix applies to every input or, in a join, to the Map without one if there is one.
func (l *stageLayout) getInputNames(input string, isJoin bool, lookup symbolLookup) (exportNames, error) {
	names := exportNames{}
	for _, export := range stageExports {
		names[export] = l.name + export
	}
	if isJoin {
		delete(names, "Reduce")
	}
	for _, export := range inputExports {
		name := l.name + export + input
		switch isDeclared := lookup(name) != nil; {
		case isDeclared && input != "" && !isJoin && len(l.inputs) > 1 && (export == "Combine" || export == "SortValues"):
			return nil, fmt.Errorf("%s applies to one input, which requires a Reduce with an iter.Seq for each Map; expected %s%s", name, l.name, export)
		case isDeclared:
			names[export] = name
		case !isJoin || !slices.Contains(l.inputs, ""):
			names[export] = l.name + export
		}
	}
	return names, nil
}

// countSequences returns the number of parameters of function that are an iter.Seq.
func countSequences(function reflect.Value) (count int) {
	if function.Kind() == reflect.Func {
		for parameter := range function.Type().Ins() {
			if parameter.Kind() == reflect.Func && parameter.CanSeq() {
				count++
			}
		}
	}
	return count
}

// adaptDrive returns the app's Drive, whose parameter is an interface of its own.
func adaptDrive(drive reflect.Value) (func(app.Driver) error, error) {
	t, driverType := drive.Type(), reflect.TypeFor[app.Driver]()
	if takesInterface(t) && t.NumIn() == 1 && t.NumOut() == 1 && t.Out(0) == reflect.TypeFor[error]() && driverType.Implements(t.In(0)) && !drive.IsNil() {
		return func(d app.Driver) error {
			err, _ := drive.Call([]reflect.Value{reflect.ValueOf(d)})[0].Interface().(error)
			return err
		}, nil
	}
	var methods string
	for method := range driverType.Methods() {
		methods += "\n\t" + method.Name + method.Type.String()[len("func"):]
	}
	return nil, fmt.Errorf("%w: Drive has the type %v; expected\n\tfunc Drive(d Driver) error\nwhere Driver is an interface with some of the methods%s", app.ErrSignature, t, methods)
}
