package input

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Selection decides which files of a directory, and which members of an archive, are
// read. The zero Selection takes all that are not hidden. It is comparable.
type Selection struct {
	Include string // patterns for base names, without braces, each followed by NUL; "" for all
	Hidden  bool   // hidden names are read too
}

// NewSelection returns the selection for the values of -include and -hidden.
func NewSelection(include []string, hidden bool) (Selection, error) {
	s := Selection{Hidden: hidden}
	for _, pattern := range include {
		alternatives, err := expandBraces(pattern)
		if err != nil {
			return s, fmt.Errorf("-include %q: %w", pattern, err)
		}
		for _, alternative := range alternatives {
			if _, err := matchName(alternative, ""); err != nil || strings.Contains(alternative, "/") {
				return s, fmt.Errorf("-include %q: %w, expected one for a base name, without /", pattern, filepath.ErrBadPattern)
			}
			s.Include += alternative + "\x00"
		}
	}
	return s, nil
}

// isHidden reports whether a name in a directory is, by convention, not data. A name such as
// _day=2 is a Hive partition, and Hadoop appends ._COPYING_ to a file that it is writing.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") || strings.HasSuffix(name, "._COPYING_")
}

func (s Selection) includesName(baseName string) bool {
	for pattern := range strings.SplitSeq(s.Include, "\x00") {
		if isMatch, _ := matchName(pattern, baseName); isMatch { // NewSelection has validated it
			return true
		}
	}
	return s.Include == ""
}

// selectsMember is a [codec.MemberFilter]. An archive whose own name is included is read whole.
func (s Selection) selectsMember(archiveName, memberPath string) bool {
	return (s.Hidden || !slices.ContainsFunc(strings.Split(memberPath, "/"), isHidden)) &&
		(s.includesName(path.Base(archiveName)) || s.includesName(path.Base(memberPath)))
}
