package transport

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"mapreduce/mr/internal/flock"
	"mapreduce/mr/internal/fspath"
)

const maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

var errOtherUser = fmt.Errorf("%w: the socket is another user's; choose another address with -addr", ErrDenied)

// GetDefaultAddr returns the path of the socket called name that belongs to this
// user and the current directory.
func GetDefaultAddr(name string) (string, error) {
	// Not TMPDIR or XDG_RUNTIME_DIR, which differ between a user's terminals.
	dir := fmt.Sprintf("/tmp/mr-%d", os.Geteuid())
	if err := makePrivateDir(dir); err != nil {
		return "", fmt.Errorf("creating the directory for sockets: %w; name a socket with -addr", err)
	}
	cwd, err := os.Getwd()
	if err == nil {
		cwd, err = filepath.EvalSymlinks(cwd)
	}
	if err != nil {
		return "", fmt.Errorf("finding the current directory: %w", err)
	}
	sum := sha256.Sum256([]byte(cwd))
	return fmt.Sprintf("%s/%s-%x.sock", dir, name, sum[:8]), nil
}

func makePrivateDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory owned by this user with mode 700", dir)
	}
	return nil
}

// isAbstract reports whether path is mrrun's private address in Linux's abstract
// namespace. It has no file and no mode, so [sameUserAuthenticator] alone protects it.
func isAbstract(path string) bool {
	return runtime.GOOS == "linux" && strings.HasPrefix(path, "@mrrun-")
}

func checkSocketPath(path string) error {
	switch {
	case path == "":
		return errors.New("the address is empty: give a socket path or host:port")
	case isPort(path), strings.HasPrefix(path, "@") && !isAbstract(path): // to package net, @ is not a file
		return fmt.Errorf("address %q is ambiguous: write host:port for TCP, or ./%[1]s for a socket", path)
	case len(path) > maxSocketPath:
		return fmt.Errorf("socket path %s has %d bytes, and the system allows %d: choose a shorter or a relative one", path, len(path), maxSocketPath)
	}
	return nil
}

// sameUserAuthenticator checks the peer credentials that the kernel reports, so it does
// not depend on the modes of the socket and its directory.
type sameUserAuthenticator struct{}

func (u sameUserAuthenticator) server(conn net.Conn) (net.Conn, error) { return u.client(conn) }

func (sameUserAuthenticator) client(conn net.Conn) (net.Conn, error) {
	var uid int
	if err := controlDescriptor(conn, func(fd int) (err error) { uid, err = getPeerUID(fd); return err }); err != nil {
		return nil, err
	}
	if uid != os.Geteuid() {
		return nil, errOtherUser
	}
	return conn, nil
}

// controlDescriptor calls f with the descriptor of conn.
func controlDescriptor(conn net.Conn, f func(fd int) error) error {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	if err := raw.Control(func(fd uintptr) { err = f(int(fd)) }); err != nil {
		return err
	}
	return err
}

// A unixListener is a listener that removes its file, unless another has replaced it.
type unixListener struct {
	*net.UnixListener
	path string // absolute
	file fs.FileInfo
}

func listenUnix(path string) (net.Listener, error) {
	if isAbstract(path) {
		listener, err := net.Listen("unix", path)
		return listener, stripAddress(err)
	}
	abs, err := fspath.Abs(path)
	if err != nil {
		return nil, err
	}
	// If two servers find the same stale socket, the second must not remove the new socket of
	// the first.
	unlock, err := acquireLockFile(path + ".starting")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := removeStaleSocket(path); err != nil {
		return nil, err
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, stripAddress(err)
	}
	file, err := os.Lstat(path)
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	return &unixListener{l, abs, file}, nil
}

func (s *unixListener) Close() error {
	if now, err := os.Lstat(s.path); err == nil && os.SameFile(now, s.file) {
		os.Remove(s.path)
	}
	return s.UnixListener.Close()
}

// removeStaleSocket removes path if it is a socket without a listener.
func removeStaleSocket(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // path does not exist, or Listen will report the error
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("that file exists and is not a socket: choose another address with -addr")
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return syscall.EADDRINUSE
}

// acquireLockFile creates and locks a file, which unlock removes. If another process has
// it, the error is EADDRINUSE.
func acquireLockFile(path string) (unlock func(), _ error) {
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) {
		return nil, fmt.Errorf("%s exists and is not an empty lock file: choose another address with -addr", path)
	}
	l, err := flock.Acquire(path, 0o600)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathError.Err // the error concerns the directory, not the lock file
	} else if err == flock.ErrHeld {
		return nil, syscall.EADDRINUSE
	} else if err != nil {
		return nil, err
	}
	return func() { os.Remove(path); l.Release() }, nil
}
