package storage

import (
	"fmt"
	"testing"
)

func TestFileVersionKeepsItsStoredForm(t *testing.T) {
	const expected = "{1 2 3 4}"
	if actual := fmt.Sprint(FileVersion{Size: 1, Inode: 2, Modified: 3, Changed: 4}); actual != expected {
		t.Errorf("FileVersion is formatted as %s, expected %s", actual, expected)
	}
}
