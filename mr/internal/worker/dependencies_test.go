package worker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"mapreduce/mr/internal/input"
)

func TestWatchedFileIsComparedByContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table")
	writeErr := os.WriteFile(path, []byte("a"), 0o666)
	files, err := watchFiles([]string{path}, unlimitedSize)
	if err := errors.Join(writeErr, err, os.Chmod(path, 0o600), files.checkUnchanged(), os.WriteFile(path, []byte("bb"), 0o666)); err != nil {
		t.Fatal(err)
	}
	if err := files.checkUnchanged(); !errors.As(err, new(*input.Error)) || !errors.Is(err, ErrDependencyChanged) {
		t.Errorf("error %v, expected an *input.Error with ErrDependencyChanged", err)
	}
}
