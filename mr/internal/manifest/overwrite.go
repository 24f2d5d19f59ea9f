package manifest

// Other tools write files named _SUCCESS and _SKIPPED too. A job replaces these
// marker files only if their content shows that a job wrote them.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mapreduce/mr/internal/fspath"
)

// maxSummaryBytes bounds what is read of a _SUCCESS. It fits millions of result files.
const maxSummaryBytes = 1 << 30

// ErrForeignFile means that a job would have to replace a file that no job wrote.
var ErrForeignFile = errors.New("was not written by a job of this program")

// ErrResultsExist means that a job would replace results without -overwrite.
var ErrResultsExist = errors.New("already holds results")

// CheckMarkers returns [ErrForeignFile] unless a job wrote the _SUCCESS and _SKIPPED in
// directory.
func CheckMarkers(directory string) error {
	summary, err := ReadOwnSummary(directory)
	if err != nil {
		return err
	}
	return CheckSkipped(directory, summary)
}

// ReadOwnSummary returns the _SUCCESS in directory, nil if there is none, or
// [ErrForeignFile] if no job wrote it.
func ReadOwnSummary(directory string) (*Summary, error) {
	if fspath.IsURL(directory) {
		return readRemoteSummary(context.Background(), directory)
	}
	path := filepath.Join(directory, SuccessFile)
	info, err := statMarker(path)
	if info == nil {
		return nil, err
	}
	if info.Size() > maxSummaryBytes {
		return nil, newForeignFileError(path, "it is too large for a job summary")
	}
	content, err := readSuccessFile(directory)
	if err != nil {
		return nil, err
	}
	return decodeOwnSummary(path, content)
}

func decodeOwnSummary(path string, content []byte) (*Summary, error) {
	summary, err := decodeSummary(content)
	if errors.Is(err, ErrNewerVersion) {
		return nil, newForeignFileError(path, err.Error())
	}
	if files, _, _ := ParseFiles(content); err != nil || files == nil {
		return nil, newForeignFileError(path, "it is not a job summary")
	}
	return summary, nil
}

// CheckSkipped returns [ErrForeignFile] unless the _SKIPPED in directory, if any, has
// the line count that summary states; summary may be nil. The format alone matches many
// TSV files.
func CheckSkipped(directory string, summary *Summary) error {
	path := filepath.Join(directory, SkippedFile)
	if info, err := statMarker(path); info == nil {
		return err
	}
	return checkSkippedContent(path, summary, func() ([]byte, error) { return os.ReadFile(path) })
}

func checkSkippedContent(path string, summary *Summary, readContent func() ([]byte, error)) error {
	if summary == nil || summary.Skipped == 0 {
		return newForeignFileError(path, "no "+SuccessFile+" beside it reports skipped lines")
	}
	content, err := readContent()
	if err != nil {
		return err
	}
	linePattern := regexp.MustCompile(`^[^\t]*\t\d+\t[^\t]*\t`) // file, line number, cause
	lineCount, isWellFormed := 0, true
	for line := range bytes.Lines(content) {
		lineCount++
		isWellFormed = isWellFormed && linePattern.Match(line)
	}
	if !isWellFormed || lineCount != summary.Skipped {
		return newForeignFileError(path, fmt.Sprintf("it is not the list of %d skipped lines that %s reports", summary.Skipped, SuccessFile))
	}
	return nil
}

// statMarker returns nil and no error if nothing is at path.
func statMarker(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, newForeignFileError(path, "it is not a regular file")
	}
	return info, nil
}

func newForeignFileError(path, reason string) error {
	return fmt.Errorf("%s %w (%s), and is not replaced even with -overwrite: move it, or choose another output directory", path, ErrForeignFile, reason)
}

// ListReplaceableFiles returns the names of the files in directory, a clean path, that new
// results replace, with _SUCCESS last. The error is [ErrForeignFile] if a marker is
// not a job's.
func ListReplaceableFiles(directory string) ([]string, error) {
	summary, err := ReadOwnSummary(directory)
	if err := cmp.Or(err, CheckSkipped(directory, summary)); err != nil {
		return nil, err
	}
	names, err := ListPublishedFiles(directory, summary)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// ListPublishedFiles returns the names in directory that a publication creates, with
// _SUCCESS last. It omits a subdirectory with a result name, which is the user's, and
// a name with an extension that summary, which may be nil, does not list.
func ListPublishedFiles(directory string, summary *Summary) (names []string, err error) {
	isListed := indexListedNames(summary)
	if names, err = listNamedFiles(directory, summary); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && (IsReservedName(name) || isListed[name] || name == SkippedFile) {
			names = append(names, name)
		}
	}
	if _, err := os.Lstat(filepath.Join(directory, SuccessFile)); err == nil {
		names = append(names, SuccessFile)
	}
	return names, err
}

// CheckExtension returns [ErrForeignFile] if new results with extension would replace, or
// be mixed with, a file in directory that its _SUCCESS does not list.
func CheckExtension(directory, extension string) error {
	if extension == "" {
		return nil
	}
	summary, err := ReadOwnSummary(directory)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	isListed := indexListedNames(summary)
	for _, entry := range entries {
		if hasResultExtension(entry.Name(), extension) && !isListed[entry.Name()] {
			return NewUnlistedFileError(filepath.Join(directory, entry.Name()))
		}
	}
	return err
}

func hasResultExtension(name, extension string) bool {
	_, actual, isResult := splitResultName(name)
	return isResult && actual == extension && strings.HasPrefix(name, ResultPrefix)
}

// NewUnlistedFileError returns the [ErrForeignFile] for a user's file with a result name.
func NewUnlistedFileError(path string) error {
	return newForeignFileError(path, "no "+SuccessFile+" beside it lists it")
}

// CheckNoResults returns [ErrResultsExist] if names, which are the files in
// directory, include a result. It is the check that -overwrite disables.
func CheckNoResults(directory string, names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return IsResultName(filepath.Base(name)) }) {
		return fmt.Errorf("the directory %s %w: replace them with -overwrite, or choose another output directory", directory, ErrResultsExist)
	}
	return nil
}
