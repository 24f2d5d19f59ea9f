package fspath

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAbsResolvesParentAfterSymbolicLink(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.MkdirAll(root+"/real/deep", 0o777), os.Symlink("real/deep", root+"/link")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(root + "/link")
	for path, expected := range map[string]string{
		".":                    "/link",
		"a//b/":                "/link/a/b",
		"../results":           "/real/results",
		"../../link/../x":      "/real/x",
		"missing/../x":         "/link/x",
		root + "/link/../deep": "/real/deep",
	} {
		if actual, err := Abs(path); err != nil || actual != root+expected {
			t.Errorf("Abs(%q) = %q, %v; expected %q", path, actual, err, root+expected)
		}
	}
}
