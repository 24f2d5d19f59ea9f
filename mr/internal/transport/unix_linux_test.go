package transport

import (
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
)

// runAsNobody calls f on a thread of another user, which ends with it.
func runAsNobody(t *testing.T, f func() error) {
	t.Helper()
	var errno syscall.Errno
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		const keep, nobody = ^uintptr(0), 65534
		if _, _, errno = syscall.RawSyscall(syscall.SYS_SETRESUID, keep, nobody, keep); errno == 0 {
			result <- f()
		}
		close(result)
	}()
	if err := <-result; err != nil {
		t.Fatal(err)
	}
	if errno != 0 {
		t.Skipf("only root can act as two users: %v", errno)
	}
}

func TestOtherUsersAreRejectedRegardlessOfModes(t *testing.T) {
	l, e := startListener(t, newUnixEndpoint(t))
	if err := errors.Join(os.Chmod(".", 0o777), os.Chmod(e.Addr, 0o777)); err != nil {
		t.Fatal(err)
	}
	var client net.Conn
	runAsNobody(t, func() (err error) { client, err = net.Dial("unix", e.Addr); return err })
	defer client.Close()
	if _, err := client.Read(make([]byte, 1)); err == nil {
		t.Error("another user's client was accepted")
	}
	connectPair(t, l, e)

	var server net.Listener
	runAsNobody(t, func() (err error) { server, err = net.Listen("unix", "theirs.sock"); return err })
	defer server.Close()
	if _, err := (Endpoint{Addr: "theirs.sock"}).Dial(t.Context()); !errors.Is(err, ErrDenied) {
		t.Errorf("another user's server: %v", err)
	}
}
