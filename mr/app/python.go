package app

import (
	"errors"
	"reflect"

	"mapreduce/mr/internal/python"
)

// Python is the code of a Python app, which package loader has imported in a child interpreter.
type Python = python.Step

// validatePython is the part of Validate for an app whose Python is set.
func (a *App) validatePython() error {
	rest := *a
	rest.Python, rest.Decoder, rest.Format, rest.ID = nil, "", "", ""
	if !reflect.ValueOf(rest).IsZero() {
		return errors.New("the app mixes forms: a Python app declares its functions and options in its module")
	}
	return nil
}

// GetFormat returns a.Format or, if that is empty, the FORMAT of a Python app.
func (a *App) GetFormat() string {
	if a.Format == "" && a.Python != nil {
		return a.Python.Format
	}
	return a.Format
}

// Close ends the interpreters of a Python app, and lets them run their exit handlers. It has no
// effect on other apps.
func (a *App) Close() {
	if module := a.GetPythonModule(); module != nil {
		module.Close()
	}
}

// GetPythonModule returns the module of a Python app, with or without stages, or else nil.
func (a *App) GetPythonModule() *python.Module {
	switch {
	case a.Python != nil:
		return a.Python.GetModule()
	case len(a.Stages) > 0 && len(a.Stages[0].Inputs) > 0:
		return a.Stages[0].Inputs[0].App.GetPythonModule()
	}
	return nil
}
