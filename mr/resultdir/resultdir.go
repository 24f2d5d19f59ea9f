// Package resultdir writes the result of a sequential run under the engine's rules
// for names, compression, standard output and what may be replaced.
package resultdir

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mapreduce/mr"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/kvfile"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/namedoutput"
	"mapreduce/mr/internal/output"
	"mapreduce/mr/internal/resultformat"
	"mapreduce/mr/status"
)

// A Directory receives a whole result as the one file mr-out-0, with the extension of its
// format and compression. It may also stand for standard output.
type Directory struct {
	Path      string // absolute; empty for standard output
	stdout    io.Writer
	log       func(message string) // gets the named outputs if stdout is set
	overwrite bool
	options   output.Options
}

// CheckDestination uses the Out, Stdout, Log, Overwrite, OutputFormat and Compress of job. It
// rejects invalid options, and a directory that holds files of another tool under a job's
// names or, without Overwrite, earlier results. It creates nothing.
func CheckDestination(job mr.Job) (d Directory, err error) {
	d = Directory{overwrite: job.Overwrite, options: output.Options{Format: resultformat.Format(job.OutputFormat), Compression: job.Compress}}
	if err := job.ValidateOutput(); err != nil {
		return d, err
	}
	if job.Out == "-" {
		if d.stdout, d.log = cmp.Or[io.Writer](job.Stdout, os.Stdout), job.Log; d.log == nil {
			d.log = func(string) {}
		}
		return d, nil
	}
	if fspath.IsURL(job.Out) {
		return d, errors.New("-out is a URL, expected a local directory: only mrrun and mrcoordinator write to object storage")
	}
	if d.Path, err = fspath.Abs(job.Out); err == nil {
		_, err = d.listEarlierFiles()
	}
	return d, err
}

func (d Directory) listEarlierFiles() ([]string, error) {
	names, err := manifest.ListReplaceableFiles(d.Path)
	if err == nil && !d.overwrite {
		err = manifest.CheckNoResults(d.Path, names)
	}
	return names, cmp.Or(err, manifest.CheckExtension(d.Path, d.options.GetExtension()))
}

// WriteResult compresses content, which is in the output format and includes any header.
// It writes that to a temporary file, checks the directory again, and then replaces any
// earlier results. A file with an extension gets a _SUCCESS, without which no later job
// would replace it.
func (d Directory) WriteResult(content string) error { return d.WriteOutputs(content, nil) }

// WriteOutputs is [Directory.WriteResult] for a job that also has namedOutputs, the content of
// each by its name.
func (d Directory) WriteOutputs(content string, namedOutputs map[string]string) error {
	if d.stdout != nil {
		for _, name := range slices.Sorted(maps.Keys(namedOutputs)) {
			namedoutput.LogLines(d.log, name, namedOutputs[name])
		}
		return d.compressText(d.stdout, content)
	}
	directoryNames, texts := []string{""}, []string{content}
	for _, name := range slices.Sorted(maps.Keys(namedOutputs)) {
		directoryName, err := manifest.EscapeOutputName(name)
		if err != nil {
			return err
		}
		directoryNames, texts = append(directoryNames, directoryName), append(texts, namedOutputs[name])
	}
	files, stored := make([]manifest.File, len(texts)), make([]bytes.Buffer, len(texts))
	for i, text := range texts {
		var sum kvfile.Sum
		if err := d.compressText(io.MultiWriter(&stored[i], &sum), text); err != nil {
			return err
		}
		name := filepath.Join(directoryNames[i], manifest.FormatResultName(0, 1)+d.options.GetExtension())
		files[i] = manifest.File{Name: name, Bytes: sum.Bytes, CRC32C: sum.CRC}
	}
	if err := manifest.CheckNamedFiles(d.Path, files[1:]); err != nil {
		return err
	}
	if err := os.MkdirAll(d.Path, 0o777); err != nil {
		return err
	}
	err := d.installFile(files[0].Name, stored[0].Bytes(), d.removeEarlierFiles)
	for i := 1; i < len(files) && err == nil; i++ {
		err = d.installFile(files[i].Name, stored[i].Bytes(), func() error { return os.MkdirAll(filepath.Join(d.Path, directoryNames[i]), 0o777) })
	}
	if err != nil || d.options.GetExtension() == "" && len(namedOutputs) == 0 {
		return err
	}
	summary := &manifest.Summary{Version: status.SummaryVersion, Job: rand.Text(), Start: time.Now(), Files: files[:1]}
	manifest.SetNamedFiles(summary, files[1:])
	success, err := manifest.Encode(summary)
	if err != nil {
		return err
	}
	return d.installFile(manifest.SuccessFile, success, func() error { return nil })
}

func (d Directory) compressText(destination io.Writer, text string) error {
	_, err := output.WriteFile(context.Background(), destination, d.options.Compression, nil, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	return err
}

// installFile writes content to a temporary file, calls prepare, and renames the file.
func (d Directory) installFile(name string, content []byte, prepare func() error) error {
	file, err := os.OpenFile(filepath.Join(d.Path, "."+filepath.Base(name)+"-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(d.Path, name))
}

func (d Directory) removeEarlierFiles() error {
	names, err := d.listEarlierFiles()
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(names) { // _SUCCESS first
		if err := os.Remove(filepath.Join(d.Path, name)); err != nil {
			return err
		}
	}
	manifest.RemoveEmptyDirectories(d.Path, names)
	return nil
}
