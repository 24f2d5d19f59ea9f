// Package manifest defines the contents of an output directory: the names of its
// files, the format of _SUCCESS, and which files a new job may replace.
package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The names in an output directory.
const (
	ResultPrefix  = "mr-out-"
	SuccessFile   = "_SUCCESS"
	SkippedFile   = "_SKIPPED"
	WorkDirectory = ".mr-work"
	// ScratchPrefix starts the name of a job's directory within that of -work.
	ScratchPrefix = ".mr-scratch-"
	// IntentDirectory, in a remote [WorkDirectory], has an object while a publication is incomplete.
	IntentDirectory = "intent"
)

// A result that is named as in Hadoop has partPrefix and at least partDigitCount digits.
const (
	partPrefix     = "part-"
	partDigitCount = 5
)

// StagingDirectory, in [WorkDirectory], holds committed results until they are published.
const StagingDirectory = "new"

// FormatResultName returns the name of result file index of count. The index is
// zero-padded, so that the names sort in index order.
func FormatResultName(index, count int) string {
	return fmt.Sprintf("%s%0*d", ResultPrefix, len(strconv.Itoa(count-1)), index)
}

// FormatPartName returns Hadoop's name of result file index. A job has at most 100,000
// partitions, so the count is not needed for the names to sort in index order.
func FormatPartName(index, _ int) string {
	return fmt.Sprintf("%s%0*d", partPrefix, partDigitCount, index)
}

// splitResultName returns the digits and the extension of a name of the form
// mr-out-N[.csv|.tsv|.jsonl][.gz|.zst], or part-NNNNN with the same extensions.
func splitResultName(name string) (digits, extension string, isResult bool) {
	suffix, hasPrefix := strings.CutPrefix(name, ResultPrefix)
	minDigitCount := 1
	if !hasPrefix {
		if suffix, hasPrefix = strings.CutPrefix(name, partPrefix); !hasPrefix {
			return "", "", false
		}
		minDigitCount = partDigitCount
	}
	extension = strings.TrimLeft(suffix, "0123456789")
	digits = suffix[:len(suffix)-len(extension)]
	format, isGzip := strings.CutSuffix(extension, ".gz")
	if !isGzip {
		format = strings.TrimSuffix(extension, ".zst")
	}
	return digits, extension, len(digits) >= minDigitCount && slices.Contains([]string{"", ".csv", ".tsv", ".jsonl"}, format)
}

// IsResultName reports whether a result file can have name.
func IsResultName(name string) bool {
	_, _, isResult := splitResultName(name)
	return isResult
}

// IsReservedName reports whether name is mr-out-N without an extension. Such a file
// always counts as a result. One with another result name does only if _SUCCESS lists it,
// since users give such names to their own copies, and other tools write part-NNNNN.
func IsReservedName(name string) bool {
	_, extension, isResult := splitResultName(name)
	return isResult && extension == "" && strings.HasPrefix(name, ResultPrefix)
}

// ParseResultIndex returns the N of a result name.
func ParseResultIndex(name string) (index int, isResult bool) {
	digits, _, isResult := splitResultName(name)
	index, err := strconv.Atoi(digits)
	return index, isResult && err == nil
}

// IsResultFile reports whether the file at path counts as a result; see [IsReservedName].
func IsResultFile(path string) bool {
	directory, name := filepath.Split(path)
	if IsReservedName(name) || !IsResultName(name) {
		return IsReservedName(name)
	}
	summary, _ := ReadOwnSummary(directory + ".")
	return indexListedNames(summary)[name]
}

// indexListedNames returns the names of the files of summary, which may be nil.
func indexListedNames(summary *Summary) map[string]bool {
	isListed := map[string]bool{}
	if summary != nil {
		for _, file := range slices.Concat(summary.Files, summary.NamedFiles) {
			isListed[file.Name] = true
		}
	}
	return isListed
}
