package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/rclone"
)

// A Tree looks up names, which are local paths or URLs, as package os does. A prefix that has
// objects is a directory. Each prefix is listed once, and its listing then answers all lookups
// in it. A Tree is not safe for concurrent use.
type Tree struct {
	ctx      context.Context
	listings map[string]*prefixListing // by clean URL
}

// A prefixListing has the entries of a remote directory, by base name.
type prefixListing struct {
	entries map[string]objectInfo
	err     error // why they cannot be presented as a directory
}

// NewTree returns a tree whose requests end with ctx.
func NewTree(ctx context.Context) *Tree { return &Tree{ctx, map[string]*prefixListing{}} }

// Stat is os.Stat. For an object, the Sys method of the result returns its [FileVersion].
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	if !fspath.IsURL(name) {
		return os.Stat(name)
	}
	url, err := fspath.Abs(name)
	if err != nil {
		return nil, err
	}
	parent, isPrefix := fspath.Dir(url), strings.HasSuffix(name, "/")
	info, isFound := objectInfo{}, false
	if listing := t.listings[parent]; listing != nil && parent != url {
		info, isFound = listing.entries[path.Base(url)]
	} else if !t.isKnownMissing(parent) {
		if info, isFound, err = t.lookUp(url, isPrefix || parent == url); err != nil {
			return nil, err
		}
	}
	if !isFound || isPrefix && !info.IsDir() {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return info, nil
}

// isKnownMissing reports whether the listing of an ancestor of url shows that there is no such prefix.
func (t *Tree) isKnownMissing(url string) bool {
	for parent := fspath.Dir(url); parent != url; url, parent = parent, fspath.Dir(parent) {
		if listing := t.listings[parent]; listing != nil {
			return !listing.entries[path.Base(url)].IsDir()
		}
	}
	return false
}

// StatFile is Stat for a caller that ignores a directory. It may miss a prefix, which saves a request.
func (t *Tree) StatFile(name string) (fs.FileInfo, error) {
	url, err := fspath.Abs(name)
	if !fspath.IsURL(name) || err != nil || t.listings[fspath.Dir(url)] != nil {
		return t.Stat(name)
	}
	entry, err := rclone.Stat(t.ctx, url)
	entry.Path = path.Base(url)
	return objectInfo{entry}, err
}

// lookUp prefers an object to a prefix, unless it is empty, as the directory markers of some tools are.
func (t *Tree) lookUp(url string, isPrefix bool) (info objectInfo, isFound bool, err error) {
	var statErr error
	if !isPrefix && t.listings[url] == nil {
		info.entry, statErr = rclone.Stat(t.ctx, url)
		info.entry.Path, isFound = path.Base(url), statErr == nil
		// The reply to a denied lookup has no cause, and a policy may allow only the prefix.
		if info.entry.Size > 0 || statErr != nil && !errors.Is(statErr, fs.ErrNotExist) && !errors.Is(statErr, fs.ErrPermission) {
			return info, isFound, statErr
		}
	}
	listing, err := t.getListing(url, true)
	switch {
	case err != nil && !isFound:
		return info, false, err
	case err == nil && len(listing.entries) > 0:
		return newPrefixInfo(path.Base(url)), true, nil
	case errors.Is(statErr, fs.ErrPermission):
		return info, false, statErr
	}
	return info, isFound, nil
}

// Lstat is os.Lstat.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	if fspath.IsURL(name) {
		return t.Stat(name)
	}
	return os.Lstat(name)
}

// EvalSymlinks is filepath.EvalSymlinks.
func (t *Tree) EvalSymlinks(name string) (string, error) {
	if fspath.IsURL(name) {
		return fspath.Abs(name)
	}
	return filepath.EvalSymlinks(name)
}

// ReadFile is os.ReadFile.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	if fspath.IsURL(name) {
		return rclone.ReadFile(t.ctx, name)
	}
	return os.ReadFile(name)
}

// ReadDir is os.ReadDir. willDescend means that the subdirectories will be read too, so that
// one listing should cover them.
func (t *Tree) ReadDir(name string, willDescend bool) (entries []fs.DirEntry, _ error) {
	if !fspath.IsURL(name) {
		return os.ReadDir(name)
	}
	url, err := fspath.Abs(name)
	if err != nil {
		return nil, err
	}
	listing, err := t.getListing(url, willDescend)
	if err != nil {
		return nil, err
	}
	for _, info := range listing.entries {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, listing.err
}

func (t *Tree) getListing(url string, isRecursive bool) (*prefixListing, error) {
	if listing := t.listings[url]; listing != nil {
		return listing, nil
	}
	entries, err := rclone.List(t.ctx, url, isRecursive)
	if err != nil {
		return nil, err
	}
	listings := map[string]*prefixListing{url: {entries: map[string]objectInfo{}}}
	for _, entry := range entries {
		key, directory := entry.Path, url
		if !fs.ValidPath(key) {
			listings[url].err = fmt.Errorf("the key %q has an empty or relative element, so it cannot be read as a file", url+"/"+key)
			continue
		}
		for name, rest, isNested := strings.Cut(key, "/"); isNested; name, rest, isNested = strings.Cut(rest, "/") {
			listings[directory].addEntry(directory, newPrefixInfo(name))
			if directory += "/" + name; listings[directory] == nil {
				listings[directory] = &prefixListing{entries: map[string]objectInfo{}}
			}
		}
		entry.Path = path.Base(key)
		listings[directory].addEntry(directory, objectInfo{entry})
	}
	for directory, listing := range listings {
		t.listings[directory] = listing
	}
	return listings[url], nil
}

func (l *prefixListing) addEntry(directory string, info objectInfo) {
	if other, exists := l.entries[info.Name()]; exists && other.IsDir() != info.IsDir() {
		if info.Size()+other.Size() > 0 {
			l.err = fmt.Errorf("%s/%s is both an object and a prefix: rename one of them", directory, info.Name())
		}
		info = newPrefixInfo(info.Name())
	}
	l.entries[info.Name()] = info
}

// An objectInfo is the fs.FileInfo of an entry whose Path is a base name.
type objectInfo struct{ entry rclone.Entry }

func newPrefixInfo(name string) objectInfo { return objectInfo{rclone.Entry{Path: name, IsDir: true}} }

func (i objectInfo) Name() string       { return i.entry.Path }
func (i objectInfo) Size() int64        { return max(i.entry.Size, 0) }
func (i objectInfo) ModTime() time.Time { return i.entry.ModTime }
func (i objectInfo) IsDir() bool        { return i.entry.IsDir }
func (i objectInfo) Sys() any           { return NewObjectVersion(i.entry) }

func (i objectInfo) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir
	}
	return 0
}
