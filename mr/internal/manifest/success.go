package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/status"
)

// The content of _SUCCESS. Its JSON keys are a documented format.
type (
	Summary = status.Summary
	File    = status.File
)

// Version is the newest version of the _SUCCESS format.
const Version = status.NamedFilesSummaryVersion

// ErrNewerVersion means that a _SUCCESS has a version above [Version].
var ErrNewerVersion = errors.New("read these results with the release that wrote them")

// Encode returns the content of the _SUCCESS for summary.
func Encode(summary *Summary) ([]byte, error) {
	content, err := json.MarshalIndent(summary, "", "  ")
	return append(content, '\n'), err
}

// ParseFiles returns the result files and the named files that the content of a _SUCCESS
// lists, or nil if another tool wrote it. A job's has a version, a job ID and only result names.
// The only error is [ErrNewerVersion].
func ParseFiles(content []byte) (files, namedFiles []File, _ error) {
	var header struct {
		Version    int
		Job        string
		Files      []File
		NamedFiles []File `json:"named_files"`
	}
	if json.Unmarshal(content, &header) != nil || header.Version < 1 || header.Job == "" || len(header.Files) == 0 ||
		slices.ContainsFunc(header.Files, func(file File) bool { return !IsResultName(file.Name) }) ||
		slices.ContainsFunc(header.NamedFiles, func(file File) bool { return GetOutputDirectoryName(file.Name) == "" }) {
		return nil, nil, nil
	}
	if err := checkVersion(header.Version); err != nil {
		return nil, nil, err
	}
	return header.Files, header.NamedFiles, nil
}

// ReadSummary returns the _SUCCESS in directory.
func ReadSummary(directory string) (*Summary, error) {
	content, err := readSuccessFile(directory)
	if err != nil {
		return nil, err
	}
	return decodeSummary(content)
}

func readSuccessFile(directory string) ([]byte, error) {
	if fspath.IsURL(directory) {
		return rclone.ReadFile(context.Background(), directory+"/"+SuccessFile)
	}
	disk.Revalidate(directory) // workers poll for the file, and NFS caches its absence
	return os.ReadFile(directory + "/" + SuccessFile)
}

func decodeSummary(content []byte) (*Summary, error) {
	var summary Summary
	err := json.Unmarshal(content, &summary) // sets Version even if other fields have the wrong type
	if err := checkVersion(summary.Version); err != nil {
		return nil, err
	}
	return &summary, err
}

func checkVersion(version int) error {
	if version > Version {
		return fmt.Errorf("%s has format version %d, expected at most %d: %w", SuccessFile, version, Version, ErrNewerVersion)
	}
	return nil
}
