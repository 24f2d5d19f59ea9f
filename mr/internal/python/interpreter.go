// Package python runs a Python app in child interpreters, under the driver that is embedded
// from the directory driver.
//
// The engine and the driver share a socket. The engine sends requests: 8 bytes of length,
// little-endian, and a marshalled tuple of the name of a method of Server in mr_engine.py and
// its arguments. The driver answers each, in order, with frames of which the last is [Done].
// A frame is a byte of [FrameKind], 7 bytes of length, and a payload.
package python

import (
	"bufio"
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mapreduce/mr/internal/pyvalue"
	"mapreduce/mr/internal/subprocess"
)

// A FrameKind says what the payload of a frame is.
type FrameKind uint8

// The kinds of frames.
const (
	Done       FrameKind = iota // the marshalled result of the request
	Failure                     // an [Exception]
	Batch                       // a marshalled list of items, which the app may have modified since it yielded them
	Items                       // a marshalled list that has each item, marshalled, and None after each record
	NamedItems                  // a marshalled list that has the name of an output and then its item, marshalled
	Read                        // a marshalled tuple of ints or of str, which [Session.Reply] answers
	Repeat                      // no payload: a Batch could not be marshalled
	Progress                    // the marshalled index of the record that the app has recently started
)

const (
	// exitTimeout is how long an interpreter may run after its socket has been closed.
	exitTimeout = time.Second
	// maxMessageSize is the limit of marshal for one object.
	maxMessageSize = 1<<31 - 1
)

// ErrInterpreterExited means that an interpreter ended while it had a request.
var ErrInterpreterExited = errors.New("the Python interpreter exited")

//go:embed driver/*.py
var driverFiles embed.FS

// getDriver returns the source of mr_boot.py, and a marshalled dict of all modules.
var getDriver = sync.OnceValues(func() (bootSource string, sources []byte) {
	var message pyvalue.Encoder
	message.StartDict()
	entries, _ := driverFiles.ReadDir("driver") // embedded files cannot fail
	for _, entry := range entries {
		source, _ := driverFiles.ReadFile("driver/" + entry.Name())
		message.AddString(strings.TrimSuffix(entry.Name(), ".py"))
		message.AddBytes(source)
		if entry.Name() == "mr_boot.py" {
			bootSource = string(source)
		}
	}
	message.EndDict()
	return bootSource, message.Data
})

// createCacheDirectory returns the directory for the driver's bytecode, or "" if there can be none.
func createCacheDirectory() string {
	root, err := os.UserCacheDir()
	directory := filepath.Join(root, "mapreduce", "python")
	if err != nil || os.MkdirAll(directory, 0o700) != nil {
		return ""
	}
	return directory
}

// An interpreter is a running python3. Only kill is safe for concurrent use.
type interpreter struct {
	process    *subprocess.Process
	connection net.Conn
	reader     *bufio.Reader
	payload    []byte
	// outbox is written by a goroutine, since the driver may be blocked writing frames.
	outbox  chan []byte
	exited  chan struct{} // closed when exitErr is set
	exitErr error
}

// newSocketPair returns the engine's and the child's end of a socket.
func newSocketPair() (net.Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	descriptors, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		for _, descriptor := range descriptors {
			syscall.CloseOnExec(descriptor)
			syscall.SetsockoptInt(descriptor, syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1<<20) // only for speed
		}
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	parentEnd, childEnd := os.NewFile(uintptr(descriptors[0]), "python"), os.NewFile(uintptr(descriptors[1]), "engine")
	defer parentEnd.Close()
	connection, err := net.FileConn(parentEnd)
	if err != nil {
		childEnd.Close()
		return nil, nil, err
	}
	return connection, childEnd, nil
}

func startInterpreter() (*interpreter, error) {
	path, err := exec.LookPath("python3")
	if err != nil {
		return nil, fmt.Errorf("a Python app needs the program python3: install the package python3, or activate a virtual environment: %w", err)
	}
	connection, childEnd, err := newSocketPair()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	bootSource, sources := getDriver()
	cmd := exec.Command(path, "-c", "exec(compile(__import__('os').environ.pop('MR_PYTHON_BOOT'), '<mr_boot>', 'exec'))")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stderr, os.Stderr, []*os.File{childEnd}
	// With a fixed seed, every attempt iterates over a set in the same order. The user's value, being later, wins.
	cmd.Env = append([]string{"PYTHONHASHSEED=0", "MR_PYTHON_BOOT=" + bootSource}, os.Environ()...)
	process, err := subprocess.Start(context.Background(), cmd)
	if err != nil {
		connection.Close()
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	i := &interpreter{
		process: process, connection: connection, reader: bufio.NewReaderSize(connection, 128<<10),
		outbox: make(chan []byte, maxPendingRequests+2), exited: make(chan struct{}),
	}
	go func() {
		i.exitErr = process.Wait()
		process.Close() // a forked child would keep the socket open
		close(i.exited)
	}()
	go i.writeMessages()
	var message pyvalue.Encoder
	message.StartTuple(2)
	message.AddString(createCacheDirectory())
	i.outbox <- append(message.Data, sources...)
	return i, nil
}

// writeMessages ignores errors, since readFrame reports the interpreter's exit.
func (i *interpreter) writeMessages() {
	for message := range i.outbox {
		buffers := net.Buffers{binary.LittleEndian.AppendUint64(nil, uint64(len(message))), message}
		buffers.WriteTo(i.connection)
	}
}

// readFrame returns the next frame, whose payload is valid until the next call.
func (i *interpreter) readFrame() (FrameKind, []byte, error) {
	var header [8]byte
	_, err := io.ReadFull(i.reader, header[:])
	kind, size := FrameKind(header[0]), binary.LittleEndian.Uint64(header[:])>>8
	if err == nil && (kind > Progress || size > maxMessageSize) {
		return 0, nil, fmt.Errorf("the Python interpreter sent a frame of kind %d and %d bytes, expected at most 2 GiB", kind, size)
	}
	if err == nil {
		i.payload = slices.Grow(i.payload[:0], int(size))[:size]
		_, err = io.ReadFull(i.reader, i.payload)
	}
	if err == nil {
		return kind, i.payload, nil
	}
	if i.waitForExit(); i.exitErr != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrInterpreterExited, i.exitErr)
	}
	return 0, nil, fmt.Errorf("%w: exit status 0", ErrInterpreterExited)
}

func (i *interpreter) kill() { i.process.Kill() }

func (i *interpreter) waitForExit() {
	defer time.AfterFunc(exitTimeout, i.kill).Stop()
	<-i.exited
}

// close lets the interpreter run its exit handlers, and waits until it has ended.
func (i *interpreter) close() {
	close(i.outbox)
	i.connection.Close()
	i.waitForExit()
}
