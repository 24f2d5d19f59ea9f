package storage

import (
	"io/fs"
	"syscall"
	"time"
)

// A FileVersion is the metadata of one version of a file. It has no device number,
// because that differs between the hosts that share a file system.
//
// Journals store a digest of its %v form, so it must keep its fields and their order,
// and must not get a String method.
type FileVersion struct {
	Size     int64
	Inode    uint64
	Modified int64 // the mtime, in nanoseconds since 1970
	Changed  int64 // the ctime, which unlike the mtime no program can set
}

// NewFileVersion returns the version of the local file that info describes.
func NewFileVersion(info fs.FileInfo) FileVersion {
	stat := info.Sys().(*syscall.Stat_t)
	return FileVersion{Size: info.Size(), Inode: stat.Ino, Modified: info.ModTime().UnixNano(), Changed: getChangeTime(stat)}
}

// KeepIfStable returns v if every write after now must change it, and otherwise the zero
// FileVersion. File systems use a coarse clock, so two writes can have one timestamp.
func (v FileVersion) KeepIfStable(now time.Time) FileVersion {
	granularity := 50 * time.Millisecond // several ticks of the kernel's clock
	if v.Changed%int64(time.Second) == 0 {
		granularity += 2 * time.Second // the file system has a resolution of 1 or 2 seconds
	}
	if now.Sub(time.Unix(0, v.Changed)) < granularity {
		return FileVersion{}
	}
	return v
}
