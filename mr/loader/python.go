package loader

import (
	"context"
	"path/filepath"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/python"
)

// IsPython reports whether p is a Python module, and so has no Go plugin.
func (p Plugin) IsPython() bool { return filepath.Ext(p.Path) == ".py" }

// loadPythonApp imports the module at path in an interpreter, which the app keeps.
func loadPythonApp(path string) (*app.App, error) {
	module, err := python.Load(context.Background(), path)
	if err != nil {
		return nil, err
	}
	a := &app.App{ID: module.ID}
	if first := module.Stages[0]; first.Name == "" {
		a.Python = first.Steps[0]
		return a, nil
	}
	for _, stage := range module.Stages {
		a.Stages = append(a.Stages, convertPythonStage(stage))
	}
	if module.HasDriver {
		a.Drive = func(d app.Driver) error { return module.RunDriver(d) }
	}
	if err := a.Validate(); err != nil {
		module.Close()
		return nil, err
	}
	return a, nil
}

func convertPythonStage(declared python.Stage) app.Stage {
	stage := app.Stage{Name: declared.Name, Output: declared.Output, Only: declared.Only, Except: declared.Except}
	for _, step := range declared.Steps {
		stage.Inputs = append(stage.Inputs, app.StageInput{From: step.From, App: app.App{Python: step}})
	}
	if len(stage.Inputs) > 1 {
		stage.Join = new(app.Join)
	}
	for _, dataset := range declared.SideInputs {
		stage.SideInputs = append(stage.SideInputs, app.SideInput{From: dataset})
	}
	return stage
}
