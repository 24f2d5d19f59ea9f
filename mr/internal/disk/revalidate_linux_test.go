package disk

import (
	"encoding/binary"
	"os"
	"slices"
	"syscall"
	"testing"
)

func TestRevalidateOpensFromTheTopDown(t *testing.T) {
	top := t.TempDir()
	watcher, err := syscall.InotifyInit1(syscall.IN_NONBLOCK)
	if err != nil {
		t.Skip("no inotify:", err)
	}
	defer syscall.Close(watcher)
	var expected []uint32
	for _, dir := range []string{top, top + "/a", top + "/a/b", top + "/a/c"} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		watch, err := syscall.InotifyAddWatch(watcher, dir, syscall.IN_OPEN)
		if err != nil {
			t.Fatal(err)
		}
		expected = append(expected, uint32(watch))
	}

	Revalidate(top+"/a/b/missing/file", top+"/a/c", top+"/a/b")

	events := make([]byte, 4096)
	n, err := syscall.Read(watcher, events)
	if err != nil {
		t.Fatal(err)
	}
	var actual []uint32
	for events = events[:n]; len(events) > 0; {
		nameSize := binary.NativeEndian.Uint32(events[12:])
		if nameSize == 0 { // of the directory itself, not of an entry in it
			actual = append(actual, binary.NativeEndian.Uint32(events))
		}
		events = events[syscall.SizeofInotifyEvent+nameSize:]
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("opened the directories %v, expected %v", actual, expected)
	}
}
