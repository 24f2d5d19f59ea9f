package subprocess

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// PIDs are allocated in ascending order, so a child's descendants have PIDs
	// between its own and the last one allocated. Within these limits the counter
	// cannot have wrapped around, and that range is cheaper to test than all of /proc.
	maxRangeAge  = time.Second
	maxRangeSize = 512

	clockTick    = 10 * time.Millisecond // USER_HZ
	execRetries  = 100
	execInterval = time.Millisecond
)

// Indexes into the result of readStat: the field numbers of proc(5), minus 3.
const (
	statParentPID  = 1
	statUserTime   = 11
	statSystemTime = 12
	statMemorySize = 20
	statEnvEnd     = 48
)

// mayHaveDescendants returns false only if the child with childPID, which started
// age ago and has been reaped, left no descendant.
func (g *guard) mayHaveDescendants(childPID int, age time.Duration) bool {
	// A descendant may fork and exit during the scan, so the upper bound is read
	// again until it is stable.
	for pid := childPID; ; {
		lastPID := readLastPID()
		if age > maxRangeAge || lastPID < pid || lastPID-childPID > maxRangeSize {
			return true
		}
		if pid == lastPID {
			return false
		}
		for pid < lastPID {
			if pid++; g.isDescendant(pid) {
				return true
			}
		}
	}
}

func (g *guard) isDescendant(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && pid != g.pid && (group == g.pid || g.hasMarker(pid))
}

func (g *guard) hasMarker(pid int) bool {
	for range execRetries {
		environ, err := readProcFile(pid, "environ")
		if err != nil || len(environ) > 0 {
			return bytes.Contains(environ, []byte(g.marker))
		}
		// The environment also reads as empty during execve, until env_end is set.
		// Zombies and kernel threads have no memory.
		stat := readStat(pid)
		if stat == nil || stat[statMemorySize] == 0 {
			return false
		}
		if stat[statEnvEnd] != 0 {
			environ, _ = readProcFile(pid, "environ")
			return bytes.Contains(environ, []byte(g.marker))
		}
		time.Sleep(execInterval)
	}
	return false
}

// killMarked kills the processes with g's marker, and the groups that they lead.
func (g *guard) killMarked() {
	killed := make(map[int]bool)
	for found := true; found; { // a process may fork before it is killed
		found = false
		for _, pid := range listPIDs() {
			if !killed[pid] && g.hasMarker(pid) {
				syscall.Kill(-pid, syscall.SIGKILL)
				syscall.Kill(pid, syscall.SIGKILL)
				killed[pid], found = true, true
			}
		}
	}
}

func (g *guard) listDescendants() (descendants []Info) {
	for _, pid := range slices.DeleteFunc(listPIDs(), func(pid int) bool { return !g.isDescendant(pid) }) {
		if stat := readStat(pid); stat != nil && stat[statMemorySize] != 0 {
			args, _ := readProcFile(pid, "cmdline") // empty if it has exited since
			descendants = append(descendants, Info{
				PID:       pid,
				ParentPID: int(stat[statParentPID]),
				CPUTime:   time.Duration(stat[statUserTime]+stat[statSystemTime]) * clockTick,
				Args:      strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00"),
			})
		}
	}
	return descendants
}

func listPIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without /proc, only the process group is killed
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// readLastPID returns the most recently allocated PID, or 0 if that is unknown.
func readLastPID() int {
	text, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text[bytes.LastIndexByte(text, ' ')+1:])))
	return pid
}

// readStat returns the fields of /proc/PID/stat after the command name, with 0 for
// those that are not numbers, or nil if the process does not exist.
func readStat(pid int) []int64 {
	text, err := readProcFile(pid, "stat")
	if err != nil {
		return nil
	}
	values := make([]int64, statEnvEnd+1)
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	for i := range min(len(fields), len(values)) {
		values[i], _ = strconv.ParseInt(fields[i], 10, 64)
	}
	return values
}

func readProcFile(pid int, name string) ([]byte, error) {
	return os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
}
