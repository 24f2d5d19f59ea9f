package loader

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"mapreduce/mr/internal/eviction"
	"mapreduce/mr/internal/subprocess"
)

// cacheMaxAge is how long after its last use a plugin is evicted from the cache.
const cacheMaxAge = 7 * 24 * time.Hour

var errGoNotFound = errors.New("the go command is not on the PATH")

// A pluginBuild is the parameters of the go command for one app.
type pluginBuild struct {
	host      buildSettings
	directory string
	targets   []string // relative to directory
}

// buildSource builds the targets, which are relative to directory, into a plugin for this
// program and returns its path in the cache.
func buildSource(ctx context.Context, directory string, targets []string) (string, error) {
	host, err := readHostSettings()
	if err != nil {
		return "", err
	}
	source, err := inspectSource(directory, targets, host)
	if err != nil {
		return "", err
	}
	cacheDirectory, err := createCacheDirectory()
	if err != nil {
		return "", err
	}
	defer removeExpiredPlugins(cacheDirectory)
	b := &pluginBuild{host, directory, targets}
	contentKey := b.computeContentKey(source)
	contentPath := filepath.Join(cacheDirectory, contentKey+".content")
	path, isKnownDependent := findPluginByContent(contentPath)
	if path != "" {
		return path, nil
	}

	workDirectory, err := os.MkdirTemp(cacheDirectory, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(workDirectory)
	if path, err = b.buildIntoCache(ctx, source, workDirectory); err != nil {
		return "", err
	}
	if contentKey != "" && !isKnownDependent {
		b.recordContent(ctx, contentKey, contentPath, path, workDirectory)
	}
	return path, nil
}

// buildIntoCache runs the go command in workDirectory, which is in the cache directory. The
// output path is initialized with a copy of the latest build of these targets, so the go
// command skips linking if that copy is up to date.
func (b *pluginBuild) buildIntoCache(ctx context.Context, source *sourcePackage, workDirectory string) (string, error) {
	outputPath := filepath.Join(workDirectory, "app.so")
	key := sha256.Sum256(fmt.Append(nil, b.directory, b.targets, b.host))
	latestPath := filepath.Join(filepath.Dir(workDirectory), fmt.Sprintf("%x.id", key[:16]))
	restoreLatestPlugin(latestPath, outputPath)
	overlayFlags, err := writeOverlay(source, workDirectory)
	if err != nil {
		return "", err
	}
	if err := b.runGoBuild(ctx, outputPath, overlayFlags); err != nil {
		return "", err
	}
	return storePlugin(outputPath, latestPath)
}

func (b *pluginBuild) runGoBuild(ctx context.Context, outputPath string, extraFlags []string) error {
	_, err := b.runGo(ctx, filepath.Dir(outputPath), "build", append([]string{"-buildmode=plugin", "-o", outputPath}, extraFlags...)...)
	return err
}

// runGo runs a subcommand of the go command on b.targets, and returns its output.
func (b *pluginBuild) runGo(ctx context.Context, temporaryDirectory, subcommand string, flags ...string) (string, error) {
	// A version control stamp would change the digest at every commit.
	cmd := exec.Command("go", slices.Concat([]string{subcommand, "-buildvcs=false"}, b.host.formatFlags(), flags)...)
	for _, target := range b.targets {
		cmd.Args = append(cmd.Args, "./"+target)
	}
	cmd.Dir = b.directory // cmd.Environ sets PWD to it, from which the go command searches for go.mod
	cmd.Env = append(cmd.Environ(), b.host.formatEnvironment()...)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+temporaryDirectory) // a killed build leaves nothing elsewhere
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	err := subprocess.Run(ctx, cmd)
	switch {
	case err == nil:
		return output.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%w: install %s, or name a built plugin", errGoNotFound, b.host[goVersion])
	}
	return "", fmt.Errorf("go %s: %w\n%s", subcommand, err, bytes.TrimSpace(output.Bytes()))
}

func removeExpiredPlugins(cacheDirectory string) {
	entries, _ := eviction.ListEntries(cacheDirectory)
	eviction.RemoveExpired(entries, cacheMaxAge, os.RemoveAll) // the next build retries a failed removal
}

func createCacheDirectory() (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "mapreduce", "plugins")
	return dir, os.MkdirAll(dir, 0o700)
}
