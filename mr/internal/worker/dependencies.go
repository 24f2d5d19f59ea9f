package worker

// The files and environment variables on which an app visibly depends. What is not
// visible here is left to the verification of reused tasks in package coordinator.

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"mapreduce/mr/app"
	"mapreduce/mr/internal/command"
	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/input"
	"mapreduce/mr/internal/program"
	"mapreduce/mr/internal/storage"
)

// maxDigestedSourceSize bounds what each worker hashes at start for a file that a
// command names but -file does not declare. A larger one is compared by metadata.
const maxDigestedSourceSize = 16 << 20

// ErrDependencyChanged fails a job whose side input or script changes while it runs.
var ErrDependencyChanged = errors.New("the app depends on this file, and it was changed or removed during the job; run the job again")

// A watchedFile is one version of a file that must not change during the job.
type watchedFile struct {
	path    string
	version storage.FileVersion // taken before the digest
	digest  string              // empty if the file is compared by size and modification time only
}

type watchedFiles []watchedFile

// watchFiles records the current version of each file, with a digest if it has at
// most maxSize bytes.
func watchFiles(paths []string, maxSize int64) (files watchedFiles, _ error) {
	disk.Revalidate(paths...) // metadata from an NFS cache would soon look like a change
	for _, path := range paths {
		file := watchedFile{path: path}
		var err error
		if file.version, err = (storage.Local{}).GetVersion(path); err == nil && file.version.Size <= maxSize {
			var sum digest.Sum
			sum, err = digest.HashFile(path)
			file.digest = sum.FormatShort()
		}
		if err != nil {
			return nil, fmt.Errorf("reading a file that the app depends on: %w", err)
		}
		files = append(files, file)
	}
	return files, nil
}

// checkUnchanged returns an [*input.Error] if the content of a file has changed.
func (files watchedFiles) checkUnchanged() error {
	for i, file := range files {
		version, err := storage.Local{}.GetVersion(file.path)
		if err == nil && version == file.version {
			continue
		}
		unchanged := err == nil && version.Size == file.version.Size && version.Modified == file.version.Modified
		if err == nil && file.digest != "" {
			var sum digest.Sum
			sum, err = digest.HashFile(file.path)
			unchanged = err == nil && sum.FormatShort() == file.digest
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("checking a file that the app depends on: %w", err)
		}
		if !unchanged {
			return &input.Error{Name: file.path, Err: ErrDependencyChanged}
		}
		files[i].version = version
	}
	return nil
}

// getDigests returns the digest of each file that has one, by path.
func (files watchedFiles) getDigests() map[string]string {
	digests := map[string]string{}
	for _, file := range files {
		if file.digest != "" {
			digests[file.path] = file.digest
		}
	}
	return digests
}

// appDependencies are what a map task can see besides the app's fingerprint and its
// input: files by their paths and, for commands, the environment.
//
// The whole environment differs from one run to the next, and a task's number
// changes whenever a file is added before it. So of these, only the locale and
// what the commands or their scripts mention by name is part of a cache key.
type appDependencies struct {
	files         watchedFiles
	digest        string
	usesTaskIndex bool
}

func collectDependencies(a *app.App, sideInputs watchedFiles) (dependencies appDependencies, _ error) {
	paths := slices.Concat(command.FindFiles(a.Mapper, a.Combiner, a.Decoder), findSources(a.Mapper, a.Combiner), findSources(a.Decoder))
	slices.Sort(paths)
	namedFiles, err := watchFiles(slices.Compact(paths), unlimitedSize)
	if err != nil {
		return dependencies, err
	}
	dependencies.files = slices.Concat(sideInputs, namedFiles)
	var parts []string
	for _, file := range dependencies.files {
		name := file.path
		if _, url, isCopy := strings.Cut(name, sideInputDirectory); isCopy {
			name = url // the scratch directory differs between workers
		}
		parts = append(parts, name, file.digest)
	}
	if program.GetTraits(a).RunsExternalCode || a.Decoder != "" {
		code := a.Mapper + "\n" + a.Combiner + "\n" + a.Decoder
		for _, file := range dependencies.files {
			text, _ := command.ReadScript(file.path)
			code += "\n" + text
		}
		// Libraries take the name with dots, as Hadoop has it.
		dependencies.usesTaskIndex = strings.Contains(code, "task_partition") || strings.Contains(code, "task.partition")
		parts = append(parts, findReferencedVariables(code)...)
	}
	dependencies.digest = digest.Sprintf("%q", parts)
	return dependencies, nil
}

const unlimitedSize = 1<<63 - 1

// findSources is [command.FindSources], at no cost for an app without commands.
func findSources(mapper string, otherCommands ...string) []string {
	if mapper == "" {
		return nil
	}
	return command.FindSources(append(otherCommands, mapper)...)
}

// findReferencedVariables returns, as sorted NAME=VALUE, the environment variables
// that are words of code, and those that programs read implicitly.
func findReferencedVariables(code string) []string {
	named := map[string]bool{"LANG": true, "TZ": true}
	for word := range strings.FieldsFuncSeq(code, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}) {
		named[word] = word != "_" // which a shell sets to the path of each command
	}
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !named[name] && !strings.HasPrefix(name, "LC_")
	})
	slices.Sort(variables)
	return variables
}
