package transport

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// newUnixEndpoint is relative, since a temporary directory's path can be too long.
func newUnixEndpoint(t *testing.T) Endpoint {
	t.Chdir(t.TempDir())
	return Endpoint{Addr: "job.sock"}
}

func createStaleSocket(t *testing.T, path string) {
	t.Helper()
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	l.SetUnlinkOnClose(false)
	l.Close()
}

func TestSocketIsPrivateAndRemovedOnClose(t *testing.T) {
	l, e := startListener(t, newUnixEndpoint(t))
	connectPair(t, l, e)
	if info, err := os.Stat(e.Addr); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	l.Close()
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestExactlyOneServerReplacesAStaleSocket(t *testing.T) {
	e := newUnixEndpoint(t)
	for range 50 {
		createStaleSocket(t, e.Addr)
		listeners := make(chan net.Listener, 4)
		var wg sync.WaitGroup
		for range cap(listeners) {
			wg.Go(func() {
				if l, err := e.Listen(); err == nil {
					listeners <- l
				} else if !errors.Is(err, ErrInUse) {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if len(listeners) != 1 {
			t.Fatalf("%d servers listen", len(listeners))
		}
		conn, err := e.Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		(<-listeners).Close()
	}
}

func TestCloseKeepsReplacementSocket(t *testing.T) {
	old, e := startListener(t, newUnixEndpoint(t))
	os.Remove(e.Addr)
	l, _ := startListener(t, e)
	old.Close()
	connectPair(t, l, e)
}

func TestListenKeepsRegularFile(t *testing.T) {
	e := newUnixEndpoint(t)
	os.WriteFile(e.Addr, []byte("data"), 0o666)
	_, err := e.Listen()
	expectErrorText(t, err, "is not a socket")
	if actual, _ := os.ReadFile(e.Addr); string(actual) != "data" {
		t.Errorf("the file holds %q", actual)
	}
	_, err = Endpoint{Addr: "missing/job.sock"}.Listen()
	expectErrorText(t, err, "listening on missing/job.sock: no such file or directory")
}

func TestLongSocketPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	l, e := startListener(t, Endpoint{Addr: strings.Repeat("s", maxSocketPath)})
	connectPair(t, l, e)
	e.Addr += "s"
	_, err := e.Listen()
	expectErrorText(t, err, "choose a shorter or a relative one")
	if _, err := e.Dial(t.Context()); !errors.Is(err, ErrDenied) {
		t.Errorf("Dial: %v", err)
	}
}

func TestDefaultAddrResolvesSymbolicLinks(t *testing.T) {
	dir := t.TempDir()
	deep, link := filepath.Join(dir, strings.Repeat("d", 200)), filepath.Join(dir, "link")
	if err := errors.Join(os.Mkdir(deep, 0o777), os.Symlink(deep, link)); err != nil {
		t.Fatal(err)
	}
	in := func(dir, name string) string {
		t.Chdir(dir)
		addr, err := GetDefaultAddr(name)
		if err != nil || len(addr) > maxSocketPath {
			t.Fatal(addr, err)
		}
		return addr
	}
	if addr := in(deep, "a"); addr != in(link, "a") || addr == in(dir, "a") || addr == in(deep, "b") {
		t.Error("an address must depend on the real directory and the name, and on nothing else")
	}
}

func TestInsecureSocketDirectoryIsRejected(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(makePrivateDir("ok"), makePrivateDir("ok"), os.Symlink("ok", "link"), os.Mkdir("open", 0), os.Chmod("open", 0o755)); err != nil {
		t.Fatal(err)
	}
	expectErrorText(t, makePrivateDir("link"), "not a directory owned by this user")
	expectErrorText(t, makePrivateDir("open"), "not a directory owned by this user")
}
