package manifest

// The files of a named output are DIRECTORY/mr-out-N, where DIRECTORY is its escaped name. They
// are a job's only if its _SUCCESS lists them; the directory may hold files of the user too.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"mapreduce/mr/status"
)

// maxDirectoryNameSize is the limit of common file systems, in bytes.
const maxDirectoryNameSize = 255

// ErrInvalidOutputName means that a named output cannot have a directory.
var ErrInvalidOutputName = errors.New("invalid name of a named output")

// EscapeOutputName returns the directory name of the named output name. As in Hive, a byte
// that is special in a path or a pattern becomes %XX. So does a byte that is not UTF-8, and the
// first byte of a name that would be hidden or look like a result. Distinct names stay distinct.
func EscapeOutputName(name string) (string, error) {
	var escaped strings.Builder
	isReserved := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ResultPrefix) || IsResultName(name)
	for offset := 0; offset < len(name); {
		r, size := utf8.DecodeRuneInString(name[offset:])
		if r < ' ' || strings.ContainsRune("\"#%'*/:?\\\x7f{[]^", r) || r == utf8.RuneError && size == 1 || offset == 0 && isReserved {
			fmt.Fprintf(&escaped, "%%%02X", name[offset])
		} else {
			escaped.WriteRune(r)
		}
		offset += size
	}
	if size := escaped.Len(); size == 0 || size > maxDirectoryNameSize {
		return "", fmt.Errorf("%w: %.300q has %d bytes when escaped, expected 1 to %d", ErrInvalidOutputName, name, size, maxDirectoryNameSize)
	}
	return escaped.String(), nil
}

// GetOutputDirectoryName returns the DIRECTORY of a file of a named output, or "" if name is not
// of that form.
func GetOutputDirectoryName(name string) string {
	directory, baseName, _ := strings.Cut(name, "/")
	if !IsResultName(baseName) || strings.HasPrefix(directory, ".") {
		return ""
	}
	return directory
}

// ListOutputDirectories returns the directories of those of names that are files of named outputs.
func ListOutputDirectories(names []string) (directories []string) {
	for _, name := range names {
		if directory := GetOutputDirectoryName(name); directory != "" {
			directories = append(directories, directory)
		}
	}
	slices.Sort(directories)
	return slices.Compact(directories)
}

// SetNamedFiles lists files in summary. Only a summary that has some needs the newer version.
func SetNamedFiles(summary *Summary, files []File) {
	if summary.NamedFiles = files; len(files) > 0 {
		summary.Version = status.NamedFilesSummaryVersion
	}
}

// listNamedFiles returns the named files of summary, which may be nil, that are in directory.
func listNamedFiles(directory string, summary *Summary) (names []string, _ error) {
	if summary == nil {
		return nil, nil
	}
	for _, file := range summary.NamedFiles {
		info, err := os.Lstat(filepath.Join(directory, GetOutputDirectoryName(file.Name)))
		if err == nil && !info.IsDir() {
			continue // a link may lead out of directory
		}
		if err == nil {
			info, err = os.Lstat(filepath.Join(directory, file.Name))
		}
		if err == nil && !info.IsDir() {
			names = append(names, file.Name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, nil
}

// CheckNamedFiles returns [ErrForeignFile] if publishing files in directory would replace, or mix
// them with, what its _SUCCESS does not list.
func CheckNamedFiles(directory string, files []File) error {
	if len(files) == 0 {
		return nil
	}
	summary, err := ReadOwnSummary(directory)
	if err != nil {
		return err
	}
	isListed := indexListedNames(summary)
	_, extension, _ := splitResultName(filepath.Base(files[0].Name))
	for _, name := range ListOutputDirectories(ListFileNames(files)) {
		path := filepath.Join(directory, name)
		if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil && !info.IsDir() {
			return newForeignFileError(path, "it is not a directory, and a named output has its name")
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if conflictsWithNamedFiles(entry.Name(), extension) && !isListed[name+"/"+entry.Name()] {
				return newForeignFileError(filepath.Join(path, entry.Name()), "it is in the directory of a named output, and the "+SuccessFile+" above does not list it")
			}
		}
	}
	return nil
}

// conflictsWithNamedFiles reports whether a reader would take name for a part of the named output
// whose files have extension.
func conflictsWithNamedFiles(name, extension string) bool {
	_, actualExtension, isResult := splitResultName(name)
	return name == SuccessFile || IsReservedName(name) || isResult && actualExtension == extension
}

// RemoveEmptyDirectories removes from directory those [ListOutputDirectories] of names that are empty.
func RemoveEmptyDirectories(directory string, names []string) {
	for _, name := range ListOutputDirectories(names) {
		syscall.Rmdir(filepath.Join(directory, name)) // fails if the user has files there
	}
}

// ListFileNames returns the names of files.
func ListFileNames(files []File) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}
