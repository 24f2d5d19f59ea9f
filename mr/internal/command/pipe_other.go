//go:build !linux

package command

import "os"

const fionread = 0x4004667f // _IOR('f', 127, int)

// setPipeSize does nothing: only Linux lets a pipe's size be set.
func setPipeSize(*os.File) {}
