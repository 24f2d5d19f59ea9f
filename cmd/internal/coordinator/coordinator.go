// Package coordinator runs a job's coordinator for a command, with the progress line,
// status page, HTML report and summary.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"mapreduce/cmd/internal/cli"
	"mapreduce/mr"
	"mapreduce/mr/status/page"
)

// minDiagnosisSeconds is the duration from which a job's summary says where its time went.
const minDiagnosisSeconds = 5

// A Config is a job and its status output options.
type Config struct {
	Job        mr.Job
	httpAddr   string
	reportPath string
	// ResumeHint says how to continue the job after an interrupt, if not by repeating the command.
	ResumeHint string
	// ReducesFlag is the command's name for -reduces, if it has another.
	ReducesFlag string
}

// AddFlags adds the flags of every command that runs a coordinator.
func (cfg *Config) AddFlags(c *cli.Command) {
	c.AddInputFlags(&cfg.Job)
	c.AddOutputFlags(&cfg.Job)
	c.AddSchedulingFlags(&cfg.Job)
	c.AddEnvFlags(&cfg.Job.Params, &cfg.Job.Files)
	c.Flags.StringVar(&cfg.httpAddr, "http", "", "serve a status page at `ADDR`, such as localhost:8080, and print its URL")
	c.Flags.StringVar(&cfg.reportPath, "report", "", "save the final status page as the HTML `FILE`")
}

// Run runs the job. It calls listening once workers can connect to addr.
func Run(ctx context.Context, c *cli.Command, cfg Config, onListening func(addr string)) error {
	cfg.Job.Log = c.Log
	usesStdout := cfg.Job.Out == "-"
	if usesStdout && isStandardOutput(cfg.reportPath) {
		return cli.WrapUsageError(fmt.Errorf("%w %s: with -out -, standard output carries only the results", page.ErrReportPath, cfg.reportPath))
	}
	coordinator, err := mr.NewCoordinatorContext(ctx, cfg.Job)
	if err != nil {
		return cfg.ReportStartFailure(err)
	}
	source := &snapshotSource{coordinator: coordinator, reducesFlag: cfg.ReducesFlag}
	if cfg.reportPath != "" { // checked after the coordinator has created the output directory, which may contain it
		if err := checkReportPath(coordinator, cfg.reportPath); err != nil {
			releaseCoordinator(coordinator)
			return cli.WrapUsageError(err)
		}
	}
	if cfg.httpAddr != "" {
		server, err := page.Serve(cfg.httpAddr, source.getSnapshot)
		if err != nil {
			releaseCoordinator(coordinator)
			return cfg.ReportStartFailure(cli.WrapUsageError(err))
		}
		defer server.Close()
		c.Log("status page: " + server.URL())
	}
	// If this process is killed, no earlier outcome must remain. The final write reports any error.
	page.ReplaceReport(cfg.reportPath, coordinator.Snapshot(true))
	onListening(coordinator.Addr())

	stop := c.Printer.ShowProgress(func() mr.Snapshot { return coordinator.Snapshot(false) })
	summary, err := coordinator.Run(ctx)
	stop()
	if snapshot := source.getSnapshot(false); err == nil && snapshot.Elapsed >= minDiagnosisSeconds {
		for _, line := range snapshot.Diagnose().FormatLines() {
			c.Log(line)
		}
	}
	if err == nil && usesStdout {
		c.Log(summary.FormatStdoutLine())
	} else if err == nil {
		c.Log(summary.FormatLine())
	} else if usesStdout && errors.Is(err, syscall.EPIPE) {
		err = nil // the reader, such as head, needs no more
	} else if errors.Is(err, cli.ErrInterrupted) && !usesStdout && !slices.Contains(cfg.Job.Inputs, "-") {
		err = fmt.Errorf("%w: %s", err, cmp.Or(cfg.ResumeHint, "run the job again to resume it"))
	}
	source.outcome.Store(new(err))
	if cfg.reportPath != "" && !errors.Is(err, mr.ErrOwnershipLost) { // the path may now be that of the new owner's report
		err = errors.Join(err, page.WriteReport(cfg.reportPath, source.getSnapshot(true)))
	}
	return err
}

// isStandardOutput reports whether path names the destination of standard output, unless
// that is the null device.
func isStandardOutput(path string) bool {
	info, _ := os.Stat(path)
	stdoutInfo, _ := os.Stdout.Stat()
	return path != os.DevNull && os.SameFile(info, stdoutInfo)
}

func checkReportPath(coordinator *mr.Coordinator, path string) error {
	if coordinator.ReadsFile(path) {
		return fmt.Errorf("%w %s: it is an input of the job", page.ErrReportPath, path)
	}
	return page.CheckReportPath(path)
}

// releaseCoordinator releases the lock and the socket of a coordinator without running its job.
func releaseCoordinator(coordinator *mr.Coordinator) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	coordinator.Run(ctx)
}
