// Package fspath makes paths absolute with the kernel's semantics for "..".
//
// filepath.Abs, Join, Dir and Clean remove "x/.." lexically, which names another
// directory if x is a symbolic link. Every path that comes from a user goes
// through [Abs] before those functions see it.
package fspath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Abs returns a clean absolute path without ".." for the file that path names.
// It resolves only the symbolic links that a ".." follows, so the rest of the
// path keeps its spelling. The file need not exist. A ".." after a missing
// directory cancels it, as it would once mkdir -p has created that directory.
// A URL is only cleaned.
func Abs(path string) (string, error) {
	if IsURL(path) {
		url, err := ParseURL(path)
		return url.String(), err
	}
	if !filepath.IsAbs(path) {
		workingDirectory, err := os.Getwd()
		if err != nil {
			return "", fmt.Errorf("resolving %q against the working directory: %w", path, err)
		}
		path = workingDirectory + "/" + path
	}
	resolved := "/"
	for element := range strings.SplitSeq(path, "/") {
		if element == ".." {
			target, err := resolveFinalLink(resolved)
			if err != nil {
				return "", fmt.Errorf("resolving %q: %w", path, err)
			}
			resolved = target
		}
		resolved = filepath.Join(resolved, element)
	}
	return resolved, nil
}

// resolveFinalLink returns path, or its target if its last element is a symbolic link.
func resolveFinalLink(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil
	case err != nil:
		return "", err
	case info.Mode().Type() == fs.ModeSymlink:
		return filepath.EvalSymlinks(path)
	}
	return path, nil
}
