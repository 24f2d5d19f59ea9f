package live

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// compressLines returns lineCount lines "k" as gzip data.
func compressLines(t *testing.T, lineCount int) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := io.WriteString(writer, strings.Repeat("k\n", lineCount))
	requireNoError(t, errors.Join(err, writer.Close()))
	return compressed.Bytes()
}

func openFile(t *testing.T, path string) *os.File {
	file, err := os.Open(path)
	requireNoError(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestCorruptCompressedInput(t *testing.T) {
	intact := compressLines(t, 300_000)
	wrongChecksum := bytes.Clone(intact)
	wrongChecksum[len(intact)-8] ^= 1
	for name, content := range map[string]string{
		"checksum":  string(wrongChecksum),
		"truncated": string(intact[:len(intact)-20]),
		"tail":      string(intact) + "trailing garbage",
	} {
		for _, source := range []string{"path", "redirection", "pipe"} {
			t.Run(name+" from "+source, func(t *testing.T) {
				server, directory := startServer(t, newWordCountApp(), Config{}), t.TempDir()
				path := writeFile(t, directory, "corrupt.gz", content)
				inputs := []string{writeFile(t, directory, "before", "before\n"), "-", writeFile(t, directory, "after", "after\n")}
				var stdin io.Reader = strings.NewReader(content)
				switch source {
				case "path":
					inputs[1] = path
				case "redirection":
					stdin = openFile(t, path)
				}
				err := server.Send(t.Context(), inputs, stdin)
				e, ok := errors.AsType[*InputError](err)
				if !ok || e.Name != inputs[1] || (e.AcknowledgedLines > 0) != (source == "pipe") {
					t.Fatalf("got %v", err)
				}
				expected := "before 1\n"
				if source == "pipe" {
					expected += fmt.Sprintln("k", e.AcknowledgedLines)
				}
				server.expectResults(expected)
			})
		}
	}
}

func TestRedirectedFileIsSentOnceFromItsOffset(t *testing.T) {
	for _, content := range []string{"k\nk\n", "k\nk", string(compressLines(t, 2))} {
		server := startServer(t, newWordCountApp(), Config{})
		stdin := openFile(t, writeFile(t, t.TempDir(), "input", "skipped\n"+content))
		_, err := stdin.Seek(int64(len("skipped\n")), io.SeekStart)
		requireNoError(t, errors.Join(err, server.Send(t.Context(), []string{"-"}, stdin)))
		server.expectResults("k 2\n")
	}
}
