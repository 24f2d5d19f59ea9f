package worker

// If the work directory is remote, an attempt runs in a local directory. The worker first
// downloads the ranges of intermediate files that it reads, and afterwards uploads its output.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mapreduce/mr/internal/apptask"
	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/executor"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/tempdir"
	"mapreduce/mr/internal/workdir"
)

// sideInputDirectory, in the scratch directory, holds the copies of remote -file arguments.
const sideInputDirectory = "/remote-side-inputs"

// ensureScratch creates the worker's local directory, unless it exists.
func (w *Worker) ensureScratch() (err error) {
	if w.scratch == nil {
		w.scratch, err = tempdir.CreateScratch()
	}
	return err
}

// fetchSideInputs replaces the URLs among env.Files with local copies.
func (w *Worker) fetchSideInputs(ctx context.Context, env *apptask.Env) (err error) {
	if !slices.ContainsFunc(env.Files, fspath.IsURL) {
		return nil
	}
	if err := w.ensureScratch(); err != nil {
		return err
	}
	env.RemoteFilesDirectory = w.scratch.Path + sideInputDirectory
	env.Files, err = input.FetchSideInputs(ctx, env.Files, env.RemoteFilesDirectory)
	return err
}

// useScratch gives a a local directory, if that of its assignment is remote.
func (w *Worker) useScratch(a *ActiveAttempt) {
	if fspath.IsURL(a.Directory) {
		a.remoteDirectory, a.Directory = a.Directory, filepath.Join(w.scratch.Path, filepath.Base(a.AttemptID))
		if a.Map != nil {
			a.Map.DefersObjectCheck = w.runner.cache == nil // a cache entry precedes the upload
		}
	}
}

// removeScratch removes the local directory that useScratch gave a, if any.
func (a *ActiveAttempt) removeScratch() {
	if a.remoteDirectory != "" {
		os.RemoveAll(a.Directory) // what remains is removed when the worker closes
	}
}

// runWithDownloads is runOperation for an attempt whose intermediate files are remote.
func (r *attemptRunner) runWithDownloads(a *ActiveAttempt) (taskresult.Result, error) {
	if err := os.Mkdir(a.Directory, 0o700); err != nil {
		return taskresult.Result{}, err
	}
	inputs, sideInputs := a.listIntermediateInputs()
	d := &downloader{ctx: a.ctx, tracker: a.progress, heads: &r.heads}
	err := r.downloadSideInputs(d, filepath.Dir(a.Directory), sideInputs)
	if err == nil && len(inputs) > 0 {
		err = d.downloadInputs(filepath.Join(a.Directory, "inputs"), inputs)
	}
	if err != nil {
		return taskresult.Result{}, err
	}
	result, err := r.runOperation(a)
	if corruption, ok := errors.AsType[*executor.CorruptInputError](err); ok {
		corruption.Err = cmp.Or(d.missingErr, corruption.Err)
		r.removeDatasetCopies(nil)
		r.heads = headCache{}
	}
	return result, err
}

// listIntermediateInputs returns the files of earlier tasks that a reads, with those of each
// side input apart.
func (a *ActiveAttempt) listIntermediateInputs() (inputs []*executor.Input, sideInputs [][]*executor.Input) {
	listPointers := func(groups ...[]executor.Input) (pointers []*executor.Input) {
		for _, group := range groups {
			for index := range group {
				pointers = append(pointers, &group[index])
			}
		}
		return pointers
	}
	var dataset *executor.DatasetPart
	switch {
	case a.Reduce != nil:
		inputs = listPointers(a.Reduce.Inputs)
	case a.Sample != nil:
		dataset = a.Sample.Dataset
	case a.Map != nil:
		if dataset = a.Map.Dataset; a.Map.Selection != nil {
			inputs = listPointers(a.Map.Selection.Blocks)
		}
	}
	steps := []*executor.Step{a.Step}
	if dataset != nil {
		inputs, steps = slices.Concat(inputs, listPointers(dataset.Stored), listPointers(dataset.Partitions...)), append(steps, dataset.Producer)
	}
	for _, step := range steps {
		for index := 0; step != nil && index < len(step.SideInputs); index++ {
			sideInputs = append(sideInputs, listPointers(step.SideInputs[index]))
		}
	}
	return inputs, sideInputs
}

// downloadSideInputs keeps each dataset in directory, under a name that depends only on its
// files, until an attempt has other side inputs. So it is downloaded and loaded once.
func (r *attemptRunner) downloadSideInputs(d *downloader, directory string, sideInputs [][]*executor.Input) error {
	var paths []string
	for _, inputs := range sideInputs {
		path := filepath.Join(directory, "dataset-"+digest.HashWrites(func(w io.Writer) {
			for _, in := range inputs {
				fmt.Fprintln(w, *in)
			}
		}).FormatShort())
		if paths = append(paths, path); slices.Contains(r.datasetCopies, path) {
			relocateInputs(path, inputs)
		} else if err := d.downloadInputs(path, inputs); err != nil {
			return err
		} else {
			r.datasetCopies = append(r.datasetCopies, path)
		}
	}
	if len(paths) > 0 {
		r.removeDatasetCopies(paths)
	}
	return nil
}

func (r *attemptRunner) removeDatasetCopies(keptPaths []string) {
	for _, path := range r.datasetCopies {
		if !slices.Contains(keptPaths, path) {
			os.Remove(path)
		}
	}
	r.datasetCopies = keptPaths
}

// uploadOutput copies the files of result to the remote directory of a. It leaves none there if
// it fails or a is cancelled, since the job may have removed its work directory by then.
func (a *ActiveAttempt) uploadOutput(result *taskresult.Result) error {
	var paths, urls []string
	for _, file := range result.ListStoredFiles() {
		paths = append(paths, a.getOutputPath(file.Partition))
	}
	if result.NamedOutputs.Bytes > 0 {
		paths = append(paths, workdir.GetTempPackPath(a.Directory))
	}
	for _, path := range paths {
		urls = append(urls, a.remoteDirectory+"/"+filepath.Base(path))
	}
	// An upload whose request is cancelled may still be completed, after the removal below.
	ctx, cancel := context.WithCancel(context.WithoutCancel(a.ctx))
	defer cancel()
	defer context.AfterFunc(a.ctx, func() { time.AfterFunc(uploadCancelDelay, cancel) })()
	checkErr := make(chan error, 1)
	go func() { checkErr <- a.checkObjects() }()
	err := parallel.ForEach(len(paths), rclone.Concurrency, func(index int) error { return rclone.Copy(ctx, paths[index], urls[index]) })
	if err = cmp.Or(err, a.ctx.Err()); err == nil {
		select {
		case err = <-checkErr:
		case <-a.ctx.Done():
			err = a.ctx.Err()
		}
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.Background(), uploadCancelDelay)
		defer cancel()
		rclone.Remove(ctx, urls...) // the coordinator removes what remains
	}
	return err
}

// checkObjects fails if an input of a has been replaced. It accompanies the upload, so that the
// worker does not wait for it between two ranges or tasks.
func (a *ActiveAttempt) checkObjects() error {
	if a.Map == nil || !a.Map.DefersObjectCheck {
		return nil
	}
	return input.CheckObjects(a.Map.Split)
}

// removeOrphanedOutput follows an upload that is not known to be committed.
func (a *ActiveAttempt) removeOrphanedOutput() {
	ctx, cancel := context.WithTimeout(context.Background(), uploadCancelDelay)
	defer cancel()
	workdir.RemoveOrphanedAttempt(ctx, a.remoteDirectory) // the next job in that directory removes what remains
}

// uploadCancelDelay is how long the upload of a cancelled attempt, and its removal, may each take.
const uploadCancelDelay = 2 * time.Second
