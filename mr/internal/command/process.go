package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"mapreduce/mr/internal/subprocess"
)

const shell = "/bin/sh"

// A process is a running shell, its descendants, and the pipes to them.
type process struct {
	*subprocess.Process
	stdin, stdout, stderr *os.File
	reports               *os.File // nil if the script has no stages
	stdinReader           *os.File // the command's end of stdin, for countUnreadBytes
	interruptOnce         sync.Once
}

// startProcess starts c.Direct, or else s. When ctx ends, all its processes are killed.
func (c *Command) startProcess(ctx context.Context, s script) (_ *process, err error) {
	p := new(process)
	defer func() {
		if err != nil {
			p.closePipes()
		}
	}()
	if p.stdinReader, p.stdin, err = os.Pipe(); err != nil {
		return nil, err
	}
	outputs := []**os.File{&p.stdout, &p.stderr}
	if len(s.stages) > 0 {
		outputs = append(outputs, &p.reports)
	}
	writers := make([]*os.File, len(outputs))
	for i, reader := range outputs {
		if *reader, writers[i], err = os.Pipe(); err != nil {
			return nil, err
		}
		defer writers[i].Close()
	}
	setPipeSize(p.stdinReader)
	setPipeSize(writers[0])

	start := func(usesShell bool) (_ *subprocess.Process, err error) {
		cmd := exec.Command(shell, "-c", s.text)
		if c.Direct != nil {
			if cmd, err = c.Direct.newCmd(usesShell); err != nil {
				return nil, err
			}
		}
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.buildEnvironment(), cmp.Or(c.Stdin, p.stdinReader), writers[0], writers[1]
		if p.reports != nil {
			cmd.ExtraFiles = append(make([]*os.File, s.reportFD-3), writers[2])
		}
		return subprocess.Start(ctx, cmd)
	}
	if p.Process, err = start(false); errors.Is(err, syscall.ENOEXEC) { // as execvp does
		p.Process, err = start(true)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// countUnreadBytes returns the number of bytes in the buffer of pipe, a read end.
func countUnreadBytes(pipe *os.File) int {
	var count int32
	if conn, err := pipe.SyscallConn(); err == nil {
		conn.Control(func(fd uintptr) {
			syscall.Syscall(syscall.SYS_IOCTL, fd, fionread, uintptr(unsafe.Pointer(&count)))
		})
	}
	return int(count)
}

// A pipeReader reads a command's output. After interruptPipes it returns what the
// pipe holds and then EOF, even if a process still has the write end.
type pipeReader struct {
	pipe          *os.File
	onProgress    func()
	isInterrupted bool
	remainder     bytes.Reader
}

func (r *pipeReader) Read(buffer []byte) (int, error) {
	if r.isInterrupted {
		return r.remainder.Read(buffer)
	}
	byteCount, err := r.pipe.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		data := make([]byte, countUnreadBytes(r.pipe))
		r.pipe.SetDeadline(time.Time{})
		if _, err := io.ReadFull(r.pipe, data); err != nil {
			return 0, err
		}
		r.isInterrupted = true
		r.remainder.Reset(data)
		byteCount, err = r.remainder.Read(buffer)
	}
	if byteCount > 0 {
		r.onProgress()
	}
	return byteCount, err
}

// interruptPipes ends the wait of all reads and writes, whoever holds the other ends.
func (p *process) interruptPipes() {
	p.interruptOnce.Do(func() {
		for _, pipe := range []*os.File{p.stdin, p.stdout, p.stderr, p.reports} {
			pipe.SetDeadline(time.Now()) // fails for a nil or closed file
		}
	})
}

func (p *process) closePipes() {
	for _, pipe := range []*os.File{p.stdin, p.stdout, p.stderr, p.reports, p.stdinReader} {
		pipe.Close() // fails for a nil or closed file
	}
}
