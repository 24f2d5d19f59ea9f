package main

import (
	"context"
	"errors"
	"fmt"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr"
	"mapreduce/mr/check"
)

// runCheck implements -check. It loads app into this process, and prints the findings on
// standard output.
func runCheck(ctx context.Context, c *cli.Command, app cli.App, job mr.Job) error {
	a, err := app.Open()
	if err != nil {
		return err
	}
	defer a.Close()
	report, err := check.Run(ctx, a, job)
	if err != nil {
		return err
	}
	for _, f := range report.Findings {
		fmt.Println(f.Text)
	}
	sample := fmt.Sprintf("sample (lines: %d, files: %d)", report.Lines, report.Files)
	switch {
	case report.Lines == 0:
		return errors.New("nothing was checked: the sample has no lines that the app can map")
	case report.CountDefects() > 0:
		return fmt.Errorf("mistakes found in a %s: %d", sample, report.CountDefects())
	}
	c.Log("no mistakes found in a " + sample)
	return nil
}
