package command

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// processTreeScript starts a child and a grandchild that ignore HUP, INT and TERM. All of them hold
// $LIVENESS_FIFO open, so EOF on it shows that all have exited.
const processTreeScript = `exec 3>"$LIVENESS_FIFO"; trap '' HUP INT TERM; (sleep 1000 & sleep 1000) >/dev/null 2>&1 & echo started >&3; `

// TestMain lets the test binary act as a worker.
func TestMain(m *testing.M) {
	if line := os.Getenv("WORKER_COMMAND"); line != "" {
		(&Command{Line: line}).Run(context.Background(), feedText(""), discardBlock)
		return
	}
	m.Run()
}

// expectProcessTreeExit calls start, which must start processTreeScript asynchronously, and stop once
// the script runs. It then checks that all processes of the script exit.
func expectProcessTreeExit(t *testing.T, start, stop func()) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LIVENESS_FIFO", path)
	start()
	fifo, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer fifo.Close()
	fifo.SetDeadline(time.Now().Add(time.Minute))
	r := bufio.NewReader(fifo)
	if _, err := r.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stop()
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("a process is left: %v", err)
	}
}

func TestChildrenEndWithAKilledWorker(t *testing.T) {
	worker := exec.Command(os.Args[0])
	expectProcessTreeExit(t, func() {
		worker.Env = append(os.Environ(), "WORKER_COMMAND="+processTreeScript+"wait")
		if err := worker.Start(); err != nil {
			t.Fatal(err)
		}
	}, func() {
		worker.Process.Kill()
		worker.Wait()
	})
}

func TestChildrenEndWithTheirCommand(t *testing.T) {
	result := make(chan error)
	expectProcessTreeExit(t, func() {
		go func() { result <- (&Command{Line: processTreeScript}).Run(t.Context(), feedText(""), discardBlock) }()
	}, func() {
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
}

func TestChildrenEndWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	errCancelled, result := errors.New("another attempt won"), make(chan error)
	expectProcessTreeExit(t, func() {
		go func() {
			result <- (&Command{Line: processTreeScript + "wait"}).Run(ctx, feedText(string(make([]byte, 4<<20))), discardBlock)
		}()
	}, func() {
		cancel(errCancelled)
		if err := <-result; err != errCancelled {
			t.Error(err)
		}
	})
}

func TestNoDescriptorLeaks(t *testing.T) {
	count := func() int {
		runCommand(t, Command{Line: "cat"}, "a\n")
		runCommand(t, Command{Line: "exit 1"}, "a\n")
		runCommand(t, Command{Line: "cannot\x00start"}, "a\n")
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Skip(err)
		}
		return len(open)
	}
	if before, after := count(), count(); after > before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}
