package local

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestSocketFileIsRemoved(t *testing.T) {
	address, release, err := reserveSocketAddress("darwin")
	if err != nil {
		t.Fatal(err)
	}
	err = os.WriteFile(address, nil, 0o600)
	release()
	if _, statErr := os.Stat(address); err != nil || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("creating %s: %v; stat after release: %v, expected ErrNotExist", address, err, statErr)
	}
}
