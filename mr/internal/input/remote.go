package input

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/parallel"
	"mapreduce/mr/internal/rclone"
	"mapreduce/mr/internal/storage"
)

const (
	// maxInspectedCount is the number of files above which small objects are not read for planning.
	maxInspectedCount = 64
	// maxClockSkew is how far the clock of this host may be ahead of that of the service.
	maxClockSkew = time.Second
)

func (f *File) isRemote() bool { return fspath.IsURL(f.Path) }

func (f *File) isSmallObject() bool { return f.isRemote() && f.Version.Size <= storage.MaxPrefetchSize }

// isUninspectedObject reports whether inspectObject has left f to its task.
func (f *File) isUninspectedObject() bool {
	return f.isSmallObject() && f.IsEncoded && f.EdgeChecksum == 0
}

// inspectObject is inspectContent for an object, whose version at listTime is f.Version. One of many
// small objects is planned as if it were encoded, so that only its task reads it and detects its format.
func (f *File) inspectObject(ctx context.Context, fileCount int, listTime time.Time) error {
	isDeferred := fileCount > maxInspectedCount && f.isSmallObject() && !f.IsResult
	f.Size, f.IsVersionStable, f.IsEncoded = f.Version.Size, true, isDeferred
	if isDeferred {
		return f.waitUntilStable(ctx, listTime)
	}
	listed := f.Version
	getVersion := sync.OnceValues(func() (storage.FileVersion, error) { return storage.AddContentHash(ctx, f.Path, listed) })
	go getVersion()
	if f.getStableTime(listTime).After(time.Now()) {
		if version, err := getVersion(); err == nil && version.Inode == 0 {
			f.waitUntilStable(ctx, listTime) // readHead reports the end of ctx
		}
	}
	err := f.readHead(ctx)
	if err == nil {
		f.Version, err = getVersion()
	}
	return wrapReadError(ctx, f.Name, err)
}

// getStableTime returns when the second of the modification time of f is over. Until then, only
// an MD5 tells f from a replacement of the same size.
func (f *File) getStableTime(listTime time.Time) time.Time {
	remainder := time.Unix(0, f.Version.Modified).Add(maxClockSkew).Sub(listTime)
	return listTime.Add(time.Second + min(remainder, 0))
}

func (f *File) waitUntilStable(ctx context.Context, listTime time.Time) error {
	select {
	case <-time.After(time.Until(f.getStableTime(listTime))):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// readHead sets the fields of f that depend on the first bytes of its object.
func (f *File) readHead(ctx context.Context) error {
	file, head := storage.Remote{Version: f.Version}.OpenHead(f.Path), make([]byte, min(f.Size, storage.EdgeSize))
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	_, err := file.ReadAt(head, 0)
	if f.EdgeChecksum = crc32.ChecksumIEEE(head); err == nil {
		err = f.detectFormat(head, file)
	}
	return err
}

// Prefetch makes r request the objects of split ahead of its reads, until stop is called. With
// defersCheck, r does not look them up after its reads, and the caller calls [CheckObjects].
func (r *Reader) Prefetch(ctx context.Context, split Split, defersCheck bool) (stop func()) {
	r.prefetcher = storage.NewPrefetcher(ctx)
	for index := range split {
		if f := &split[index].File; f.isSmallObject() {
			r.prefetcher.AddObject(f.Path, f.Version, defersCheck || f.isUninspectedObject())
		} else if f.isRemote() {
			r.prefetcher.AddRange(f.Path, f.Version, max(split[index].Start-1, 0), split[index].End, defersCheck)
		}
	}
	return func() {
		r.prefetcher.Close()
		r.prefetcher = nil
	}
}

// CheckObjects is [CheckFiles] for the objects of split, except those of a job with many small
// ones, each of which a single response has shown to be the planned version.
func CheckObjects(split Split) error {
	var files []File
	for index := range split {
		if f := &split[index].File; f.isRemote() && !f.isUninspectedObject() {
			files = append(files, *f)
		}
	}
	return CheckFiles(files...)
}

// getSnapshot returns the planned version of f, as r reads it.
func (r *Reader) getSnapshot(f *File) storage.Snapshot {
	snapshot := f.getSnapshot(storage.Local{Disk: r.Disk})
	if f.isRemote() {
		snapshot.Store = storage.Remote{Version: f.Version, Prefetcher: r.prefetcher}
	}
	return snapshot
}

// uploadChunk makes the ranges of chunk refer to copies below url.
func uploadChunk(ctx context.Context, chunk DecodedChunk, url string) error {
	return parallel.ForEach(len(chunk.Split), rclone.Concurrency, func(index int) error { return chunk.Split[index].File.upload(ctx, url) })
}

// removeUploads removes the objects of chunk, if it has any, in the background. The coordinator
// removes what remains with the work directory.
func removeUploads(chunk DecodedChunk) {
	var urls []string
	for _, fileRange := range chunk.Split {
		if fileRange.File.isRemote() {
			urls = append(urls, fileRange.File.Path)
		}
	}
	if len(urls) > 0 {
		go rclone.Remove(context.Background(), urls...)
	}
}

// upload copies the inspected local file f to a new object below directory, and makes f describe that.
func (f *File) upload(ctx context.Context, directory string) error {
	url := directory + "/" + rand.Text()
	if err := rclone.Copy(ctx, f.Path, url); err != nil {
		return err
	}
	entry, err := rclone.Stat(ctx, url)
	entry.Hashes.MD5 = "" // nothing else writes to url
	f.Path, f.Version, f.IsVersionStable = url, storage.NewObjectVersion(entry), true
	return err
}

// FetchSideInputs returns paths with each URL replaced by that of a local copy, which is
// DIRECTORY/SCHEME:/HOST/KEY. It keeps a copy that exists.
func FetchSideInputs(ctx context.Context, paths []string, directory string) ([]string, error) {
	localPaths := make([]string, len(paths))
	return localPaths, parallel.ForEach(len(paths), rclone.Concurrency, func(index int) error {
		if localPaths[index] = paths[index]; !fspath.IsURL(paths[index]) {
			return nil
		}
		url, err := fspath.Abs(paths[index])
		if err != nil {
			return err
		}
		localPaths[index] = filepath.Join(directory, url)
		if _, err := os.Stat(localPaths[index]); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return downloadObject(ctx, url, localPaths[index])
	})
}

// downloadObject creates path only once it is complete.
func downloadObject(ctx context.Context, url, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".download-")
	if err != nil {
		return err
	}
	reader := rclone.Open(ctx, url)
	defer reader.Close()
	_, err = io.Copy(file, reader)
	if err := errors.Join(err, file.Chmod(0o700), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
