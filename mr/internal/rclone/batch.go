package rclone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mapreduce/mr/internal/parallel"
)

// A Download is a version of an object, and the outcome of copying it.
type Download struct {
	URL     string
	Version Version
	Path    string // of the local copy, unless Err is set
	Err     error
}

// DownloadAll copies downloads to files below directory, an absolute path that it creates. One call
// for many small objects takes about a third less CPU time than one for each.
func DownloadAll(ctx context.Context, downloads []Download, directory string) {
	if err := os.Mkdir(directory, 0o700); err != nil {
		for index := range downloads {
			downloads[index].Err = err
		}
		return
	}
	copyBatch(ctx, downloads, directory) // each object that is missing afterwards gets its own retries and error
	parallel.ForEach(len(downloads), Concurrency, func(index int) error {
		d := &downloads[index]
		if info, err := os.Stat(d.Path); err != nil || !info.Mode().IsRegular() || d.Version != (Version{info.Size(), info.ModTime().Unix()}) {
			d.Path = directory + "/" + strconv.Itoa(index)
			d.Err = d.copyAlone(ctx)
		}
		return nil
	})
}

// copyBatch requests the downloads that share the root of the first, and sets their Path. It omits
// the keys that a file system or rclone may confuse with another, or with a path outside directory.
func copyBatch(ctx context.Context, downloads []Download, directory string) error {
	first, _ := parseLocation(downloads[0].URL)
	var keys []byte
	isTaken := make(map[string]bool, len(downloads))
	for index := range downloads {
		l, _ := parseLocation(downloads[index].URL)
		foldedKey := strings.ToLower(l.path)
		isPlain := filepath.IsLocal(strings.TrimLeft(l.path, "/")) && !strings.ContainsFunc(l.path, func(r rune) bool { return r < ' ' || r > '~' })
		if l.root == first.root && !isTaken[foldedKey] && isPlain {
			isTaken[foldedKey], keys, downloads[index].Path = true, fmt.Appendln(keys, l.path), directory+"/objects/"+l.path
		}
	}
	listPath := directory + "/keys"
	if err := os.WriteFile(listPath, keys, 0o600); err != nil || len(keys) == 0 {
		return err
	}
	_, err := callOnce[struct{}](ctx, "sync/copy", parameters{
		SourceRoot: first.skipLookup().root, DestinationRoot: ":local,no_preallocate:" + directory + "/objects",
		Filter: &filter{[]string{listPath}},
		Config: fmt.Appendf(nil, `{"Inplace": true, "IgnoreChecksum": true, "NoTraverse": true, "NoUpdateDirModTime": true, "Transfers": %d}`, Concurrency),
	})
	return err
}

func (d *Download) copyAlone(ctx context.Context) error {
	file, err := os.Create(d.Path)
	if err != nil {
		return err
	}
	reader := NewReader(ctx, d.URL, 0, d.Version.Size, &d.Version)
	defer reader.Close()
	_, err = io.Copy(file, reader)
	return errors.Join(err, file.Close())
}
