package page

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/status"
)

// Every report starts with reportPrefix, and has reportTitle in its first
// reportHeadBytes. Saved reports depend on these values.
const (
	reportPrefix = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-`
	reportTitle     = "\n<title>MapReduce</title>\n"
	reportHeadBytes = 1024
)

// ErrReportPath means that a report must not be saved at a path.
var ErrReportPath = errors.New("invalid report path")

// WriteReport saves the page for s, a snapshot with detail, as one HTML file
// that needs no server. It rejects the paths that [CheckReportPath] rejects.
func WriteReport(path string, s status.Snapshot) error {
	if err := CheckReportPath(path); err != nil {
		return err
	}
	viewJSON, err := json.Marshal(newView(s)) // it escapes <, so no text can end the script element
	if err != nil {
		return fmt.Errorf("encoding the report: %w", err)
	}
	if stream := findStandardStream(path); stream != nil {
		_, err = stream.Write(renderDocument(viewJSON)) // reopening would truncate the file behind it
	} else {
		err = os.WriteFile(path, renderDocument(viewJSON), 0o666)
	}
	if err != nil {
		return fmt.Errorf("saving the report: %w", err)
	}
	return nil
}

// ReplaceReport is [WriteReport] if path is an earlier report, and otherwise does nothing.
// It keeps that report from being taken for the report of s.
func ReplaceReport(path string, s status.Snapshot) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || findStandardStream(path) != nil || CheckReportPath(path) != nil {
		return nil
	}
	return WriteReport(path, s)
}

// CheckReportPath returns [ErrReportPath] unless path is a new file in an existing
// directory, an earlier report, an empty file, a character device, a pipe, or
// standard output or error. The names of a job's own files are always rejected.
func CheckReportPath(path string) error {
	if err := checkReportTarget(path); err != nil {
		return fmt.Errorf("%w %s: %w", ErrReportPath, path, err)
	}
	return nil
}

func checkReportTarget(path string) error {
	absolutePath, err := fspath.Abs(path)
	if err != nil {
		return err
	}
	if name := filepath.Base(absolutePath); manifest.IsResultName(name) || name == manifest.SuccessFile || name == manifest.SkippedFile ||
		slices.Contains(strings.Split(absolutePath, "/"), manifest.WorkDirectory) {
		return errors.New("the name is reserved for a job's results and work files")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		directory, _ := filepath.Split(path) // not cleaned, unlike filepath.Dir
		if _, err := os.Stat(directory + "."); err != nil {
			return fmt.Errorf("it needs a directory that exists: %w", err)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return nil // a new file
		}
		if !filepath.IsAbs(target) {
			target = directory + target
		}
		return checkReportTarget(target) // a cycle of links has failed os.Stat with ELOOP
	case err != nil:
		return err
	case info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0, findStandardStream(path) != nil:
		return nil
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	}
	return checkReportContent(path)
}

func checkReportContent(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, reportHeadBytes))
	if err != nil || len(head) == 0 || bytes.HasPrefix(head, []byte(reportPrefix)) && bytes.Contains(head, []byte(reportTitle)) {
		return err
	}
	return errors.New("the file exists and is not an earlier report: move it, or choose another name")
}

// findStandardStream returns standard output or error if path names it, or else nil.
func findStandardStream(path string) *os.File {
	info, _ := os.Stat(path)
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if streamInfo, _ := stream.Stat(); os.SameFile(info, streamInfo) {
			return stream
		}
	}
	return nil
}
