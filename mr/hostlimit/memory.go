// Package hostlimit reads how much memory this process may use, and derives the default
// number of workers from it.
package hostlimit

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
)

// coordinatorBytes is the part of a memory limit that is reserved for the coordinator.
const coordinatorBytes = 64 << 20

// GetWorkerCount returns the default number of workers that each have a budget of
// workerMemory bytes: one per core, but no more than fit in the cgroup's memory limit.
// It is at least 1.
func GetWorkerCount(workerMemory int64) int {
	return computeWorkerCount(runtime.GOMAXPROCS(0), readCgroupLimit(os.DirFS("/")), workerMemory)
}

func computeWorkerCount(coreCount int, limit uint64, workerMemory int64) int {
	peakBytes := uint64(max(workerMemory, 1))
	peakBytes += peakBytes / 2 // a worker stays within 1.5 times its budget
	fittingCount := (limit - min(limit, coordinatorBytes)) / peakBytes
	return int(max(min(uint64(coreCount), fittingCount), 1))
}

// GetAvailableMemory returns Linux's MemAvailable in bytes, or the memory limit of this
// process's cgroup if that is lower. It returns 0 on other systems.
func GetAvailableMemory() uint64 { return readAvailableMemory(os.DirFS("/")) }

func readAvailableMemory(root fs.FS) uint64 {
	_, available, _ := strings.Cut(readText(root, "proc/meminfo"), "MemAvailable:")
	available, _, _ = strings.Cut(available, "kB")
	kibibytes, _ := strconv.ParseUint(strings.TrimSpace(available), 10, 64)
	return min(kibibytes<<10, readCgroupLimit(root))
}

// readCgroupLimit returns the lowest memory limit of this process's cgroup and its
// ancestors, or math.MaxUint64 if there is none. root is the root of the file system.
func readCgroupLimit(root fs.FS) uint64 {
	lowest := uint64(math.MaxUint64)
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		mount, file := "sys/fs/cgroup", "memory.max"
		_, group, found := strings.Cut(line, "::/")
		if !found { // version 1
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
			_, group, found = strings.Cut(line, ":memory:/")
		}
		for group = strings.TrimSpace(group); found; group, found = path.Dir(group), group != "." {
			if limit, err := strconv.ParseUint(strings.TrimSpace(readText(root, path.Join(mount, group, file))), 10, 64); err == nil {
				lowest = min(lowest, limit)
			}
		}
	}
	return lowest
}

// readText returns the content of the file name, or "" if it is missing or unreadable.
func readText(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return string(text)
}
