//go:build !linux

package rclone

import "os"

// getDescriptorDirectory returns "": only on Linux can a child open the files of this process.
func getDescriptorDirectory() string { return "" }

func preparePipe(*os.File, bool) (name string) { return "" }
