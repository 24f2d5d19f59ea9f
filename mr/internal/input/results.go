package input

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/manifest"
)

// pendingManifestPath exists until a publication is complete.
const pendingManifestPath = manifest.WorkDirectory + "/" + manifest.StagingDirectory + "/" + manifest.SuccessFile

var errOwnOutput = errors.New("a job cannot read the results or work files of its own output directory: choose another output directory")

var errIncompletePublication = errors.New("it is a result of a job whose publication is incomplete: wait for that job or, if it has crashed, run it again")

// isPublicationIncomplete reports whether path is a result in a directory whose publication is
// in progress or was interrupted.
func (l *lister) isPublicationIncomplete(path string) bool {
	dir, name := filepath.Split(path)
	exists := func(name string) bool {
		_, err := l.tree.Lstat(dir + name)
		return err == nil
	}
	pendingPath := pendingManifestPath
	if fspath.IsURL(path) {
		pendingPath = manifest.WorkDirectory + "/" + manifest.IntentDirectory + "/"
	}
	return manifest.IsResultName(name) && exists(pendingPath) && !exists(manifest.SuccessFile)
}

// isJobMetadata reports whether arg is a job's _SUCCESS or _SKIPPED, which a shell lists beside
// the results when it expands DIR/*.
func isJobMetadata(arg string, args []string) bool {
	dir, name := filepath.Split(arg)
	return (name == manifest.SuccessFile || name == manifest.SkippedFile) &&
		slices.ContainsFunc(args, func(other string) bool {
			otherName, isSibling := strings.CutPrefix(other, dir)
			return isSibling && (strings.HasPrefix(otherName, manifest.ResultPrefix) || manifest.IsResultName(otherName))
		})
}

// isOwnOutput reports whether path leads to a result or a work file in the output directory.
func (l *lister) isOwnOutput(path string) bool {
	if l.outputDirectory == nil && l.outputURL == "" {
		return false
	}
	path, err := l.tree.EvalSymlinks(path)
	if err != nil {
		return false // addPath reports it, or it is a pipe
	}
	if l.isOwnNamedFile(path) {
		return true
	}
	dir, name := filepath.Split(path)
	if before, _, ok := strings.Cut(path+"/", "/"+manifest.WorkDirectory+"/"); ok {
		dir = before + "/"
	} else if !manifest.IsResultName(name) {
		return false
	} else if !manifest.IsReservedName(name) { // the user's own file, unless _SUCCESS lists it
		if m, _ := l.getManifest(fspath.Dir(path)); m == nil || m.byName[name].Name == "" {
			return false
		}
	}
	return l.isOutputDirectory(dir + ".")
}
