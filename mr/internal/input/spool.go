package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/internal/fspath"
	"mapreduce/mr/internal/storage"
	"mapreduce/mr/internal/tempdir"
)

// SpoolFiles copies each [File.IsSpooled] file into directory, which it creates if necessary, and
// sets its Path to the copy. The file named "-" is read from stdin.
//
// A read of a pipe cannot be interrupted. If ctx ends, Spool returns at once
// and leaves a goroutine that ends with that read.
func SpoolFiles(ctx context.Context, files []File, stdin io.Reader, directory string) error {
	return SpoolPrefixes(ctx, files, stdin, directory, nil)
}

// SpoolPrefixes is [SpoolFiles], but stops copying a stream soon after isSufficient, unless it
// is nil, accepts the copy so far. That copy may end inside a record or a compressed block.
func SpoolPrefixes(ctx context.Context, files []File, stdin io.Reader, directory string, isSufficient func(prefix File) bool) error {
	if fspath.IsURL(directory) {
		return spoolToRemote(ctx, files, stdin, directory, isSufficient)
	}
	for i := range files {
		f := &files[i]
		if !f.IsSpooled {
			continue
		}
		path, err := fspath.Abs(directory + string(filepath.Separator) + fmt.Sprint("input-", i))
		if err == nil {
			err = spoolFile(ctx, *f, stdin, path, isSufficient)
		}
		if err != nil {
			return fmt.Errorf("saving a copy of input %s: %w", f.Name, err)
		}
		f.Path = path
		if err := f.inspectContent(ctx, storage.Local{}); err != nil {
			return err
		}
	}
	return nil
}

func spoolToRemote(ctx context.Context, files []File, stdin io.Reader, url string, isSufficient func(File) bool) error {
	scratch, err := tempdir.CreateScratch()
	if err != nil {
		return err
	}
	defer scratch.Remove()
	err = SpoolPrefixes(ctx, files, stdin, scratch.Path, isSufficient)
	for i := 0; i < len(files) && err == nil; i++ {
		if files[i].IsSpooled {
			err = files[i].upload(ctx, url)
		}
	}
	return err
}

func spoolFile(ctx context.Context, f File, stdin io.Reader, path string, isSufficient func(File) bool) error {
	dir, _ := filepath.Split(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	destination, err := os.Create(path)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	// Hiding destination's ReadFrom keeps the copy out of splice(2), during which Close would wait.
	var writer io.Writer = struct{ io.Writer }{destination}
	if isSufficient != nil {
		writer = &prefixWriter{Writer: destination, isSufficient: func() bool {
			prefix := f
			prefix.Path, prefix.IsSpooled = path, false
			return prefix.inspectContent(ctx, storage.Local{}) == nil && isSufficient(prefix)
		}}
	}
	go func() { done <- copySource(writer, f, stdin) }()
	select {
	case err = <-done:
		if errors.Is(err, errLimitReached) {
			err = nil
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return errors.Join(err, destination.Close())
}

func copySource(destination io.Writer, f File, source io.Reader) error {
	if f.Name != stdinName {
		file, err := os.Open(f.Path) // waits, if it is a FIFO, for a writer
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	if source == nil {
		return errors.New("the job was given no standard input")
	}
	// Hiding the source's WriteTo makes the copy use this buffer, so that chunks get large writes.
	_, err := io.CopyBuffer(destination, struct{ io.Reader }{source}, make([]byte, format.BlockSize))
	return err
}
