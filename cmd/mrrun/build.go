package main

import (
	"context"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr/loader"
)

// runBuild builds the app that args name, checks that it loads, and writes its plugin to outputPath.
func runBuild(ctx context.Context, c *cli.Command, app cli.App, outputPath string, args []string) error {
	if len(args) != 1 || app.Mapper != "" {
		return c.NewUsageErrorf("-build takes the plugin's path and one Go file or directory, as in -build job.so job.go")
	}
	if err := loader.CheckSaveTarget(outputPath); err != nil {
		return cli.WrapUsageError(err)
	}
	app.Plugin.Name = args[0]
	if err := app.Resolve(ctx); err != nil {
		return err
	}
	if app.Plugin.IsPython() {
		return c.NewUsageErrorf("-build is for Go source: a Python app runs as it is")
	}
	if _, err := app.Open(); err != nil {
		return err
	}
	return app.Plugin.Save(outputPath)
}
