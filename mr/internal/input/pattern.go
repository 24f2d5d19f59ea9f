package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/storage"
)

// maxAlternatives bounds the expansion of braces, which grows exponentially.
const maxAlternatives = 1 << 16

var errTooManyAlternatives = fmt.Errorf("its braces expand to more than %d patterns", maxAlternatives)

func isPattern(name string) bool { return hasWildcard(name) || strings.Contains(name, "{") }

func hasWildcard(name string) bool { return strings.ContainsAny(name, "*?[") }

func matchName(pattern, name string) (bool, error) {
	return filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
}

// expandBraces returns the patterns for which each {a,b} in pattern stands, in bash's order.
func expandBraces(pattern string) (expanded []string, _ error) {
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		delimiters := findBraceList(next)
		if delimiters == nil {
			expanded = append(expanded, next)
		}
		for i := len(delimiters) - 1; i > 0; i-- {
			pending = append(pending, next[:delimiters[0]]+next[delimiters[i-1]+1:delimiters[i]]+next[delimiters[len(delimiters)-1]+1:])
		}
		if len(expanded) > maxAlternatives {
			return nil, errTooManyAlternatives
		}
	}
	return expanded, nil
}

// findBraceList returns the offsets of the braces and commas of the first, outermost list in
// pattern, or nil if it has none.
func findBraceList(pattern string) (first []int) {
	var openLists [][]int
	for i := 0; i < len(pattern); i++ {
		switch c, last := pattern[i], len(openLists)-1; {
		case c == '\\':
			i++
		case c == '{':
			openLists = append(openLists, []int{i})
		case c == ',' && last >= 0:
			openLists[last] = append(openLists[last], i)
		case c == '}' && last >= 0:
			if list := openLists[last]; len(list) > 1 && (first == nil || list[0] < first[0]) {
				first = append(list, i)
			}
			openLists = openLists[:last]
		}
	}
	return first
}

// A globber expands patterns. Unlike filepath.Glob it does not clean paths, and fails on an
// unreadable directory.
type globber struct {
	tree          *storage.Tree
	matchesHidden bool
}

// expandPattern returns the matches of each alternative of pattern, in name order. An
// alternative without a wildcard is returned even if no file has that name.
func (g globber) expandPattern(ctx context.Context, pattern string) (paths []string, _ error) {
	alternatives, err := expandBraces(pattern)
	if err != nil {
		return nil, wrapError(pattern, err)
	}
	for _, alternative := range alternatives {
		matches := []string{alternative}
		if hasWildcard(alternative) {
			if matches, err = g.findMatches(ctx, "", alternative); err != nil {
				return nil, err
			}
		}
		if strings.Contains(alternative, "**") {
			matches = removeNestedPaths(matches)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// removeNestedPaths sorts paths, and removes those that are read as part of another one.
func removeNestedPaths(paths []string) []string {
	slices.Sort(paths)
	isKept := make(map[string]bool)
	return slices.DeleteFunc(paths, func(name string) bool {
		name = strings.TrimSuffix(name, "/")
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if isKept[name[:end]] {
				return true
			}
		}
		isKept[name] = true
		return false
	})
}

// findMatches returns the paths that consist of prefix and a match of pattern, which has no braces.
func (g globber) findMatches(ctx context.Context, prefix, pattern string) (paths []string, _ error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if !hasWildcard(pattern) {
		if _, err := g.tree.Lstat(prefix + pattern); err != nil {
			return nil, wrapUnlessMissing(prefix+pattern, err)
		}
		return []string{prefix + pattern}, nil
	}
	first, rest, hasRest := strings.Cut(pattern, "/")
	if !hasWildcard(first) {
		return g.findMatches(ctx, prefix+first+"/", rest)
	}
	isRecursive := first == "**" && hasRest // a final ** is *, since a directory is read recursively
	entries, err := g.tree.ReadDir(prefix+".", isRecursive)
	if err != nil {
		return nil, wrapUnlessMissing(prefix+".", err)
	}
	if isRecursive {
		if paths, err = g.findMatches(ctx, prefix, rest); err != nil {
			return nil, err
		}
		rest = pattern
	}
	for _, e := range entries {
		name := e.Name()
		isMatch, err := matchName(first, name)
		if err != nil {
			return nil, wrapError(prefix+pattern, err)
		}
		if !isMatch || !g.isVisible(name, first) || isRecursive && !e.IsDir() { // as in bash, ** follows no link
			continue
		}
		found := []string{prefix + name}
		if hasRest {
			if found, err = g.findMatches(ctx, prefix+name+"/", rest); err != nil {
				return nil, err
			}
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

// isVisible reports whether pattern may match name. A hidden name is visible if pattern has
// the part that hides it literally.
func (g globber) isVisible(name, pattern string) bool {
	if !isHidden(name) || g.matchesHidden && !isJobFileName(name) {
		return true
	}
	if isHidden(name[:1]) {
		return name[0] == pattern[0]
	}
	return strings.HasSuffix(pattern, "COPYING_")
}

// isJobFileName reports whether a job creates name beside its results. It is not data, even with -hidden.
func isJobFileName(name string) bool {
	return name == manifest.SuccessFile || name == manifest.SkippedFile || name == manifest.WorkDirectory || strings.HasPrefix(name, manifest.ScratchPrefix)
}

func wrapUnlessMissing(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return wrapError(name, err)
}
