package status

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
)

// openTerminal returns both ends of a new terminal that is 20 columns wide.
func openTerminal(t *testing.T) (screen, tty *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("opening a pseudo-terminal: %v", err)
	}
	ioctl := func(request uintptr, arg unsafe.Pointer) {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, screen.Fd(), request, uintptr(arg)); errno != 0 {
			t.Fatal(errno)
		}
	}
	var number uint32
	ioctl(syscall.TIOCSPTLCK, unsafe.Pointer(new(int32)))
	ioctl(syscall.TIOCGPTN, unsafe.Pointer(&number))
	ioctl(syscall.TIOCSWINSZ, unsafe.Pointer(&[4]uint16{24, 20}))
	if tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	return screen, tty
}

// capturePrinterOutput returns what can be read from r after a short job has written to w.
func capturePrinterOutput(t *testing.T, r, w *os.File) string {
	defer r.Close()
	synctest.Test(t, func(t *testing.T) {
		p := NewPrinter(w)
		stop := p.ShowProgress(func() Snapshot { return Snapshot{State: Waiting} })
		time.Sleep(redrawInterval * 5 / 2)
		p.Printf("bad line:\t%s", "é\x1b[2J\xff")
		stop()
		stop()
		time.Sleep(2 * redrawInterval)
		p.Printf("done\n")
	})
	w.Close()
	text, _ := io.ReadAll(r) // reading a closed pseudo-terminal fails with EIO
	return string(text)
}

const escapedMessage = "bad line:\té\\x1b[2J\\xff"

func TestTerminalKeepsProgressLineBelowMessages(t *testing.T) {
	t.Setenv("TERM", "xterm")
	const line = "waiting for a worke"
	expected := eraseLine + line + eraseLine + escapedMessage + "\r\n" + line + eraseLine + "done\r\n"
	screen, tty := openTerminal(t)
	if actual := capturePrinterOutput(t, screen, tty); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestPipeReceivesOnlyMessages(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := capturePrinterOutput(t, r, w), escapedMessage+"\ndone\n"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
