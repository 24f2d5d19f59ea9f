//go:build !linux

package rclone

// detachSocket returns path: only Linux can connect to a socket that has no name.
func detachSocket(path string, _ <-chan struct{}) (address string) { return path }
