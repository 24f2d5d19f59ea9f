package hostlimit

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestReadAvailableMemory(t *testing.T) {
	const meminfo = "MemTotal:  9000 kB\nMemFree:  1000 kB\nMemAvailable:    8000 kB\nBuffers:  5 kB\n"
	for name, c := range map[string]struct {
		files    map[string]string
		expected uint64
	}{
		"not Linux": {nil, 0},
		"no limit": {map[string]string{"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job\n",
			"sys/fs/cgroup/job/memory.max": "max\n"}, 8000 << 10},
		"a container": {map[string]string{"proc/meminfo": meminfo, "proc/self/cgroup": "0::/\n",
			"sys/fs/cgroup/memory.max": "5000\n"}, 5000},
		"an ancestor cgroup": {map[string]string{"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/memory.max": "6000\n"}, 6000},
		"version 1": {map[string]string{"proc/meminfo": meminfo, "proc/self/cgroup": "5:cpu:/other\n4:memory:/job\n0::/\n",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "7000\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":     "9223372036854771712\n"}, 7000},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if actual := readAvailableMemory(root); actual != c.expected {
			t.Errorf("%s: got %d, expected %d", name, actual, c.expected)
		}
	}
}

func TestComputeWorkerCount(t *testing.T) {
	for _, c := range []struct {
		limit        uint64
		workerMemory int64
		expected     int
	}{
		{math.MaxUint64, 256 << 20, 64},
		{4 << 30, 256 << 20, 10},
		{4 << 30, 1 << 30, 2},
		{832 << 20, 256 << 20, 2},
		{832<<20 - 1, 256 << 20, 1},
		{1 << 20, 256 << 20, 1},
		{4 << 30, math.MaxInt64, 1},
	} {
		if actual := computeWorkerCount(64, c.limit, c.workerMemory); actual != c.expected {
			t.Errorf("limit %d, worker memory %d: %d workers, expected %d", c.limit, c.workerMemory, actual, c.expected)
		}
	}
}
