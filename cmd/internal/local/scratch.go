package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// CreateScratchDirectory returns the absolute path of a new temporary directory. It is
// removed by remove, or after this process is killed.
func CreateScratchDirectory(prefix string) (path string, remove func(), err error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		path, err = os.MkdirTemp(parent, prefix)
	}
	if err != nil {
		return "", nil, fmt.Errorf("creating a directory in $TMPDIR: %w", err)
	}
	if remove, err = startRemover(path); err != nil {
		os.Remove(path)
	}
	return path, remove, err
}

// startRemover starts a shell, in another process group, that removes path when remove is
// called or this process ends.
func startRemover(path string) (remove func(), _ error) {
	remover := exec.Command("/bin/sh", "-c", `read _; rm -rf "$0" || { sleep 1; chmod -R u+rwx "$0"; rm -rf "$0"; }`, path)
	remover.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := remover.StdinPipe()
	if err == nil {
		err = remover.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the process that removes %s: %w", path, err)
	}
	return func() { stdin.Close(); remover.Wait() }, nil
}
