package rclone

import (
	"os"
	"strconv"
	"sync"
	"syscall"
)

// getDescriptorDirectory returns the directory in which a child can open the files of this
// process, or "" if there is none.
var getDescriptorDirectory = sync.OnceValue(func() string {
	pid, linkErr := os.Readlink("/proc/self")
	directory := "/proc/" + pid + "/fd"
	// It belongs to root if this process has more privileges than its children.
	if info, err := os.Stat(directory); linkErr != nil || err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return ""
	}
	return directory
})

// preparePipe returns the name of pipe in getDescriptorDirectory, and may enlarge its buffer.
func preparePipe(pipe *os.File, isLarge bool) (name string) {
	fd := pipe.Fd()
	if isLarge {
		syscall.Syscall(syscall.SYS_FCNTL, fd, syscall.F_SETPIPE_SZ, largePipeSize) // the default size is only slower
	}
	return strconv.Itoa(int(fd))
}
