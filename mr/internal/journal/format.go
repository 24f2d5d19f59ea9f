package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"mapreduce/mr/internal/disk"
)

// A Format identifies the encoding of a journal's records.
type Format struct {
	Name    string // one word
	Version int
	// OldestVersion is the lowest version that is read; 0 means Version. It must
	// have as many digits as Version, because [Open] upgrades the header in place.
	OldestVersion int
}

func (f Format) formatPrefix() string        { return "mapreduce " + f.Name + " " }
func (f Format) formatCurrentHeader() string { return f.formatHeader(f.Version) }

func (f Format) formatHeader(version int) string {
	return fmt.Sprintf("%s%d\n", f.formatPrefix(), version)
}

// ErrUnsupportedVersion means that a journal's version is outside the range of its
// [Format].
var ErrUnsupportedVersion = errors.New("unsupported format version")

// A FormatError means that a file is not a journal of the expected format.
type FormatError struct {
	Path string
	Err  error
}

func (e *FormatError) Error() string { return fmt.Sprintf("journal %q: %v", e.Path, e.Err) }
func (e *FormatError) Unwrap() error { return e.Err }

// parseHeader returns the version that the first line of a file declares. A header
// that a crash has truncated, or a power failure has left as zeros, gives version 0.
func (f Format) parseHeader(line, path string) (version int, _ error) {
	oldestVersion := cmp.Or(f.OldestVersion, f.Version)
	for version := oldestVersion; version <= f.Version; version++ {
		if header := f.formatHeader(version); line == header {
			return version, nil
		} else if strings.HasPrefix(header, strings.TrimRight(line, "\x00")) {
			return 0, nil
		}
	}
	declared, ok := strings.CutPrefix(line, f.formatPrefix())
	if !ok {
		return 0, &FormatError{path, fmt.Errorf("the file is not a %s journal", f.Name)}
	}
	supported := fmt.Sprint("version ", f.Version)
	if oldestVersion < f.Version {
		supported = fmt.Sprintf("versions %d to %d", oldestVersion, f.Version)
	}
	return 0, &FormatError{path, fmt.Errorf("%w %.20q, expected %s", ErrUnsupportedVersion, strings.TrimSpace(declared), supported)}
}

// upgradeHeader replaces the header of oldVersion with that of format.Version. It
// syncs, so that no record of the new version can reach the disk under the old header.
func upgradeHeader(d disk.Disk, path string, format Format, oldVersion int) error {
	if len(format.formatHeader(oldVersion)) != len(format.formatCurrentHeader()) {
		return fmt.Errorf("journal %q: cannot upgrade version %d to %d in place: the headers differ in length", path, oldVersion, format.Version)
	}
	file, err := d.OpenForOverwrite(path)
	if err != nil {
		return err
	}
	if _, err = io.WriteString(file, format.formatCurrentHeader()); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// CheckReplaceable returns nil if path does not exist, or is a regular file that
// [Create] with format may have written, even if it was interrupted. Any other file
// gives a [*FormatError].
func CheckReplaceable(path string, format Format) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return &FormatError{path, errors.New("the path is not a regular file")}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, int64(len(format.formatCurrentHeader()))))
	if err == nil {
		_, err = format.parseHeader(string(header), path)
	}
	return err
}
