package rclone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/parallel"
)

const (
	// Concurrency is the number of requests that one operation should have in flight.
	Concurrency = 32
	// MultipartSize is the size from which an object is written in several requests.
	MultipartSize = 4 << 30
)

// An Entry describes an object or a prefix.
type Entry struct {
	Path    string // relative to the listed URL
	Size    int64
	ModTime time.Time
	IsDir   bool
	Hashes  struct{ MD5 string } // set only by Stat, and only if S3 has it
}

// List returns the objects and prefixes directly below url or, with isRecursive, all objects
// below it. A prefix that does not exist has none.
func List(ctx context.Context, url string, isRecursive bool) ([]Entry, error) {
	l, err := parseLocation(url)
	if err != nil {
		return nil, err
	}
	options := fmt.Appendf(nil, `{"noMimeType": true, "recurse": %t, "filesOnly": %[1]t}`, isRecursive)
	reply, err := callMethod[struct{ List []Entry }](ctx, "operations/list", parameters{Root: l.root, Path: l.path, Options: options})
	if errors.Is(err, fs.ErrNotExist) {
		if err = nil; l.isS3 {
			err = &Error{ErrNoBucket.Error(), ErrNoBucket, true}
		}
	}
	if l.path != "" {
		for i := range reply.List {
			reply.List[i].Path = strings.TrimPrefix(reply.List[i].Path, l.path+"/")
		}
	}
	return reply.List, wrapError("list", url, err)
}

// Stat describes the object at url.
func Stat(ctx context.Context, url string) (Entry, error) {
	l, err := parseLocation(url)
	if err != nil {
		return Entry{}, err
	}
	options := `{"noMimeType": true, "filesOnly": true}`
	if l.isS3 { // other backends may read the whole object to hash it
		options = `{"noMimeType": true, "filesOnly": true, "hashTypes": ["md5"]}`
	}
	reply, err := callMethod[struct{ Item *Entry }](ctx, "operations/stat", parameters{Root: l.root, Path: l.path, Options: []byte(options)})
	if err == nil && (reply.Item == nil || reply.Item.IsDir) {
		err = &Error{"no such object", fs.ErrNotExist, true}
	}
	if err != nil {
		return Entry{}, wrapError("stat", url, err)
	}
	return *reply.Item, nil
}

// Copy replaces destination with source. Each is a URL or an absolute local path. Within one
// service, the data does not pass through this host.
func Copy(ctx context.Context, source, destination string) error {
	from, sourceErr := parseLocation(source)
	to, err := parseLocation(destination)
	if err = errors.Join(sourceErr, err); err != nil {
		return err
	}
	_, err = callMethod[struct{}](ctx, "operations/copyfile", parameters{SourceRoot: from.root, SourcePath: from.path, DestinationRoot: to.root, DestinationPath: to.path})
	if fspath.IsURL(source) {
		return wrapError("copy "+source+" to", destination, err)
	}
	return wrapError("write", destination, err)
}

// CopyWithinRemote is Copy between two URLs of one bucket or remote. Knowing the size of source,
// it can omit the lookups before and after the copy.
func CopyWithinRemote(ctx context.Context, source, destination string, size int64) error {
	from, sourceErr := parseLocation(source)
	to, err := parseLocation(destination)
	if sourceErr != nil || err != nil || !from.isS3 || size >= MultipartSize {
		return Copy(ctx, source, destination)
	}
	_, err = callMethod[struct{}](ctx, "operations/copyfile", parameters{
		SourceRoot: from.skipLookup().root, SourcePath: from.path, DestinationRoot: to.skipLookup().root, DestinationPath: to.path,
		Config: []byte(`{"IgnoreSize": true, "IgnoreChecksum": true}`),
	})
	return wrapError("copy "+source+" to", destination, err)
}

// WriteFile replaces the object at url with content.
func WriteFile(ctx context.Context, url string, content []byte) error {
	file, err := os.CreateTemp("", "mr-upload-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, writeErr := file.Write(content)
	path, err := fspath.Abs(file.Name())
	if err := errors.Join(writeErr, err, file.Close()); err != nil {
		return err
	}
	return Copy(ctx, path, url)
}

// Remove removes the objects at urls. A missing one is not an error.
func Remove(ctx context.Context, urls ...string) error {
	return parallel.ForEach(len(urls), Concurrency, func(index int) error { return RemoveIf(ctx, urls[index], nil) })
}

// A Precondition is checked before a request and before each retry.
type Precondition struct {
	Check func() error
	// Validity is how long after Check a request is cancelled, lest rclone itself repeat it later.
	Validity time.Duration
}

// RemoveIf is Remove for one object. It stops at the first error of precondition, which may be nil.
func RemoveIf(ctx context.Context, url string, precondition *Precondition) error {
	l, err := parseLocation(url)
	if err == nil {
		_, err = callMethod[struct{}](ctx, "operations/deletefile", parameters{Root: l.skipLookup().root, Path: l.path, precondition: precondition})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return wrapError("remove", url, err)
}

// RemoveEmptyDirectories removes url and the directories below it that hold no file, on a
// remote that has directories.
func RemoveEmptyDirectories(ctx context.Context, url string) error {
	l, err := parseLocation(url)
	if err == nil && !l.isS3 {
		_, err = callMethod[struct{}](ctx, "operations/rmdirs", parameters{Root: l.root, Path: l.path})
	}
	return wrapError("remove", url, err)
}

// AbortUploads aborts the incomplete multipart uploads of S3 to url and below it.
func AbortUploads(ctx context.Context, url string) error {
	l, err := parseLocation(url)
	if err != nil {
		return err
	}
	if !l.isS3 { // a configured remote may be S3 too
		bucket, key, _ := strings.Cut(l.path, "/")
		l.root, l.path = l.root+bucket, key
	}
	// MinIO lists the uploads of a bucket or of one key, but not those of a prefix.
	type uploadListing struct {
		Result map[string][]struct{ Key string }
	}
	listing, err := callMethod[uploadListing](ctx, "backend/command", parameters{Root: l.root, Command: "list-multipart-uploads"})
	for _, uploads := range listing.Result {
		for _, upload := range uploads {
			if err == nil && strings.HasPrefix(upload.Key+"/", l.path+"/") {
				// The age is negative if the clock of the service is ahead.
				arguments := parameters{Root: l.root + "/" + upload.Key + "/", Command: "cleanup", Options: []byte(`{"max-age": "-24h"}`)}
				_, err = callMethod[struct{}](ctx, "backend/command", arguments)
			}
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return wrapError("abort the uploads to", url, err)
}
