package workdir

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/manifest"
)

// NFS renames a file that is removed while open, so its directory cannot be removed.
func TestOpenOldResultDoesNotStopTheNextJob(t *testing.T) {
	out := t.TempDir()
	requireNoError(t, publishJob(t, disk.Disk{}, out, "first", 3))
	requireNoError(t, publishJob(t, disk.Disk{}, out, "second", 2))
	nfs := disk.Disk{BeforeOperation: func(op, path string) error {
		if op != "remove" || !pathExists(filepath.Join(path, manifest.SuccessFile)) {
			return nil
		}
		requireNoError(t, os.RemoveAll(path))
		requireNoError(t, os.Mkdir(path, 0o777))
		requireNoError(t, os.WriteFile(filepath.Join(path, ".nfs0001"), nil, 0o666))
		return syscall.EBUSY
	}}
	requireNoError(t, publishJob(t, nfs, out, "third", 1))
	assertResults(t, out, "third", 1)
}
