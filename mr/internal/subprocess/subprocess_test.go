package subprocess

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestRunConnectsStreamsAndReturnsExitStatus(t *testing.T) {
	var stdout strings.Builder
	cmd := exec.Command("/bin/sh", "-c", "cat; exit 3")
	cmd.Stdin, cmd.Stdout = strings.NewReader("a\n"), &stdout
	err := Run(t.Context(), cmd)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); !ok || exitErr.ExitCode() != 3 || stdout.String() != "a\n" {
		t.Errorf("Run returned %v with output %q, expected exit status 3 and the input", err, &stdout)
	}
	if err := Run(t.Context(), exec.Command("no-such-program")); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("Run returned %v, expected exec.ErrNotFound", err)
	}
}

func TestRunKillsDescendants(t *testing.T) {
	for script, expected := range map[string]error{"sleep 1000 &": nil, "sleep 1000 & echo; wait": errors.New("cancelled")} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		ctx, cancel := context.WithCancelCause(t.Context())
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Stdout = writer
		go func() {
			reader.Read(make([]byte, 1))
			cancel(expected)
		}()
		if err := Run(ctx, cmd); err != expected {
			t.Errorf("%q: Run returned %v, expected %v", script, err, expected)
		}
		writer.Close()
		if _, err := io.ReadAll(reader); err != nil { // EOF requires that sleep has exited
			t.Error(err)
		}
	}
}
