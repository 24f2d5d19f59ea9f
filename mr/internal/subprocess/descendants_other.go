//go:build !linux

package subprocess

import (
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// mayHaveDescendants returns true: without /proc, killing the group is cheaper
// than listing it.
func (g *guard) mayHaveDescendants(int, time.Duration) bool { return true }

// killMarked does nothing: markers are read from /proc.
func (g *guard) killMarked() {}

// listDescendants lists the members of g's process group with ps.
func (g *guard) listDescendants() (descendants []Info) {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "time=", "-o", "args=").Output()
	if err != nil {
		return nil
	}
	for row := range strings.Lines(string(table)) {
		fields := strings.Fields(row)
		if len(fields) < 5 || fields[2] != strconv.Itoa(g.pid) || fields[0] == fields[2] {
			continue
		}
		info := Info{Args: fields[4:]}
		info.PID, _ = strconv.Atoi(fields[0])
		info.ParentPID, _ = strconv.Atoi(fields[1])
		for part := range strings.SplitSeq(fields[3], ":") { // [hours:]minutes:seconds
			value, _ := time.ParseDuration(part + "s")
			info.CPUTime = 60*info.CPUTime + value
		}
		descendants = append(descendants, info)
	}
	return descendants
}
