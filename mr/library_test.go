package mr

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestLibraryPage does what docs/library.md says, in another module.
func TestLibraryPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/library.md")
	requireNoError(t, err)
	block := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	checkout, err := filepath.Abs("..")
	requireNoError(t, err)
	dir := t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(block("go")), 0o666))

	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", block("sh"))
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "MAPREDUCE="+checkout, "GOPROXY=off", "GOWORK=off")
	if out, err := cmd.Output(); err != nil || len(out) == 0 || string(out) != block("text") {
		t.Errorf("got %q and the error %v, expected %q\n%s", out, err, block("text"), &stderr)
	}
}
