// Package loader builds and loads the APP argument of a command (a plugin, Go source, a Python
// module or the name of a shipped app) as an [app.App].
//
// A plugin exports functions and variables that are named as the fields of
// app.App, and need import nothing from this module. Loading one needs cgo.
package loader

import (
	"fmt"
	"plugin"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/apptask"
)

// A Plugin is an app that is ready to be opened, by any process of this program.
type Plugin struct {
	Name string // as the user gave it
	Path string // absolute

	// IsPrebuilt is true for a plugin that the user built, whose declarations
	// Resolve has not checked.
	IsPrebuilt bool
}

// Open loads the app and validates it. The app's ID is a digest of the plugin.
//
// A plugin cannot be unloaded, so opening one twice gives two apps that share their
// variables.
func (p Plugin) Open() (*app.App, error) {
	var a *app.App
	var err error
	if p.IsPython() {
		a, err = loadPythonApp(p.Path)
	} else {
		a, err = loadApp(p.Path, p.IsPrebuilt)
	}
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", p.Name, err)
	}
	return a, nil
}

func loadApp(path string, isPrebuilt bool) (_ *app.App, err error) {
	defer func() {
		if p := recover(); p != nil { // from the plugin's initialization
			err = apptask.ConvertPanic(p)
		}
	}()
	p, err := openPlugin(path)
	if err != nil {
		return nil, err
	}
	if isPrebuilt {
		if err := checkPrebuilt(p); err != nil {
			return nil, err
		}
	}
	a, err := bindSymbols(func(name string) plugin.Symbol { return lookupSymbol(p, name) })
	if err != nil {
		return nil, err
	}
	if a.ID, err = digestPlugin(path); a.IntValues {
		a.ID += "-int" // stored pairs of the same plugin may hold decimal text, in byte order
	}
	return a, err
}

// lookupSymbol returns the symbol generated for name, or else the symbol name,
// or nil if p exports neither.
func lookupSymbol(p *plugin.Plugin, name string) plugin.Symbol {
	symbol, err := p.Lookup(generatedPrefix + name)
	if err != nil {
		symbol, _ = p.Lookup(name)
	}
	return symbol
}
