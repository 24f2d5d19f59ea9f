package command

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mapreduce/mr/internal/counter"
)

const (
	maxReporterLineSize = 4 << 10 // a longer line is ordinary text
	tailSize            = 2 << 10
	forwardDelay        = time.Second
)

// brokenPipeMessages are how programs name EPIPE: strerror, Go and Node.js.
var brokenPipeMessages = [][]byte{[]byte("Broken pipe"), []byte("broken pipe"), []byte("EPIPE")}

// readStderr handles the reporter: lines in stderr, and passes all others to log. It
// stops at the first counter that exceeds a limit.
func (c *Command) readStderr(stderr io.Reader, log *stderrLog) error {
	r := bufio.NewReaderSize(stderr, maxReporterLineSize)
	for atStart := true; ; {
		line, readErr := r.ReadSlice('\n')
		atEnd := readErr != bufio.ErrBufferFull
		isReport := false
		if atStart && atEnd {
			var err error
			if isReport, err = c.handleReporterLine(line); err != nil {
				return err
			}
		}
		if !isReport && len(line) > 0 {
			log.addLine(line)
		}
		if readErr != nil && atEnd {
			return nil
		}
		atStart = atEnd
	}
}

// handleReporterLine handles line if it is a well-formed reporter: line.
func (c *Command) handleReporterLine(line []byte) (isReport bool, _ error) {
	line, ok := bytes.CutPrefix(line, []byte("reporter:"))
	if !ok {
		return false, nil
	}
	kind, text, _ := strings.Cut(string(line), ":")
	switch kind {
	case "status":
		if c.SetStatus != nil {
			c.SetStatus(strings.TrimSpace(text))
		}
		return true, nil
	case "counter":
		fields := strings.Split(text, ",")
		if len(fields) != 3 {
			return false, nil
		}
		name, amount := strings.TrimSpace(fields[0])+"."+strings.TrimSpace(fields[1]), strings.TrimSpace(fields[2])
		delta, err := strconv.ParseInt(amount, 10, 64)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return true, fmt.Errorf("%w: adding %.200s to counter %.200q overflows int64", counter.ErrLimit, amount, name)
		case err == nil && c.AddCounter != nil:
			return true, c.AddCounter(name, delta)
		}
		return err == nil, nil
	}
	return false, nil
}

// A stderrLog forwards a command's stderr, but delays the latest output by up to forwardDelay.
// If the command then fails, that output is only in the error, and the log does not
// repeat it for each attempt.
type stderrLog struct {
	destination   io.Writer // may be nil
	tail          tailBuffer
	sawBrokenPipe bool // a line had one of brokenPipeMessages

	mu      sync.Mutex
	pending []byte      // at most tailSize bytes
	timer   *time.Timer // runs while pending is not empty
}

func (l *stderrLog) addLine(line []byte) {
	l.tail.appendBytes(line)
	l.sawBrokenPipe = l.sawBrokenPipe || slices.ContainsFunc(brokenPipeMessages, func(text []byte) bool { return bytes.Contains(line, text) })
	if l.destination == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending = append(l.pending, line...); len(l.pending) > tailSize {
		l.flushPendingLocked(true)
	} else if l.timer == nil {
		l.timer = time.AfterFunc(forwardDelay, func() { l.flushPending(true) })
	}
}

// flushPending forwards the pending output if shouldForward is set, and otherwise discards it.
func (l *stderrLog) flushPending(shouldForward bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flushPendingLocked(shouldForward)
}

func (l *stderrLog) flushPendingLocked(shouldForward bool) {
	if shouldForward && len(l.pending) > 0 {
		l.destination.Write(l.pending) // a failed write to the log does not fail the command
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	l.pending, l.timer = l.pending[:0], nil
}

// A tailBuffer holds the last tailSize bytes of a text.
type tailBuffer struct {
	text        []byte
	isTruncated bool
}

func (t *tailBuffer) appendBytes(b []byte) {
	t.text = append(t.text, b...)
	if extra := len(t.text) - tailSize; extra > 0 {
		t.text, t.isTruncated = t.text[extra:], true
	}
}

func (t *tailBuffer) String() string {
	text := strings.TrimRight(string(t.text), " \r\n")
	if t.isTruncated {
		return "..." + text
	}
	return text
}
