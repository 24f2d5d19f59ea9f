package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestMutuallyLinkedDirectoriesAreListedOnce(t *testing.T) {
	const directoryCount = 10
	enterTestDirectory(t)
	for i := range directoryCount {
		writeFile(t, fmt.Sprintf("d%d/file%d", i, i), "a\n")
		for j := range directoryCount {
			requireNoError(t, os.Symlink(fmt.Sprint("../d", j), fmt.Sprintf("d%d/link%d", i, j)))
		}
	}
	for _, args := range [][]string{{"."}, {"d3"}, {"d*"}, {"d0", "d1"}} {
		files, err := ListFiles(t.Context(), args, ListOptions{})
		requireNoError(t, err)
		counts := make(map[string]int)
		for _, f := range files {
			counts[filepath.Base(f.Name)]++
		}
		if len(counts) != directoryCount || len(files) != directoryCount*len(args) {
			t.Errorf("%q: counts are %v, expected each file once per argument", args, counts)
		}
	}
}

func TestListingEndsWithContext(t *testing.T) {
	enterTestDirectory(t, "in/a")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, arg := range []string{"in", "in/a", "*/missing"} {
		if _, err := ListFiles(ctx, []string{arg}, ListOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, expected context.Canceled", arg, err)
		}
	}
}

func TestParentOfLinkedWorkingDirectory(t *testing.T) {
	enterTestDirectory(t, "real/sub/.keep", "real/data", "data", "link->real/sub")
	root, err := os.Getwd()
	requireNoError(t, err)
	t.Chdir(root + "/link")
	if actual, err := new(Reader).ReadAll(listFirstFile(t, "../data")); actual != "real/data" || err != nil {
		t.Errorf("read %q, %v; expected real/data", actual, err)
	}
}
