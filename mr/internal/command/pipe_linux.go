package command

import (
	"os"
	"syscall"
)

const fionread = syscall.TIOCINQ

// pipeSize lets 64 workers fit into the 64 MiB that Linux grants a user's pipes.
const pipeSize = 512 << 10

// setPipeSize sets the capacity of a pipe to pipeSize, so that its ends block less often. The
// pipe still works if that fails. childEnd is the command's end, because Fd makes a file blocking.
func setPipeSize(childEnd *os.File) {
	syscall.Syscall(syscall.SYS_FCNTL, childEnd.Fd(), syscall.F_SETPIPE_SZ, pipeSize)
}
