// Package tempdir creates private directories that a later process removes if their own is killed.
package tempdir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"mapreduce/mr/internal/flock"
	"mapreduce/mr/internal/fspath"
)

const maxRaceRetries = 5

// A Directory exists until it is removed.
type Directory struct {
	Path string      // absolute
	lock *flock.Lock // shows other processes that the directory is in use
}

// CreateScratch is [Create] for the local files of a job whose work directory is remote.
func CreateScratch() (*Directory, error) { return Create("", "mr-scratch") }

// Create removes the directories KIND-* of killed processes from parent, and creates a new
// one. An empty parent means [os.TempDir].
func Create(parent, kind string) (*Directory, error) {
	parent, err := fspath.Abs(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, err
	}
	removeAbandonedDirectories(parent, kind)
	d := &Directory{}
	for retryCount := 0; d.lock == nil; retryCount++ {
		if d.Path, err = os.MkdirTemp(parent, kind+"-"); err != nil {
			return nil, fmt.Errorf("%w; set TMPDIR to a writable directory", err)
		}
		// Another process may take the directory for abandoned until it is locked.
		if d.lock, err = flock.Acquire(filepath.Join(d.Path, kind+".lock"), 0o600); err != nil {
			if os.RemoveAll(d.Path); !errors.Is(err, flock.ErrHeld) || retryCount == maxRaceRetries {
				return nil, err
			}
		}
	}
	return d, nil
}

// Remove removes the directory with all its content.
func (d *Directory) Remove() error {
	defer d.lock.Release()
	err := os.RemoveAll(d.Path)
	for retryCount := 0; err != nil && retryCount < maxRaceRetries; retryCount++ {
		err = os.RemoveAll(d.Path) // a cancelled attempt has created a file meanwhile
	}
	return err
}

// removeAbandonedDirectories removes this user's directories of kind in parent whose
// lock has no holder. Errors are ignored: the next call tries again.
func removeAbandonedDirectories(parent, kind string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), kind+"-") || !entry.IsDir() || !isOwnedByUser(entry) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lockPath := filepath.Join(path, kind+".lock")
		if _, err := os.Lstat(lockPath); err != nil {
			continue
		}
		if lock, err := flock.Acquire(lockPath, 0o600); err == nil {
			os.RemoveAll(path)
			lock.Release()
		}
	}
}

func isOwnedByUser(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
