package input

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"mapreduce/mr/internal/codec"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o666))
}

func appendToFile(t testing.TB, f File, more string) {
	t.Helper()
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND, 0)
	requireNoError(t, err)
	_, err = file.WriteString(more)
	requireNoError(t, errors.Join(err, file.Close()))
}

// createInput writes a file named "data" and lists it.
func createInput(t testing.TB, content string) File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	writeFile(t, path, content)
	files, err := ListFiles(t.Context(), []string{path}, ListOptions{})
	requireNoError(t, err)
	return files[0]
}

// readSplits joins the blocks of f, read in splits of the given size.
func readSplits(f File, size int64) (string, error) {
	var r Reader
	var all strings.Builder
	for _, split := range PlanSplits([]File{f}, SplitPolicy{TargetWeight: size, CanSplitFiles: true, IsolateFiles: true}) {
		err := r.ReadBlocks(split[0], func(block []byte, _ int64) error {
			if !bytes.HasSuffix(block, []byte("\n")) {
				return errors.New("a block does not end in LF")
			}
			all.Write(block)
			clear(block) // as a callback may
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

// expectInputError checks that err is an *Error for the input name, caused by cause.
func expectInputError(t testing.TB, err error, name string, cause error) {
	t.Helper()
	if inputErr, ok := errors.AsType[*Error](err); !ok || inputErr.Name != name || !errors.Is(err, cause) {
		t.Fatalf("got error %v, expected an *Error for %s with cause %v", err, name, cause)
	}
}

// requireCause returns the cause of type E of err, which must be an *Error for the input name.
func requireCause[E error](t testing.TB, err error, name string) E {
	t.Helper()
	cause, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v, expected a %T", err, cause)
	}
	expectInputError(t, err, name, cause)
	return cause
}

func addFinalLF(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func compressGzip(text string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	w.Write([]byte(text))
	w.Close()
	return b.String()
}

func encodeUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(codec.BOM + text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}
