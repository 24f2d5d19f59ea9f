package workdir

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/taskresult"
)

// Options locate the work and the results of a job. Out and Work are paths or URLs.
type Options struct {
	Disk disk.Disk
	Out  string
	Work string // "" for a work directory inside Out
	// LeaseTimeout is how long the lock of a remote directory outlasts a killed holder.
	LeaseTimeout time.Duration
	Log          func(message string)
}

// A Directory is the locked work directory and output directory of a job. The methods for
// attempts and commits may be called concurrently.
type Directory struct {
	workArea
	destination  destination // nil if the results go to standard output
	outputPath   string
	workPath     string
	localScratch string // the parent of a local work directory in Options.Work
}

// A workArea holds all of a job until its results are published. The methods are documented
// on [localDirectory].
type workArea interface {
	jobLog
	commitStore
	resultStage

	GetInputDirectory() string
	Close()
	RemoveWorkDirectory() error
}

type jobLog interface {
	BeginJob(start *JobStart) error
	ResumeJob() error
	Sync() error
	RecordCommit(c *taskresult.Commit) error
	RevokeCommits(tasks []TaskID) error
	RecordFailure() error
	RecordEnd(reason string) error
}

type commitStore interface {
	NewAttempt() (id, dir string, err error)
	DiscardAttempt(attempt string)
	ReleaseAttempt(attempt string)
	CommitMapOutput(attempt, prefix string, x, y int, sum kvfile.Sum) error
	GetMapOutputPath(prefix string, x, y int) string
	RemoveMapOutput(prefix string, x, y int)
	CommitResult(attempt string, taskIndex int, sum kvfile.Sum) error
	RestoreResult(taskIndex int, sum kvfile.Sum) bool
	CopyResult(w io.Writer, taskIndex int, offset int64, sum kvfile.Sum) error
	CommitPack(attempt string, id TaskID, sum kvfile.Sum) error
	VerifyPack(id TaskID, sum kvfile.Sum) error
	OpenPack(id TaskID) (io.ReadCloser, error)
}

type resultStage interface {
	GatherResults() error
	NameResult(taskIndex int, name string, sum kvfile.Sum) error
	CreateResult(name string, writeContent func(io.Writer) error) (kvfile.Sum, error)
	ClearParts() error
	AppendToPart(partID int, data []byte) error
	CreateOutputDirectory(name string) error
	NamePart(partID int, name string, sum kvfile.Sum) error
	MovePart(w io.Writer, partID int) error
	// locateStagedFile returns the path or URL of the staged file name.
	locateStagedFile(name string) string
}

// A destination is a locked output directory.
type destination interface {
	// checkReplaceable fails if results with extension would replace what they may not.
	checkReplaceable(extension string, mayOverwrite bool) error
	// publishFrom replaces any earlier results with the files of summary, which area has staged.
	publishFrom(area workArea, summary *manifest.Summary, skipped []byte) error
	// unlock releases any lock that the work area does not share.
	unlock()
}

// Open locks the directories of a job, finishes any interrupted publication, removes the attempts
// of earlier runs, and returns the history of those runs. It returns [manifest.ErrForeignFile] if
// options.Out holds a _SUCCESS or _SKIPPED of another tool.
func Open(ctx context.Context, options Options) (_ *Directory, history *History, err error) {
	d := &Directory{}
	if d.outputPath, err = fspath.Abs(options.Out); err != nil {
		return nil, nil, err
	}
	d.workPath = d.outputPath + "/" + manifest.WorkDirectory
	if options.Work == "" && !fspath.IsURL(d.outputPath) {
		local, history, err := openLocal(options.Disk, d.outputPath)
		if err != nil {
			return nil, nil, err
		}
		d.workArea, d.destination = local, local
		return d, history, nil
	}

	var publishedJob string
	var outputLease *lease
	if fspath.IsURL(d.outputPath) {
		if outputLease, err = acquireLease(ctx, d.workPath, options); err != nil {
			return nil, nil, err
		}
		if d.destination, publishedJob, err = openRemoteDestination(d.outputPath, outputLease); err != nil {
			outputLease.release()
		}
	} else {
		d.destination, publishedJob, err = openLocalDestination(options.Disk, d.outputPath)
	}
	if err != nil {
		return nil, nil, err
	}
	if options.Work == "" {
		d.workArea, history, err = openRemoteArea(ctx, d.workPath, outputLease, options)
	} else {
		history, err = d.openScratch(ctx, options)
	}
	if err != nil {
		d.destination.unlock()
		return nil, nil, err
	}
	history.Published = history.Start != nil && history.Start.Job == publishedJob && history.EndReason == ""
	return d, history, nil
}

// openScratch opens the directory in options.Work that belongs to the output directory.
func (d *Directory) openScratch(ctx context.Context, options Options) (history *History, err error) {
	if d.workPath, err = locateScratch(options.Work, d.outputPath); err != nil {
		return nil, err
	}
	if fspath.IsURL(d.workPath) {
		d.workArea, history, err = openRemoteArea(ctx, d.workPath, nil, options)
	} else {
		d.localScratch = d.workPath
		d.workArea, history, err = openLocal(options.Disk, d.workPath)
	}
	return history, err
}

// locateScratch returns a directory in work that depends on identity, so that jobs can share work.
func locateScratch(work, identity string) (string, error) {
	return fspath.Abs(work + "/" + manifest.ScratchPrefix + digest.HashWrites(func(w io.Writer) { io.WriteString(w, identity) }).FormatShort())
}

// GetOutputDirectory returns the absolute path or the URL of the output directory, if there is one.
func (d *Directory) GetOutputDirectory() string { return d.outputPath }

// GetWorkDirectory returns the absolute path or the URL of what a later run resumes.
func (d *Directory) GetWorkDirectory() string { return d.workPath }

// CheckReplaceable returns [manifest.ErrForeignFile] if results with extension would replace a
// file that no job wrote and, unless mayOverwrite is set, [manifest.ErrResultsExist] if there are any.
func (d *Directory) CheckReplaceable(extension string, mayOverwrite bool) error {
	return d.destination.checkReplaceable(extension, mayOverwrite)
}

// PublishResults replaces any earlier results with the staged files that summary lists. Unless
// skipped is empty, it becomes the content of _SKIPPED.
func (d *Directory) PublishResults(summary *manifest.Summary, skipped []byte) error {
	return d.destination.publishFrom(d.workArea, summary, skipped)
}

// Close releases the locks, and keeps the committed work for a later run.
func (d *Directory) Close() {
	if d.workArea.Close(); d.destination != nil {
		d.destination.unlock()
	}
}

// RemoveWorkDirectory removes the work directory and releases the locks.
func (d *Directory) RemoveWorkDirectory() error {
	defer d.destination.unlock()
	err := d.workArea.RemoveWorkDirectory()
	if d.localScratch != "" {
		os.Remove(d.localScratch) // fails if another job has locked the directory since
	}
	return err
}

func (d *localDirectory) locateStagedFile(name string) string { return d.getStagingPath(name) }

func (d *localDirectory) checkReplaceable(extension string, mayOverwrite bool) (err error) {
	if !mayOverwrite {
		err = d.CheckNoResults()
	}
	return cmp.Or(err, manifest.CheckExtension(d.outputDirectory, extension))
}

// publishFrom requires that area is d.
func (d *localDirectory) publishFrom(_ workArea, summary *manifest.Summary, skipped []byte) error {
	return d.PublishResults(summary, skipped)
}

func (*localDirectory) unlock() {}

// A localDestination is a local output directory whose results are computed elsewhere. It copies
// them to its own staging directory, and publishes them from there.
type localDestination struct {
	*localDirectory
	hasResumableWork bool
}

func openLocalDestination(fileSystem disk.Disk, out string) (_ destination, publishedJob string, _ error) {
	local, history, err := openLocal(fileSystem, out)
	if err != nil {
		return nil, "", err
	}
	d := &localDestination{local, len(history.Commits) > 0 && !history.Published}
	summary, err := manifest.ReadOwnSummary(out)
	if err != nil {
		d.unlock()
		return nil, "", err
	}
	return d, getJobID(summary), nil
}

// getJobID returns "" if summary is nil.
func getJobID(summary *manifest.Summary) string {
	if summary == nil {
		return ""
	}
	return summary.Job
}

func (d *localDestination) publishFrom(area workArea, summary *manifest.Summary, skipped []byte) error {
	d.hasResumableWork = false
	err := errors.Join(area.Sync(), d.BeginJob(&JobStart{Job: summary.Job}), d.ClearParts(), d.Sync())
	for _, name := range manifest.ListOutputDirectories(manifest.ListFileNames(summary.NamedFiles)) {
		err = cmp.Or(err, d.CreateOutputDirectory(name))
	}
	if err != nil {
		return err
	}
	files := slices.Concat(summary.Files, summary.NamedFiles)
	err = parallel.ForEach(len(files), syncConcurrency, func(index int) error {
		file := files[index]
		_, err := d.CreateResult(file.Name, func(w io.Writer) error {
			return copyVerified(w, area.locateStagedFile(file.Name), 0, kvfile.Sum{Bytes: file.Bytes, CRC: file.CRC32C})
		})
		return err
	})
	if err == nil {
		err = d.PublishResults(summary, skipped)
		d.hasResumableWork = err != nil
	}
	return err
}

func (d *localDestination) unlock() {
	if d.hasResumableWork {
		d.Close()
	} else {
		d.RemoveWorkDirectory() // the next run removes what remains
	}
}
