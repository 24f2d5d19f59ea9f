package input

// The files of a named output are results, which the _SUCCESS above their directory lists.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
)

// ErrHasNamedOutputs rejects a directory that holds both results and named outputs, whose
// records may differ in kind.
var ErrHasNamedOutputs = errors.New("it holds the results of a job and its named outputs")

// indexNamedOutputs returns a listing for each directory of files, which are below parent.
func indexNamedOutputs(parent string, files []manifest.File) map[string]*resultListing {
	listings := map[string]*resultListing{}
	for _, file := range files {
		name := manifest.GetOutputDirectoryName(file.Name)
		if listings[name] == nil {
			listings[name] = &resultListing{directory: joinPath(parent, name), byName: map[string]manifest.File{}, isNamedOutput: true}
		}
		file.Name = filepath.Base(file.Name)
		listings[name].files = append(listings[name].files, file)
		listings[name].byName[file.Name] = file
	}
	return listings
}

// findResultListing returns the listing of the _SUCCESS in directory or, if directory is a named
// output, its part of the _SUCCESS above. It returns nil if there is neither.
func (l *lister) findResultListing(directory string) (*resultListing, error) {
	if m, err := l.getManifest(directory); m != nil || err != nil {
		return m, err
	}
	directory, err := l.tree.EvalSymlinks(directory)
	if err != nil {
		return nil, wrapError(directory, err)
	}
	parent, err := l.getManifest(fspath.Dir(directory))
	if parent != nil {
		return parent.namedOutputs[filepath.Base(directory)], nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, nil // it may be another tool's
	}
	return nil, err
}

// checkNoNamedOutputs returns [ErrHasNamedOutputs] for the input name if the directory at path,
// with entries, has any. The output directory is exempt: its results are not input.
func (l *lister) checkNoNamedOutputs(name, path string, entries []fs.DirEntry) error {
	m, _ := l.getManifest(path) // verifyDirectory reports the error
	if m == nil || l.isOutputDirectory(path) {
		return nil
	}
	for _, entry := range entries {
		if m.namedOutputs[entry.Name()] != nil {
			return &Error{name, fmt.Errorf("%w: read the results as '%s', one named output as '%s', or everything as '%s'",
				ErrHasNamedOutputs, joinPath(name, manifest.ResultPrefix+"*"), joinPath(name, entry.Name()), joinPath(name, "*"))}
		}
	}
	return nil
}

func (l *lister) isOutputDirectory(path string) bool {
	if fspath.IsURL(path) {
		url, err := fspath.Abs(path)
		return err == nil && url == l.outputURL
	}
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, l.outputDirectory)
}

// isOwnNamedFile reports whether path, which has no links, is a named file of the output directory.
func (l *lister) isOwnNamedFile(path string) bool {
	directory := fspath.Dir(path)
	if !manifest.IsResultName(filepath.Base(path)) || !l.isOutputDirectory(fspath.Dir(directory)) {
		return false
	}
	m, _ := l.findResultListing(directory)
	return m != nil && m.isNamedOutput && m.byName[filepath.Base(path)].Name != ""
}

// isNamedPublicationIncomplete is isPublicationIncomplete for a file of a named output.
func (l *lister) isNamedPublicationIncomplete(path string) bool {
	directory, name := filepath.Split(path)
	return l.isPublicationIncomplete(directory + "../" + name)
}
