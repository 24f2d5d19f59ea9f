package loader

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/eviction"
)

// The plugin cache needs neither links nor locks. Each builder works in a
// directory of its own, and renames a file to its shared name once it is complete:
//
//	DIGEST.so   a plugin, which never changes
//	KEY.id      the DIGEST of the latest build of some targets with some settings
//	KEY.content the name of the plugin of a self-contained app; empty for any other app
//	build-*/    a build in progress

// restoreLatestPlugin copies the plugin that latestPath names to outputPath.
// After a failure outputPath does not exist, and go build links the plugin again.
func restoreLatestPlugin(latestPath, outputPath string) {
	id, err := os.ReadFile(latestPath)
	if err != nil || copyFile(filepath.Join(filepath.Dir(latestPath), string(id)+".so"), outputPath) != nil {
		os.Remove(outputPath)
	}
}

// storePlugin moves the plugin at outputPath into the cache unless it is there
// already, records its digest in latestPath, and returns its path in the cache.
func storePlugin(outputPath, latestPath string) (string, error) {
	id, err := digestPlugin(outputPath)
	if err != nil {
		return "", err
	}
	pluginPath := filepath.Join(filepath.Dir(latestPath), id+".so")
	err = eviction.MarkUsed(pluginPath)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Rename(outputPath, pluginPath)
	}
	if err != nil {
		return "", err
	}
	if previousID, _ := os.ReadFile(latestPath); string(previousID) == id {
		return pluginPath, eviction.MarkUsed(latestPath)
	}
	return pluginPath, replaceFile(latestPath, outputPath+".id", id)
}

// replaceFile atomically sets the content of path, through temporaryPath.
func replaceFile(path, temporaryPath, content string) error {
	if err := os.WriteFile(temporaryPath, []byte(content), 0o666); err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}

func copyFile(sourcePath, targetPath string) error {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(targetPath)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
