package loader

import (
	"errors"
	"reflect"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/adapter"
)

var errNoAdapter = errors.New("it is a typed app that was built without its adapter: pass the Go source as the app, or build the plugin with\n" +
	"\tmrrun -build job.so job.go\nThe source must declare Map and Reduce itself, and spell out the types of their emit parameters")

var errOtherAdapter = errors.New("it is a typed app that another version of mrrun has built: pass the Go source as the app, or rebuild the plugin with\n" +
	"\tmrrun -build job.so job.go")

// isTypedMap reports whether v is a function whose last parameter is a function.
func isTypedMap(v reflect.Value) bool {
	return v.Kind() == reflect.Func && v.Type().NumIn() > 0 && v.Type().In(v.Type().NumIn()-1).Kind() == reflect.Func
}

// bindTyped checks the signatures of funcs, and adds the adapter that lookup finds.
func bindTyped(funcs app.TypedFuncs, names exportNames, lookup symbolLookup) (*app.TypedFuncs, error) {
	for _, function := range []reflect.Value{funcs.Map, funcs.Reduce} {
		if function.IsValid() {
			if err := checkTaskInterface(function.Type()); err != nil {
				return nil, err
			}
		}
	}
	bound, err := funcs.Inspect()
	if err != nil {
		return nil, err
	}
	lookupGenerated := func(symbol, export string) any { return lookup(formatSymbol(symbol, names.getName(export))) }
	switch operations := lookupGenerated(pairOperationsSymbol, "Map").(type) {
	case nil:
	default:
		return nil, errOtherAdapter
	case **adapter.PairOperations:
		bound.PairOperations = *operations
		bound.PairOperations.StageRows, _ = lookupGenerated(stageRowsSymbol, "Map").(adapter.RowLoop)
		if foldValues, ok := lookupGenerated(foldValuesSymbol, "Combine").(adapter.FoldLoop); ok {
			bound.PairOperations.FoldValues = foldValues
		}
	}
	resultExport := "Map"
	if bound.Reduce.IsValid() {
		resultExport = "Reduce"
	}
	if newEmit, ok := lookupGenerated(resultEmitSymbol, resultExport).(*adapter.EmitFactory); ok {
		bound.NewResultEmit = *newEmit
	}
	if probe, ok := lookupGenerated(probeSymbol, "Map").(escapeProbe); ok {
		bound.AllowsRowReuse, bound.EmitsSerially = findStackArguments(probe)
	}
	if bound.Key != nil && bound.PairOperations == nil || bound.Result != nil && bound.NewResultEmit == nil {
		return nil, errNoAdapter
	}
	return bound, nil
}

// emitsOnlyIntegers reports whether the Task of the record-form function has EmitInt and not Emit.
func emitsOnlyIntegers(function reflect.Value) bool {
	if !takesInterface(function.Type()) {
		return false
	}
	_, hasEmit := function.Type().In(0).MethodByName("Emit")
	_, hasEmitInt := function.Type().In(0).MethodByName("EmitInt")
	return hasEmitInt && !hasEmit
}
