package disk

import (
	"path/filepath"
	"strings"
	"syscall"
)

// Revalidate makes changes by other hosts to paths, and to their ancestors, visible on
// this host.
//
// An NFS client caches the lookup of a name, even a negative one, for as long as it
// caches the attributes of the directory: by default up to a minute. But it fetches the
// attributes of every file that is opened (close-to-open, in nfs(5)). So each path is
// opened, from the root down. Errors are ignored: the caller's own use of the path
// reports them.
func Revalidate(paths ...string) {
	visited := make(map[string]bool)
	var visit func(path string)
	visit = func(path string) {
		if visited[path] {
			return
		}
		visited[path] = true
		visit(trimLastElement(path))
		// A FIFO must not block the open. os.OpenFile would also register it with the poller.
		descriptor, err := -1, error(syscall.EINTR)
		for err == syscall.EINTR {
			descriptor, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		}
		if err == nil {
			syscall.Close(descriptor)
		}
	}
	for _, path := range paths {
		visit(path)
	}
}

// trimLastElement is filepath.Dir without the lexical removal of "..".
func trimLastElement(path string) string {
	directory, _ := filepath.Split(strings.TrimRight(path, "/"))
	if directory = strings.TrimRight(directory, "/"); directory != "" {
		return directory
	}
	if filepath.IsAbs(path) {
		return "/"
	}
	return "."
}
