package loader

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrTargetNotPlugin means that [Plugin.Save] would replace a file that is not a plugin.
var ErrTargetNotPlugin = errors.New("it exists and is not a Go plugin")

// CheckSaveTarget returns an error unless path is absent or a plugin.
func CheckSaveTarget(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = os.Stat(path)
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		if _, err := readPluginInfo(path); !errors.Is(err, errNotPlugin) {
			return err
		}
	}
	return fmt.Errorf("cannot write the plugin to %s: %w", path, ErrTargetNotPlugin)
}

// Save copies the plugin to path, which must pass [CheckSaveTarget]. The replacement is
// atomic, so a process that has loaded the previous plugin is unaffected.
func (p Plugin) Save(path string) error {
	if err := CheckSaveTarget(path); err != nil {
		return err
	}
	directory, name := filepath.Split(path)
	if directory != "" {
		if err := os.MkdirAll(directory, 0o777); err != nil {
			return err
		}
	}
	temporaryPath := directory + "." + name + "-" + rand.Text()
	defer os.Remove(temporaryPath) // after a failure
	if err := copyFile(p.Path, temporaryPath); err != nil {
		return fmt.Errorf("writing the plugin %s: %w", path, err)
	}
	return os.Rename(temporaryPath, path)
}
