package input

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/storage"
)

const stdinName = "-"

var (
	errNoFiles       = errors.New("it contains no files to read (see -include, and -hidden for names that start with . or _)")
	errNoMatch       = errors.New("no file has this name or matches it as a pattern")
	errStdinRepeated = errors.New("standard input can be read only once")
)

// ListFiles returns the files that args name, in order. An argument is a file, a directory,
// "-" for stdin or, if no file has that name, a pattern. Directories are listed recursively
// in name order, without the names that options exclude, and without pipes, sockets and
// devices. An argument visits each directory once, however many links lead to it.
//
// The results and work files in options.OutputDirectory are never input: a directory or pattern
// excludes them, and naming one is an error.
// The list is never empty without an error, which is an [*Error], a [*storage.AccessError]
// that persisted through several retries, or the cause of the end of ctx.
func ListFiles(ctx context.Context, args []string, options ListOptions) ([]File, error) {
	files, err := listFiles(ctx, args, options)
	if access, ok := errors.AsType[*storage.AccessError](err); ok && errors.Is(err, fs.ErrPermission) {
		return nil, &Error{access.Name, access.Err}
	}
	return files, err
}

func listFiles(ctx context.Context, args []string, options ListOptions) ([]File, error) {
	if len(args) == 0 {
		return nil, errors.New("no input: name a file, a directory or a pattern, or - for standard input")
	}
	selection, err := NewSelection(options.Include, options.Hidden)
	if err != nil {
		return nil, err
	}
	l := lister{tree: storage.NewTree(ctx), selection: selection, manifests: make(map[string]*resultListing)}
	if fspath.IsURL(options.OutputDirectory) {
		l.outputURL, _ = fspath.Abs(options.OutputDirectory)
	} else {
		l.outputDirectory, _ = os.Stat(options.OutputDirectory) // a directory that does not exist has no results
	}
	for _, arg := range args {
		fileCount, skippedCount := len(l.files), l.skippedCount
		err := retryAccess(ctx, func() error {
			l.files, l.skippedCount = l.files[:fileCount], skippedCount
			if isJobMetadata(arg, args) {
				return l.verifyMetadataDirectory(arg)
			}
			return l.addArgument(ctx, arg)
		})
		if err != nil {
			return nil, err
		}
		if options.ArgumentEnds != nil {
			*options.ArgumentEnds = append(*options.ArgumentEnds, len(l.files))
		}
	}
	if len(l.files) == 0 {
		if l.excludedCount > 0 {
			return nil, wrapError(args[0], errOwnOutput)
		}
		return nil, wrapError(args[0], errNoFiles)
	}
	if options.SkippedCount != nil {
		*options.SkippedCount = l.skippedCount
	}
	for index := range l.files {
		l.files[index].FirstRecordID, l.files[index].MaxRecordID = GetRecordIDRange(index, len(l.files))
	}
	listTime := time.Now()
	err = parallel.ForEach(len(l.files), selectConcurrency(l.files), func(index int) error {
		f := &l.files[index]
		switch f.Selection = selection; {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case f.IsSpooled:
			return nil
		case f.isRemote():
			return f.inspectObject(ctx, len(l.files), listTime)
		}
		return f.inspectContent(ctx, storage.Local{})
	})
	if err != nil {
		return nil, err
	}
	return l.files, nil
}

// A lister finds the names and paths of files.
type lister struct {
	tree            *storage.Tree
	outputURL       string      // empty unless the output directory is remote
	outputDirectory fs.FileInfo // nil if there is no local output directory yet
	selection       Selection
	files           []File
	skippedCount    int                       // see ListOptions
	excludedCount   int                       // files that belong to the output directory
	manifests       map[string]*resultListing // by directory path; nil for a directory without one

	// The state of the current argument.
	visited           map[directoryID]bool
	isPatternArgument bool
}

type directoryID struct{ device, inode uint64 }

// verifyMetadataDirectory calls verifyDirectory for the directory of the _SUCCESS or
// _SKIPPED that arg names.
func (l *lister) verifyMetadataDirectory(arg string) error {
	path, err := fspath.Abs(arg)
	if err != nil {
		return wrapError(arg, err)
	}
	return l.verifyDirectory(arg, fspath.Dir(path))
}

func (l *lister) addArgument(ctx context.Context, arg string) error {
	l.visited, l.isPatternArgument = make(map[directoryID]bool), false
	if arg == stdinName {
		if slices.ContainsFunc(l.files, func(f File) bool { return f.Name == stdinName }) {
			return wrapError(arg, errStdinRepeated)
		}
		l.files = append(l.files, File{Name: stdinName, IsSpooled: true})
		return nil
	}
	names := []string{arg}
	if _, err := l.tree.Lstat(arg); err != nil {
		if !isPattern(arg) || !storage.IsUnresolvablePath(err) && !errors.Is(err, fs.ErrPermission) {
			return wrapError(arg, err)
		}
		l.isPatternArgument = true
		if names, err = (globber{l.tree, l.selection.Hidden}).expandPattern(ctx, arg); err != nil {
			return err
		}
		if len(names) == 0 {
			return wrapError(arg, errNoMatch)
		}
	}
	ownOutputCount := 0
	for _, name := range names {
		path, err := fspath.Abs(name)
		if err != nil {
			return wrapError(name, err)
		}
		if l.isOwnOutput(path) {
			ownOutputCount++
		} else if err := l.addPath(ctx, name, path, true); err != nil {
			return err
		}
	}
	if ownOutputCount == len(names) {
		return wrapError(arg, errOwnOutput)
	}
	return nil
}

// addPath adds a file, or all that is in a directory. isNamed is false for a path that
// was found in a directory.
func (l *lister) addPath(ctx context.Context, name, path string, isNamed bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := l.tree.Lstat(path)
	isLink := err == nil && info.Mode().Type() == fs.ModeSymlink
	if isLink {
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
		return wrapError(name, err)
	case fspath.IsURL(path) && info.IsDir():
		l.visited[directoryID{}] = true // a prefix has no links, and no ID
		return l.addDirectory(ctx, name, path)
	case info.IsDir():
		sys := info.Sys().(*syscall.Stat_t)
		id := directoryID{uint64(sys.Dev), sys.Ino}
		if l.visited[id] {
			return nil
		}
		l.visited[id] = true
		return l.addDirectory(ctx, name, path)
	case info.Mode().IsRegular() && !isVirtual(path):
		listedVersion, _ := info.Sys().(storage.FileVersion)
		l.files = append(l.files, File{Name: name, Path: path, Version: listedVersion})
		return l.describeResult(&l.files[len(l.files)-1], info.Size(), isLink)
	case info.Mode().IsRegular() || isNamed:
		l.files = append(l.files, File{Name: name, Path: path, IsSpooled: true})
	}
	return nil
}

func (l *lister) addDirectory(ctx context.Context, name, path string) error {
	entries, err := l.tree.ReadDir(path, true)
	if err != nil {
		return wrapError(name, err)
	}
	l.files = slices.Grow(l.files, len(entries))
	for _, e := range entries {
		if e.Name() == manifest.SuccessFile {
			if err := cmp.Or(l.verifyDirectory(name, path), l.checkNoNamedOutputs(name, path, entries)); err != nil {
				return err
			}
		}
		if isJobFileName(e.Name()) {
			continue
		}
		name, path := joinPath(name, e.Name()), joinPath(path, e.Name())
		if isHidden(e.Name()) && !l.selection.Hidden || !l.selection.includesName(e.Name()) && !isDirectory(e, path) {
			l.skippedCount++
			continue
		}
		if e.Type().IsRegular() && !manifest.IsResultName(e.Name()) && !isVirtual(path) && !fspath.IsURL(path) {
			l.files = append(l.files, File{Name: name, Path: path}) // as addPath does, without its system call
		} else if (e.Type() == fs.ModeSymlink || manifest.IsResultName(e.Name())) && l.isOwnOutput(path) {
			l.excludedCount++
		} else if err := l.addPath(ctx, name, path, false); err != nil {
			return err
		}
	}
	return nil
}

// isDirectory reports whether entry, which is at path, is a directory or a link to one.
func isDirectory(entry fs.DirEntry, path string) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isVirtual reports whether path, which may be a regular file, has different content in
// each process, or a size that is unrelated to its content.
func isVirtual(path string) bool {
	return slices.ContainsFunc([]string{"/dev/stdin", "/dev/fd/", "/proc/", "/sys/"},
		func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

func joinPath(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// ListOptions select the files that [ListFiles] finds in directories and by patterns.
type ListOptions struct {
	OutputDirectory string   // of the job, whose results are not input; "" for none
	Include         []string // patterns for base names; nil for all
	Hidden          bool     // names that start with . or _ are read too

	// SkippedCount, if not nil, receives the number of directory entries that are hidden or not
	// included. A directory counts once, and the files that a job writes beside its results do not.
	SkippedCount *int
	// ArgumentEnds, if not nil, receives for each argument the number of files of it and those before it.
	ArgumentEnds *[]int
}
