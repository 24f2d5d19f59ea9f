package disk

import (
	"io/fs"
	"path/filepath"
	"strings"
)

// WithFence returns a Disk that creates, renames and removes files in the parent of
// tokenDirectory only while tokenDirectory, a clean absolute path, exists.
//
// It passes PARENT/name to the kernel as PARENT/TOKEN/../name, so the condition is
// part of the system call that makes the change, and costs no call of its own.
// Without the token, an operation fails with ENOENT, and Remove has no effect.
// Files that are already open are not fenced.
func (d Disk) WithFence(tokenDirectory string) Disk {
	d.fence = fence{prefix: filepath.Dir(tokenDirectory) + "/", fencedPrefix: tokenDirectory + "/../"}
	return d
}

// A fence rewrites the paths that start with prefix. The zero fence rewrites none.
type fence struct{ prefix, fencedPrefix string }

func (f fence) rewritePath(path string) string { return replacePrefix(path, f.prefix, f.fencedPrefix) }

// restoreErrorPath makes err name the path that the caller gave.
func (f fence) restoreErrorPath(err error) error {
	if pathError, ok := err.(*fs.PathError); ok {
		pathError.Path = replacePrefix(pathError.Path, f.fencedPrefix, f.prefix)
	}
	return err
}

func replacePrefix(path, prefix, replacement string) string {
	if suffix, ok := strings.CutPrefix(path, prefix); ok {
		return replacement + suffix
	}
	return path
}
