package command

import (
	"context"
	"os"
	"syscall"
)

// A stdinWriter is the command's standard input as feed sees it.
type stdinWriter struct {
	ctx        context.Context
	stdin      *os.File // non-blocking
	onProgress func()
}

// Write fails only after ctx has ended. It discards what the command does not read.
// Each partial write is progress, because it shows that the command has read.
func (f *stdinWriter) Write(data []byte) (int, error) {
	conn, err := f.stdin.SyscallConn()
	if err != nil {
		return 0, err
	}
	rest := data
	// This fails only if the command or ctx has ended.
	conn.Write(func(fd uintptr) (done bool) {
		for len(rest) > 0 {
			byteCount, err := syscall.Write(int(fd), rest)
			if err == nil {
				rest = rest[byteCount:]
				f.onProgress()
			} else if err != syscall.EINTR {
				return err != syscall.EAGAIN
			}
		}
		return true
	})
	if f.ctx.Err() != nil {
		return len(data) - len(rest), context.Cause(f.ctx)
	}
	if len(rest) > 0 {
		f.onProgress()
	}
	return len(data), nil
}
