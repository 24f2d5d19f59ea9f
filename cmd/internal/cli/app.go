package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mapreduce/mr"
	"mapreduce/mr/app"
	"mapreduce/mr/loader"
)

// AppHelp explains the APP argument.
const AppHelp = `APP is a plugin (.so), a Go file or directory, a Python file, or the name of a shipped
app, such as wc, grep or sort. Alternatively, -mapper and -reducer take shell commands.`

// An App identifies the app of a command line: a plugin, or else shell commands. It can
// be gob-encoded and opened in another process.
type App struct {
	Plugin                    loader.Plugin
	Mapper, Combiner, Reducer string
	Decoder, Format           string
	SortValues                bool // for commands
	Hadoop                    *app.HadoopOptions

	// LoadTimeout, if positive, limits the time that Open waits for the plugin.
	LoadTimeout time.Duration
}

// AddCommandFlags adds -mapper, -combiner, -reducer, -sort-values, -decoder and -format.
func (c *Command) AddCommandFlags(a *App) {
	c.Flags.StringVar(&a.Mapper, "mapper", "", "map with the shell command `CMD`, instead of APP")
	c.Flags.StringVar(&a.Combiner, "combiner", "", "combine a mapper's pairs with the shell command `CMD`")
	c.Flags.StringVar(&a.Reducer, "reducer", "", "reduce with the shell command `CMD`")
	c.Flags.BoolVar(&a.SortValues, "sort-values", false, "give the reducer command each key's values in byte order, instead of input order")
	c.AddDecoderFlag(&a.Decoder)
	c.Flags.StringVar(&a.Format, "format", "", "read inputs as `FORMAT`: csv or jsonl for typed rows, raw for a mapper command (default: by content)")
}

// AddDecoderFlag adds -decoder.
func (c *Command) AddDecoderFlag(decoder *string) {
	c.Flags.StringVar(decoder, "decoder", "", "decode each input file with the shell command `CMD`, from stdin to stdout")
}

// ParseAppArgument stores args[0] in a as APP, unless a has shell commands, and returns
// the remaining arguments.
func (c *Command) ParseAppArgument(a *App, args []string) ([]string, error) {
	switch {
	case a.Mapper != "" || a.Combiner != "" || a.Reducer != "":
		return args, WrapUsageError(a.newCommandApp().Validate())
	case a.SortValues:
		return nil, c.NewUsageErrorf("-sort-values needs -mapper; an app declares SortValues itself")
	case len(args) == 0:
		return nil, c.NewUsageErrorf("name an app, or give -mapper")
	}
	a.Plugin.Name = args[0]
	return args[1:], nil
}

// ParseJobArguments is ParseAppArgument for a command whose other arguments are inputs.
func (c *Command) ParseJobArguments(a *App, args []string) (inputs []string, err error) {
	if inputs, err = c.ParseAppArgument(a, args); err == nil && len(inputs) == 0 {
		err = c.NewUsageErrorf("name at least one input after the app, or - for standard input")
	}
	return inputs, err
}

// Resolve finds the plugin, and builds it if it is Go source.
func (a *App) Resolve(ctx context.Context) (err error) {
	if a.Mapper != "" {
		return nil
	}
	if a.Plugin, err = loader.Resolve(ctx, a.Plugin.Name); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return WrapUsageError(err)
}

// Open loads an app that has been resolved. After a timeout the plugin's initialization
// is still running, so the process must exit.
func (a *App) Open() (*mr.App, error) {
	if a.Mapper != "" {
		return a.newCommandApp(), nil
	}
	var timeout <-chan time.Time
	if a.LoadTimeout > 0 {
		timeout = time.After(a.LoadTimeout)
	}
	var app *mr.App
	loaded := make(chan error, 1)
	go func() {
		var err error
		app, err = a.Plugin.Open()
		loaded <- err
	}()
	select {
	case err := <-loaded:
		if err == nil {
			app.Decoder, app.Format = a.Decoder, a.Format
			err = app.Validate()
		}
		return app, WrapUsageError(err)
	case <-timeout:
		return nil, fmt.Errorf("loading %s: its init functions did not return within %v; increase -timeout or set it to 0", a.GetDisplayName(), a.LoadTimeout)
	}
}

// GetDisplayName returns the display name of the app.
func (a *App) GetDisplayName() string {
	names := []string{a.Plugin.Name, a.Mapper, a.Combiner, a.Reducer}
	return strings.Join(slices.DeleteFunc(names, func(s string) bool { return s == "" }), " | ")
}

func (a *App) newCommandApp() *mr.App {
	return &mr.App{Mapper: a.Mapper, Combiner: a.Combiner, Reducer: a.Reducer, Decoder: a.Decoder, Format: a.Format,
		SortValues: a.SortValues, Hadoop: a.Hadoop}
}
