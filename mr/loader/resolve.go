package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mapreduce/mr/internal/fspath"
)

// Resolve returns the plugin that name stands for:
//
//   - A Go file, or a directory of them, is built with this program's settings. The result
//     is a file in the user's cache that later edits do not change.
//   - Any other file is treated as a plugin or, if its name ends in .py, as a Python module.
//   - A bare name such as "wc" is otherwise that of a shipped app, which is
//     in this program's directory or in ../lib/mapreduce relative to it.
func Resolve(ctx context.Context, name string) (Plugin, error) {
	path, isPrebuilt, err := resolvePath(ctx, name)
	return Plugin{name, path, isPrebuilt}, err
}

func resolvePath(ctx context.Context, name string) (soPath string, isPrebuilt bool, err error) {
	path, err := fspath.Abs(name)
	if err != nil {
		return "", false, err
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		soPath, err = findShippedApp(name, "does not exist")
		return soPath, false, err
	case err != nil:
		return "", false, fmt.Errorf("finding the app: %w", err)
	case info.IsDir():
		var files []string
		if files, err = listFilesWithExtension(path, ".go"); err != nil {
			return "", false, fmt.Errorf("finding the app: %w", err)
		}
		if len(files) == 0 { // such as the output directory of "mrrun -out wc wc"
			soPath, err = findShippedApp(name, "is a directory without Go files")
			return soPath, false, err
		}
		directory := selectBuildDirectory(path)
		if findModuleRoot(directory) != "" { // outside a module, the go command builds only file lists
			files = []string{"."}
		}
		soPath, err = buildSource(ctx, directory, files)
	case filepath.Ext(path) == ".go":
		soPath, err = buildSource(ctx, selectBuildDirectory(filepath.Dir(path)), []string{filepath.Base(path)})
	default:
		return path, true, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("building %s: %w", name, err)
	}
	return soPath, false, nil
}

// findShippedApp returns the path of the named shipped app, or an appNotFoundError. problem says why
// name is not usable as a path.
func findShippedApp(name, problem string) (string, error) {
	exe, err := os.Executable()
	if err != nil {
		return "", err
	}
	if exe, err = filepath.EvalSymlinks(exe); err != nil {
		return "", err
	}
	bin := filepath.Dir(exe)
	var names []string
	for _, dir := range []string{bin, filepath.Join(bin, "..", "lib", "mapreduce")} {
		files, _ := listFilesWithExtension(dir, ".so") // either directory may be missing
		for _, file := range files {
			if file == name+".so" {
				return filepath.Join(dir, file), nil
			}
			names = append(names, strings.TrimSuffix(file, ".so"))
		}
	}

	advice := "name a Python file, a plugin, a Go file or a directory of Go files"
	if filepath.Ext(name) == ".so" {
		advice = fmt.Sprintf("build it (for an app in mrapps: make %s), or name its Go file or directory instead", name)
	}
	if len(names) > 0 {
		advice += "; these apps run by name: " + strings.Join(names, ", ")
	}
	return "", fmt.Errorf("app %q %s: %w", name, problem, appNotFoundError(advice))
}

// An appNotFoundError is the advice for an APP argument that names no app.
type appNotFoundError string

func (e appNotFoundError) Error() string { return string(e) }

// listFilesWithExtension returns the names in dir that have the extension ext.
func listFilesWithExtension(dir, ext string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ext {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// selectBuildDirectory returns the path by which the go command is to know
// directory. That command searches for go.mod lexically, so a symbolic link into
// a module has to be resolved. Any other path keeps its spelling, which is part
// of the plugin's build ID.
func selectBuildDirectory(directory string) string {
	physicalDirectory, err := filepath.EvalSymlinks(directory)
	if err != nil {
		return directory // go build reports the error
	}
	physicalRoot := findModuleRoot(physicalDirectory)
	lexicalRoot, _ := filepath.EvalSymlinks(findModuleRoot(directory))
	if physicalRoot != "" && physicalRoot != lexicalRoot {
		return physicalDirectory
	}
	return directory
}

// findModuleRoot returns the nearest of directory and its lexical ancestors that
// has a go.mod, or "" if there is none.
func findModuleRoot(directory string) string {
	if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
		return directory
	}
	if parent := filepath.Dir(directory); parent != directory {
		return findModuleRoot(parent)
	}
	return ""
}
