package streaming

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"mapreduce/mr"
	"mapreduce/mr/app"
	"mapreduce/mr/internal/hadoop"
)

// Build sets the fields of job that the options determine, and returns the app. It copies
// the shipped files into scratchDirectory, an absolute path of an empty directory, which
// the caller removes after the job.
func (o *Options) Build(ctx context.Context, job *mr.Job, scratchDirectory string) (*mr.App, error) {
	properties, err := o.collectProperties()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(o.applyPaths(job), o.applyProperties(properties, job)); err != nil {
		return nil, err
	}
	options := &app.HadoopOptions{
		Properties:     properties,
		MapEnvironment: o.buildEnvironment(properties, "mapreduce.map.env"), ReduceEnvironment: o.buildEnvironment(properties, "mapreduce.reduce.env"),
		TaskDirectory: scratchDirectory, ShippedDirectory: scratchDirectory + "/shipped",
	}
	a := &mr.App{Hadoop: options, Mapper: cmp.Or(o.mapper, "IdentityMapper")}
	if !job.MapOnly {
		a.Combiner, a.Reducer = o.combiner, o.reducer
	}
	if strings.EqualFold(a.Reducer, "aggregate") || hadoop.IsClass(a.Reducer, "ValueAggregatorReducer") {
		a.Combiner, options.Aggregates = "", true
	}

	files := &shipment{directory: options.ShippedDirectory}
	if err := os.Mkdir(files.directory, 0o700); err != nil {
		return nil, err
	}
	if err := o.shipDeclaredFiles(ctx, files); err != nil {
		return nil, err
	}
	for _, step := range []struct {
		option, line string
		args         *[]string
	}{{"-mapper", a.Mapper, &options.Mapper}, {"-combiner", a.Combiner, &options.Combiner}, {"-reducer", a.Reducer, &options.Reducer}} {
		if isIdentity(step.line) || step.option == "-reducer" && options.Aggregates {
			continue
		}
		if *step.args, err = files.resolveCommand(ctx, step.line); err != nil {
			return nil, fmt.Errorf("%s %s: %w", step.option, step.line, err)
		}
	}
	// In Hadoop such a job fails, because the offsets that are its keys are not text. Its
	// manual presents the identity mapper as an equivalent of cat.
	if options.Mapper == nil && o.readsPlainText() && (options.Reducer != nil || options.Aggregates) {
		options.Mapper = []string{"cat"}
	}
	job.Files = files.listSideInputs()
	properties["mapreduce.job.cache.files"], properties["mapreduce.job.cache.archives"] = files.formatList(false), files.formatList(true)
	properties["mapreduce.output.fileoutputformat.outputdir"] = job.Out
	return a, nil
}

// isIdentity reports whether line, the value of -mapper, -combiner or -reducer, passes pairs through.
func isIdentity(line string) bool {
	return line == "" || hadoop.IsClass(line, "IdentityMapper") || hadoop.IsClass(line, "IdentityReducer")
}

func (o *Options) readsPlainText() bool {
	return o.inputFormat == "" || hadoop.IsClass(o.inputFormat, "TextInputFormat")
}

// shipDeclaredFiles adds the files and archives that options name to files.
func (o *Options) shipDeclaredFiles(ctx context.Context, files *shipment) error {
	for _, path := range o.files {
		if err := o.shipURI(ctx, files, path, false); err != nil {
			return fmt.Errorf("-file %s: %w", path, err)
		}
	}
	for _, uri := range splitPathList(strings.Join(o.fileLists, ",")) {
		if err := o.shipURI(ctx, files, uri, false); err != nil {
			return fmt.Errorf("-files %s: %w", uri, err)
		}
	}
	for _, uri := range splitPathList(strings.Join(o.archiveLists, ",")) {
		if err := o.shipURI(ctx, files, uri, true); err != nil {
			return fmt.Errorf("-archives %s: %w", uri, err)
		}
	}
	return nil
}

// shipURI adds PATH or PATH#NAME to files.
func (o *Options) shipURI(ctx context.Context, files *shipment, uri string, isArchive bool) error {
	uri, name, _ := strings.Cut(strings.TrimSpace(uri), "#")
	path, err := o.resolvePath(uri, false)
	if err != nil {
		return err
	}
	return files.addFile(ctx, path, name, isArchive)
}
