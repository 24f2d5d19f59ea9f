package input

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/storage"
)

// A resultListing is the list of result files in a _SUCCESS that a job wrote.
type resultListing struct {
	directory  string
	files      []manifest.File
	byName     map[string]manifest.File
	isComplete bool // verifyComplete has found every file

	namedOutputs  map[string]*resultListing // by directory name
	isNamedOutput bool
}

// resultCompression has the format of a result file for the last extension of its listed name.
var resultCompression = map[string]codec.Format{".gz": codec.Gzip, ".zst": codec.Zstd}

var errManifestMismatch = errors.New("run the job that wrote the results again, or delete their _SUCCESS to read them as ordinary files")

// newManifestError describes how the input name differs from its _SUCCESS.
func newManifestError(name, format string, args ...any) error {
	return &Error{name, fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), errManifestMismatch)}
}

// parseManifest returns nil if content is the _SUCCESS of another tool.
func parseManifest(directory string, content []byte) (*resultListing, error) {
	files, namedFiles, err := manifest.ParseFiles(content)
	if files == nil {
		return nil, err
	}
	m := &resultListing{directory: directory, files: files, byName: make(map[string]manifest.File, len(files))}
	m.namedOutputs = indexNamedOutputs(directory, namedFiles)
	for _, file := range files {
		m.byName[file.Name] = file
	}
	return m, nil
}

// readManifest returns nil if directory has no _SUCCESS that a job wrote.
func (l *lister) readManifest(directory string) (*resultListing, error) {
	path := joinPath(directory, manifest.SuccessFile)
	info, err := l.tree.StatFile(path)
	if storage.IsUnresolvablePath(err) || err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		return nil, nil
	}
	content, err := l.tree.ReadFile(path)
	if err != nil {
		return nil, wrapError(path, err)
	}
	m, err := parseManifest(directory, content)
	if err != nil {
		return nil, wrapError(path, err)
	}
	return m, nil
}

// verifyComplete returns an error for the input name if a listed file is missing.
func (m *resultListing) verifyComplete(tree *storage.Tree, name string) error {
	if m.isComplete {
		return nil
	}
	for _, file := range m.files {
		path := joinPath(m.directory, file.Name)
		if info, err := tree.Stat(path); storage.IsUnresolvablePath(err) || err == nil && !info.Mode().IsRegular() {
			return newManifestError(name, "_SUCCESS lists %s, which is missing", path)
		} else if err != nil {
			return wrapError(name, err)
		}
	}
	m.isComplete = true
	return nil
}

// getManifest is readManifest with a cache.
func (l *lister) getManifest(directory string) (m *resultListing, err error) {
	m, found := l.manifests[directory]
	if !found {
		if m, err = l.readManifest(directory); err == nil {
			l.manifests[directory] = m
		}
	}
	return m, err
}

// verifyDirectory returns an error if the _SUCCESS in the directory at path lists
// a missing file. The output directory is exempt: its results are not input.
func (l *lister) verifyDirectory(name, path string) error {
	if l.isOutputDirectory(path) {
		return nil
	}
	m, err := l.getManifest(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // it may be another tool's; describeResult fails if a result file needs it
	}
	if m == nil {
		return err
	}
	return m.verifyComplete(l.tree, name)
}

// describeResult sets f.IsResult and f.CRC32C if a _SUCCESS lists the regular file f,
// either beside f.Path or, if that is a symbolic link, beside its target.
func (l *lister) describeResult(f *File, size int64, isLink bool) error {
	paths := []string{f.Path}
	if isLink {
		target, err := filepath.EvalSymlinks(f.Path)
		if err != nil {
			return wrapError(f.Name, err)
		}
		paths = append(paths, target)
	}
	for _, path := range paths {
		baseName := filepath.Base(path)
		if !manifest.IsResultName(baseName) {
			continue
		}
		m, err := l.findResultListing(fspath.Dir(path))
		switch {
		case err != nil:
			return err
		case m == nil && (l.isPublicationIncomplete(path) || l.isNamedPublicationIncomplete(path)):
			return wrapError(f.Name, errIncompletePublication)
		case m == nil:
			continue
		}
		listed, found := m.byName[baseName]
		switch {
		case !found && !manifest.IsReservedName(baseName):
			continue // the user's own file
		case !found:
			return newManifestError(f.Name, "the _SUCCESS in %s does not list %s, so it is not a result of that job", m.directory, baseName)
		case size != listed.Bytes:
			return newManifestError(f.Name, "it has %d bytes, but _SUCCESS lists %d", size, listed.Bytes)
		}
		f.IsResult, f.CRC32C = true, listed.CRC32C
		f.Format, f.IsCSVResult = resultCompression[filepath.Ext(baseName)], strings.Contains(baseName, ".csv")
		if (l.isPatternArgument || m.isNamedOutput && len(l.visited) > 0) && !isLink { // no listing finds a missing file
			return m.verifyComplete(l.tree, f.Name)
		}
		return nil
	}
	return nil
}
