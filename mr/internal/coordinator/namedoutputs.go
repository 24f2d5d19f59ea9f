package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/status"
)

const (
	// namedFileSize is the uncompressed size from which the next task starts another file of a named output.
	namedFileSize = 128 << 20
	// minStagingConcurrency lets syncs overlap on a host with few cores.
	minStagingConcurrency = 8
)

func getTaskID(commit *taskresult.Commit) workdir.TaskID {
	return workdir.TaskID{Phase: commit.Phase, Task: commit.Task}
}

// commitNamedOutputs renames the pack of a, if it has one.
func commitNamedOutputs(dir *workdir.Directory, a *attempt, commit *taskresult.Commit) error {
	if commit.NamedOutputs.Bytes == 0 {
		return nil
	}
	return dir.CommitPack(a.id, getTaskID(commit), commit.NamedOutputs.Sum)
}

// canRestoreNamedOutputs reports whether the pack of commit, if it has one, is intact.
func canRestoreNamedOutputs(dir *workdir.Directory, commit *taskresult.Commit) bool {
	return commit.NamedOutputs.Bytes == 0 || dir.VerifyPack(getTaskID(commit), commit.NamedOutputs.Sum) == nil
}

// listPackCommits returns the commits that have named outputs, in stage and task order.
func (p *plan) listPackCommits() (commits []*taskresult.Commit) {
	for _, s := range p.stages {
		for _, commit := range s.listCommits() {
			if commit != nil && commit.NamedOutputs.Bytes > 0 {
				commits = append(commits, commit)
			}
		}
	}
	return commits
}

// stageNamedFiles puts the files of the named outputs of p, under their names, in the staging
// directory. All tasks must be done.
func stageNamedFiles(ctx context.Context, p *plan, dir *workdir.Directory, options output.Options) (files []status.File, _ error) {
	commits := p.listPackCommits()
	if len(commits) == 0 {
		return nil, nil
	}
	outputs, err := dividePacks(ctx, dir, commits)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(outputs, func(a, b namedoutput.Output) int { return cmp.Compare(a.Name, b.Name) })
	var parts []namedoutput.Part // parallel to files
	for _, o := range outputs {
		directoryName, err := manifest.EscapeOutputName(o.Name)
		if err == nil {
			err = dir.CreateOutputDirectory(directoryName)
		}
		if err != nil {
			return nil, err
		}
		for index := range o.Parts {
			files = append(files, status.File{Name: directoryName + "/" + manifest.FormatResultName(index, len(o.Parts)) + options.GetExtension()})
		}
		parts = append(parts, o.Parts...)
	}
	return files, parallel.ForEach(len(files), max(runtime.GOMAXPROCS(0), minStagingConcurrency), func(index int) (err error) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		file, part := &files[index], parts[index]
		if options.Compression == "" {
			err = dir.NamePart(part.ID, file.Name, part.Sum)
		} else {
			part.Sum, err = dir.CreateResult(file.Name, func(w io.Writer) error {
				_, err := output.WriteFile(ctx, w, options.Compression, nil, func(text io.Writer) error { return dir.MovePart(text, part.ID) })
				return err
			})
		}
		file.Bytes, file.CRC32C = part.Bytes, part.CRC
		return err
	})
}

// dividePacks writes the rows in the packs of commits to the parts of each named output.
func dividePacks(ctx context.Context, dir *workdir.Directory, commits []*taskresult.Commit) ([]namedoutput.Output, error) {
	if err := dir.ClearParts(); err != nil {
		return nil, err
	}
	divider := namedoutput.NewDivider(namedFileSize, func(partID int, data []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return dir.AppendToPart(partID, data)
	})
	if err := readPacks(dir, commits, divider.AddPack); err != nil {
		return nil, err
	}
	return divider.Finish()
}

// logNamedOutputs logs the rows of the named outputs of p, those of each name after its header.
func logNamedOutputs(ctx context.Context, p *plan, dir *workdir.Directory) error {
	hasHeader := map[string]bool{}
	return readPacks(dir, p.listPackCommits(), func(pack io.Reader, size int64) error {
		return namedoutput.ReadPack(pack, size, func(segment namedoutput.Segment) error {
			if !hasHeader[segment.Name] {
				hasHeader[segment.Name] = true
				namedoutput.LogLines(p.job.Log, segment.Name, segment.Header)
			}
			namedoutput.LogLines(p.job.Log, segment.Name, string(segment.Rows))
			return context.Cause(ctx)
		})
	})
}

// readPacks verifies the pack of each of commits, and passes it to consume.
func readPacks(dir *workdir.Directory, commits []*taskresult.Commit, consume func(pack io.Reader, size int64) error) error {
	for _, commit := range commits {
		if err := dir.VerifyPack(getTaskID(commit), commit.NamedOutputs.Sum); err != nil {
			return err
		}
		pack, err := dir.OpenPack(getTaskID(commit))
		if err != nil {
			return err
		}
		if err := errors.Join(consume(pack, commit.NamedOutputs.Bytes), pack.Close()); err != nil {
			return err
		}
	}
	return nil
}
