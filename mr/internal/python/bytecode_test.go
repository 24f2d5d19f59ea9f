package python_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mapreduce/mr/internal/python"
)

func TestBytecodeCacheIsOptional(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	f := &fixture{T: t, directory: t.TempDir()}
	f.writeFile("job.py", "def mapper(line):\n    yield line\n")
	t.Setenv("XDG_CACHE_HOME", f.getPath("cache"))
	loadID := func() string {
		module, err := python.Load(t.Context(), f.getPath("job.py"))
		f.requireNoError(err)
		module.Close()
		return module.ID
	}
	expectedID := loadID()
	paths, _ := filepath.Glob(f.getPath("cache/mapreduce/python/*"))
	if len(paths) != 1 {
		t.Fatalf("the cache has %q, expected one file", paths)
	}
	content, err := os.ReadFile(paths[0])
	f.requireNoError(err)
	for name, stored := range map[string][]byte{
		"truncated":      content[:len(content)-100],
		"another driver": bytes.ReplaceAll(content, []byte("load_app"), []byte("load_xyz")),
	} {
		f.requireNoError(os.WriteFile(paths[0], stored, 0o600))
		if id := loadID(); id != expectedID {
			t.Errorf("%s: the ID is %s, expected %s", name, id, expectedID)
		}
	}
	t.Setenv("XDG_CACHE_HOME", f.getPath("job.py")) // no directory can be created there
	if id := loadID(); id != expectedID {
		t.Errorf("without a cache the ID is %s, expected %s", id, expectedID)
	}
}
