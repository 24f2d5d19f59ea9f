package manifest

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUnlistedPartFilesAreNotResults(t *testing.T) {
	if name := FormatPartName(7, 8); name != "part-00007" || !IsResultName(name) || !IsResultName(name+".gz") || IsResultName("part-7") {
		t.Errorf("FormatPartName(7, 8) is %q, expected the result name part-00007", name)
	}
	directory := t.TempDir()
	for _, name := range []string{"part-00000", "part-00001.gz"} {
		if err := os.WriteFile(filepath.Join(directory, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if names, err := ListReplaceableFiles(directory); len(names) > 0 || err != nil {
		t.Errorf("ListReplaceableFiles returned %q and %v, expected no file", names, err)
	}
	if err := CheckExtension(directory, ".gz"); err != nil {
		t.Errorf("CheckExtension returned %v, expected no conflict with mr-out-N.gz", err)
	}
}
