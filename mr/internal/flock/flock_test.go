package flock

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReleaseFreesTheLockDespiteACopyOfItsDescriptor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, err := Acquire(path, 0o600)
	requireNoError(t, err)
	inherited, err := syscall.Dup(int(first.file.Fd())) // as by a fork
	requireNoError(t, err)
	defer syscall.Close(inherited)
	if _, err := Acquire(path, 0o600); err != ErrHeld {
		t.Fatalf("while it is held: %v", err)
	}
	first.Release()
	second, err := Acquire(path, 0o600)
	requireNoError(t, err)
	second.Release()
}

func TestRemovedFileCannotBeLocked(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "lock")
		f, err := os.Create(path)
		requireNoError(t, err)
		requireNoError(t, os.Remove(path))
		if replaced {
			requireNoError(t, os.WriteFile(path, nil, 0o600))
		}
		if _, err := lockFile(f); err != ErrHeld {
			t.Errorf("replaced %v: got %v", replaced, err)
		}
	}
}
