//go:build !linux

package disk

// startWriteback has no effect on systems other than Linux.
func (f *File) startWriteback() {}
