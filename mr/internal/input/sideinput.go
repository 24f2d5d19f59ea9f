package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/storage"
)

// ListSideInputs returns the files that the arguments of -file name, spelled as
// the arguments are. A pattern stands for its matches. A directory stands for all
// regular files below it, except those that a job or an interpreter generates and
// names that start with a dot.
func ListSideInputs(args []string) (paths []string, _ error) {
	tree := storage.NewTree(context.Background())
	for _, arg := range args {
		matches := []string{arg}
		if _, err := tree.Lstat(arg); err != nil && isPattern(arg) {
			if matches, err = (globber{tree: tree}).expandPattern(context.Background(), arg); err != nil {
				return nil, err
			}
		}
		previousCount := len(paths)
		for _, match := range matches {
			var err error
			if paths, err = appendSideInputs(tree, paths, match, map[uint64]bool{}); err != nil {
				return nil, fmt.Errorf("listing -file %s: %w", arg, err)
			}
		}
		if len(paths) == previousCount {
			return nil, fmt.Errorf("-file %s matches no regular file", arg)
		}
	}
	return paths, nil
}

// appendSideInputs appends path or the files below it. visited holds the inodes of
// the directories that have been listed.
func appendSideInputs(tree *storage.Tree, paths []string, path string, visited map[uint64]bool) ([]string, error) {
	info, err := tree.Stat(path)
	isArgument := len(visited) == 0
	switch {
	case errors.Is(err, fs.ErrNotExist) && !isArgument: // a dangling symbolic link
		return paths, nil
	case err != nil:
		return nil, err
	case info.Mode().IsRegular() || isArgument && !info.IsDir():
		return append(paths, path), nil
	case fspath.IsURL(path): // a prefix has no links
	case !info.IsDir() || visited[storage.NewFileVersion(info).Inode]:
		return paths, nil
	default:
		visited[storage.NewFileVersion(info).Inode] = true
	}
	entries, err := tree.ReadDir(path, true)
	for _, entry := range entries {
		name := entry.Name()
		generated := manifest.IsResultFile(joinPath(path, name)) || name == manifest.SuccessFile || name == manifest.SkippedFile || name == "__pycache__"
		if err == nil && !generated && name[0] != '.' {
			paths, err = appendSideInputs(tree, paths, joinPath(path, name), visited)
		}
	}
	return paths, err
}
