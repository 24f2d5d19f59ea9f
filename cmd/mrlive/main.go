// Mrlive keeps an aggregation current while clients stream lines to it.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr/app"
	"mapreduce/mr/live"
)

const help = `Usage: mrlive serve [flags] APP
       mrlive send [flags] [INPUT...]
       mrlive show [flags]
       mrlive stop [flags]

Keeps an aggregation current while clients stream lines to it. Clients connect to the
server that runs in the same directory, or at -addr. Each subcommand
has its own flags: see mrlive serve -help, and so on.

Example:
  mrlive serve -state totals logstats &
  tail -F access.log | mrlive send &
  mrlive show -top 10`

const serveHelp = `Usage: mrlive serve [flags] APP

Aggregates the lines or rows that clients send, until mrlive stop or Ctrl-C. APP is a
typed or record-form app with a combiner: a plugin (.so), a Go file or directory, or
the name of a shipped app, such as stations, wc or logstats.`

const sendHelp = `Usage: mrlive send [flags] [INPUT...]

Streams lines to the server, and exits with 0 once all are acknowledged. An INPUT
is a file, a directory, a quoted pattern, or - for standard input, the default.`

const showHelp = `Usage: mrlive show [flags]

Prints what a batch job would for all that the server has acknowledged, in key
order. The app's counters go to standard error.`

const stopHelp = `Usage: mrlive stop [flags]

Makes the server finish the batches that it has received, and waits until it exits.`

func main() {
	var subcommand string
	if len(os.Args) > 1 {
		subcommand = os.Args[1]
	}
	switch subcommand {
	case "serve":
		runServe(os.Args[2:])
	case "send":
		runSend(os.Args[2:])
	case "show":
		runShow(os.Args[2:])
	case "stop":
		runStop(os.Args[2:])
	default:
		c := cli.New("mrlive", help)
		args := os.Args[1:]
		if len(args) > 1 {
			args = nil // more than -help or -version: report the argument order, not an unknown flag
		}
		c.RunAndExit(args, func(context.Context, []string) error {
			return c.NewUsageErrorf("the first argument must be serve, send, show or stop")
		})
	}
}

func runServe(args []string) {
	c := cli.New("mrlive serve", serveHelp)
	config := live.Config{Mappers: runtime.GOMAXPROCS(0), Reducers: runtime.GOMAXPROCS(0), Log: c.Log}
	c.AddAddrFlags(&config.Addr, &config.KeyFile)
	c.AddEnvFlags(&config.Params, &config.Files)
	c.AddSizeFlag(&config.Memory, "memory", live.DefaultMemory, "reject data that would grow the keys and values past `SIZE`")
	c.AddCountFlag(&config.Mappers, "mappers", 1, "map `N` batches at a time")
	c.AddCountFlag(&config.Reducers, "reducers", 1, "partition the keys among `N` reducers")
	var appSource cli.App
	c.Flags.StringVar(&appSource.Format, "format", "", "read typed rows as `FORMAT`: csv or jsonl (default: by content)")
	c.Flags.StringVar(&config.State, "state", "", "store all acknowledged batches in `DIR`, and continue from it")
	c.Flags.BoolVar(&config.Adopt, "adopt", false, "continue a state made by another build, or with another -param or -file")
	c.Flags.BoolVar(&config.Salvage, "salvage", false, "continue a corrupt state from its intact records, and keep a copy of the corrupt journal")

	c.RunAndExit(args, func(ctx context.Context, args []string) error {
		if len(args) != 1 {
			return c.NewUsageErrorf("name one app")
		}
		if config.Adopt && config.State == "" {
			return c.NewUsageErrorf("-adopt needs -state")
		}
		if config.Salvage && config.State == "" {
			return c.NewUsageErrorf("-salvage needs -state")
		}
		if err := config.Validate(); err != nil {
			return cli.WrapUsageError(err)
		}
		config.Name = args[0]
		appSource.Plugin.Name = config.Name
		if err := appSource.Resolve(ctx); err != nil {
			return err
		}
		app, err := appSource.Open()
		if err != nil {
			return err
		}
		if err := live.CheckApp(app); err != nil {
			return cli.WrapUsageError(fmt.Errorf("cannot serve %s: %w", config.Name, err))
		}
		server, err := listenUntilCanceled(ctx, app, config)
		if err != nil {
			return err
		}
		if config.State == "" {
			c.Log("the results live in memory only, and end with this server; -state DIR would keep them")
		}
		c.Log("listening at " + server.Addr())
		return server.Run(ctx)
	})
}

// listenUntilCanceled is live.Listen, but returns when ctx ends: the app's Setup, or
// its combiner during the replay, may never return. The process must then exit,
// which the state survives at any moment.
func listenUntilCanceled(ctx context.Context, a *app.App, config live.Config) (*live.Server, error) {
	var server *live.Server
	result := make(chan error, 1)
	go func() {
		var err error
		server, err = live.Listen(a, config)
		result <- err
	}()
	select {
	case err := <-result:
		return server, err
	case <-ctx.Done():
		return nil, fmt.Errorf("setting up the app and loading the state: %w", context.Cause(ctx))
	}
}

func runSend(args []string) {
	c := cli.New("mrlive send", sendHelp)
	var options live.Client
	c.AddDecoderFlag(&options.Decoder)
	c.Flags.Func("include", "of the files in a directory, read only those whose name matches `GLOB`; repeatable", func(pattern string) error {
		options.Include = append(options.Include, pattern)
		return nil
	})
	c.Flags.BoolVar(&options.Hidden, "hidden", false, "also read names that start with . or _")
	runClient(c, args, func(ctx context.Context, client live.Client, inputs []string) error {
		options.Address = client.Address
		if len(inputs) == 0 {
			inputs = []string{"-"}
		}
		return options.Send(ctx, inputs, os.Stdin)
	})
}

func runShow(args []string) {
	c := cli.New("mrlive show", showHelp)
	var top int
	c.AddCountFlag(&top, "top", 1, "print only the `N` lines with the largest values, largest first")
	runClient(c, args, func(ctx context.Context, client live.Client, args []string) error {
		if len(args) > 0 {
			return c.NewUsageErrorf("unexpected argument %q", args[0])
		}
		counters, err := client.Show(ctx, os.Stdout, top)
		for _, name := range slices.Sorted(maps.Keys(counters)) {
			c.Log(fmt.Sprintf("%s: %d", name, counters[name]))
		}
		return err
	})
}

func runStop(args []string) {
	c := cli.New("mrlive stop", stopHelp)
	runClient(c, args, func(ctx context.Context, client live.Client, args []string) error {
		if len(args) > 0 {
			return c.NewUsageErrorf("unexpected argument %q", args[0])
		}
		return client.Stop(ctx)
	})
}

// runClient is c.Main for a command that talks to a server.
func runClient(c *cli.Command, args []string, run func(context.Context, live.Client, []string) error) {
	var client live.Client
	c.AddAddrFlags(&client.Addr, &client.KeyFile)
	c.RunAndExit(args, func(ctx context.Context, args []string) error {
		if err := client.Validate(); err != nil {
			return cli.WrapUsageError(err)
		}
		return run(ctx, client, args)
	})
}
