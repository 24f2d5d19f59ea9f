package coordinator

import (
	"bytes"
	"context"
	"io"
	"slices"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/taskresult"
	"mapreduce/mr/internal/workdir"
	"mapreduce/mr/status"
)

// A taskResult is the committed file of a task of the last stage.
type taskResult struct {
	taskIndex int
	position  int // in the order of results; shared by the key ranges of a partition
	file      taskresult.File
}

// A resultAssembler makes the job's result files from those of its tasks.
type resultAssembler struct {
	dir       *workdir.Directory
	options   output.Options
	isMapOnly bool
	results   []taskResult // in order

	formatName        func(index, count int) string
	hasDynamicColumns bool
}

// newResultAssembler requires that all tasks of p are done.
func newResultAssembler(p *plan, dir *workdir.Directory, options output.Options) *resultAssembler {
	last := p.stages[len(p.stages)-1]
	a := &resultAssembler{dir: dir, options: options, isMapOnly: last.shuffle == nil || last.shuffle.isFused, formatName: manifest.FormatResultName}
	a.hasDynamicColumns = p.app.Traits.HasDynamicColumns
	if p.app.Traits.UsesPartNames {
		a.formatName = manifest.FormatPartName
	}
	for position, commit := range last.listCommits() {
		if !a.isMapOnly {
			position = last.shuffle.getRange(commit.Task).partition
		}
		a.results = append(a.results, taskResult{commit.Task, position, commit.Files[0]})
	}
	return a
}

// listNonemptyResults returns the results that have rows or, if none has, the first.
func (a *resultAssembler) listNonemptyResults() []taskResult {
	results := slices.DeleteFunc(slices.Clone(a.results), func(r taskResult) bool { return r.file.Bytes == r.file.GetHeaderSize() })
	if len(results) == 0 {
		return a.results[:min(len(a.results), 1)]
	}
	return results
}

// groupResults returns the name of each result file, without its extension, and the
// results that it consists of. A map-only job gets at most maxFileCount files, if that is
// positive.
func (a *resultAssembler) groupResults(maxFileCount int) (names []string, groups [][]taskResult) {
	results := a.listNonemptyResults()
	switch {
	case a.options.Top > 0:
		return []string{a.formatName(0, 1)}, [][]taskResult{a.results}
	case a.isMapOnly:
		count := max(len(results), 1)
		if maxFileCount > 0 {
			count = min(count, maxFileCount)
		}
		for i := range count {
			names = append(names, a.formatName(i, count))
			groups = append(groups, results[i*len(results)/count:(i+1)*len(results)/count])
		}
		return names, groups
	case a.options.IsText():
		results = a.results // readers of the other formats infer no column types from an empty file
	}
	for i, result := range results {
		if i == 0 || result.position != results[i-1].position {
			names, groups = append(names, a.formatName(result.position, a.results[len(a.results)-1].position+1)), append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], result)
	}
	return names, groups
}

// stageFiles puts the result files, under their names, in the staging directory.
func (a *resultAssembler) stageFiles(ctx context.Context, maxFileCount int) (files []status.File, err error) {
	if err := a.dir.GatherResults(); err != nil {
		return nil, err
	}
	names, groups := a.groupResults(maxFileCount)
	for i, group := range groups {
		var file taskresult.File
		name := names[i] + a.options.GetExtension()
		if len(group) == 1 && a.options.Top == 0 {
			file, err = group[0].file, a.dir.NameResult(group[0].taskIndex, name, group[0].file.Sum)
		} else {
			file.Sum, err = a.dir.CreateResult(name, func(w io.Writer) error { return a.writeGroup(ctx, w, group) })
		}
		if err != nil {
			return nil, err
		}
		files = append(files, status.File{Name: name, Bytes: file.Bytes, CRC32C: file.CRC})
	}
	return files, nil
}

// writeAll writes all results to w as one file.
func (a *resultAssembler) writeAll(ctx context.Context, w io.Writer) error {
	return a.writeGroup(ctx, w, a.listNonemptyResults())
}

// writeGroup writes the results of group to w as one file, with one header.
func (a *resultAssembler) writeGroup(ctx context.Context, w io.Writer, group []taskResult) error {
	cancellable := output.WriterFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return w.Write(p)
	})
	if a.options.Top > 0 {
		return a.writeTop(ctx, cancellable, group)
	}
	concatenator := output.Concatenator{Destination: cancellable, ComparesHeaders: a.hasDynamicColumns}
	for _, result := range group {
		if err := a.dir.CopyResult(concatenator.StartFile(int(result.file.GetHeaderSize())), result.taskIndex, 0, result.file.Sum); err != nil {
			return err
		}
	}
	return nil
}

func (a *resultAssembler) writeTop(ctx context.Context, w io.Writer, group []taskResult) error {
	merger := output.NewTopMerger(a.options)
	var content bytes.Buffer
	for _, result := range group {
		content.Reset()
		if err := a.dir.CopyResult(&content, result.taskIndex, 0, result.file.Sum); err != nil {
			return err
		}
		if err := merger.AddCandidates(content.Bytes()); err != nil {
			return err
		}
	}
	return merger.WriteResults(ctx, w)
}
