package workdir

import (
	"context"
	"path"
	"strings"
	"time"

	"mapreduce/mr/internal/manifest"
	"mapreduce/mr/internal/rclone"
)

// temporaryPrefix starts the name of a remote work directory that no run resumes.
const temporaryPrefix = manifest.ScratchPrefix + "stdout-"

// removeExpiredTemporaries removes the work directories that killed jobs without an output
// directory have left in workURL. Errors are ignored: the next job tries again.
func removeExpiredTemporaries(ctx context.Context, workURL string, own *lease) {
	entries, _ := rclone.List(ctx, workURL, false)
	for _, entry := range entries {
		if root := workURL + "/" + entry.Path; entry.IsDir && strings.HasPrefix(entry.Path, temporaryPrefix) && root != own.root {
			removeIfExpired(ctx, root, own)
		}
	}
}

// removeIfExpired removes root if nothing was written there for the timeout of its lease before
// own was acquired. It compares only the modification times of objects.
func removeIfExpired(ctx context.Context, root string, own *lease) error {
	entries, err := rclone.List(ctx, root, true)
	if err != nil || len(entries) == 0 {
		return err
	}
	var lastWriteTime time.Time
	var tokenURLs, otherURLs []string
	timeout := own.timeout // if root has only the late uploads of a worker
	for _, entry := range entries {
		if entry.ModTime.After(lastWriteTime) {
			lastWriteTime = entry.ModTime
		}
		if url := root + "/" + entry.Path; parseRunID(entry.Path) == "" || path.Base(url) != tokenName {
			otherURLs = append(otherURLs, url)
		} else if timeout, err = readTimeout(ctx, url); err != nil {
			return err
		} else {
			tokenURLs = append(tokenURLs, url)
		}
	}
	if own.startTime.Sub(lastWriteTime) <= timeout {
		return nil
	}
	for _, urls := range [][]string{tokenURLs, otherURLs} { // a job that was only frozen first loses its lock
		if err := rclone.Remove(ctx, urls...); err != nil {
			return err
		}
	}
	rclone.AbortUploads(ctx, root)
	return rclone.RemoveEmptyDirectories(ctx, root)
}
