package status

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

const (
	redrawInterval = 200 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// A Printer writes messages and, on a terminal, keeps a progress line below
// them. It is safe for concurrent use.
type Printer struct {
	file *os.File

	mu   sync.Mutex
	line string // the progress line currently displayed
}

// NewPrinter returns a printer that writes to w.
func NewPrinter(w *os.File) *Printer { return &Printer{file: w} }

// Printf writes a message, adding a final newline if it has none. Color codes are removed. Control
// characters other than newline and tab are escaped, since messages quote input.
func (p *Printer) Printf(format string, args ...any) {
	text := escapeNonGraphic(strings.TrimSuffix(removeColorCodes(fmt.Sprintf(format, args...)), "\n"), '\n', '\t') + "\n"
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line != "" {
		text = eraseLine + text + p.line
	}
	p.file.WriteString(text)
}

// ShowProgress draws the progress line from getSnapshot every redrawInterval until stop
// is called. stop erases the line and does not wait for a running call of getSnapshot.
// If the printer's file is not a terminal, ShowProgress does nothing.
func (p *Printer) ShowProgress(getSnapshot func() Snapshot) (stop func()) {
	if p.getColumnCount() == 0 || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(redrawInterval); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				s := getSnapshot()
				p.drawLine(s.FormatLine(), stopped)
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stopped)
		p.drawLine("", nil)
	})
}

// drawLine replaces the progress line, unless stopped is closed.
func (p *Printer) drawLine(line string, stopped <-chan struct{}) {
	// A line that filled the last column could wrap, and then not be erased.
	line = strings.ToValidUTF8(line[:min(len(line), max(p.getColumnCount()-1, 0))], "")
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-stopped:
	default:
		if line != p.line {
			p.line = line
			p.file.WriteString(eraseLine + line)
		}
	}
}

// getColumnCount returns the width of the terminal, or 0 if there is none.
func (p *Printer) getColumnCount() int {
	var size struct{ _, columns, _, _ uint16 }
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, p.file.Fd(), syscall.TIOCGWINSZ, uintptr(unsafe.Pointer(&size))); errno != 0 {
		return 0
	}
	if size.columns == 0 {
		return 80 // the window size is unset
	}
	return int(size.columns)
}
