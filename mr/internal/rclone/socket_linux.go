package rclone

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// detachSocket removes the directory of the socket at path, so that a killed process leaves
// nothing behind. It returns an address of the socket that is valid in this process until
// exited is closed.
func detachSocket(path string, exited <-chan struct{}) (address string) {
	const openPath = 0x200000 // O_PATH
	fd, err := syscall.Open(path, openPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	go func() {
		<-exited
		syscall.Close(fd)
	}()
	if address = "/proc/self/fd/" + strconv.Itoa(fd); !isListening(address) {
		return path // /proc is not mounted
	}
	os.RemoveAll(filepath.Dir(path))
	return address
}
