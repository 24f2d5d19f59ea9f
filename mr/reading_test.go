package mr

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"mapreduce/mr/internal/format"
	"mapreduce/mr/mrtest"
)

// runOnContent runs a on one file named "in", and returns the concatenated results.
func runOnContent(t *testing.T, a *App, content []byte, job Job) (string, error) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("in", content, 0o666))
	if job.Out = "out"; job.Inputs == nil {
		job.Inputs = []string{"in"}
	}
	if _, err := Run(t.Context(), a, job); err != nil {
		return "", err
	}
	paths, _ := filepath.Glob("out/mr-out-*")
	inputs, err := mrtest.ReadInputsWithOptions(t.Context(), paths, mrtest.ReadOptions{App: &App{Format: "raw"}})
	var results string
	for _, in := range inputs {
		results += in.Text
	}
	return results, err
}

func TestMapFileGetsExactBytes(t *testing.T) {
	content := []byte("\xef\xbb\xbfPAR1\r" + strings.Repeat("\x00binary", 100_000))
	for _, c := range []struct{ input, decoder string }{{"in", ""}, {"-", ""}, {"in", "cat"}} {
		a := &App{Decoder: c.decoder, MapFile: func(t *Task, file io.Reader) error {
			section, last := file.(interface {
				io.ReaderAt
				Size() int64
			}), make([]byte, 6)
			_, tailErr := section.ReadAt(last, section.Size()-6)
			all, err := io.ReadAll(file)
			t.Emit([]byte(t.File()), fmt.Appendf(nil, "%s %x", last, sha256.Sum256(all)))
			return errors.Join(tailErr, err)
		}}
		actual, err := runOnContent(t, a, content, Job{Inputs: []string{c.input}, Stdin: bytes.NewReader(content), Split: 1000})
		if expected := fmt.Sprintf("%s binary %x\n", c.input, sha256.Sum256(content)); actual != expected || err != nil {
			t.Errorf("%+v: got %q, %v; expected %q", c, actual, err, expected)
		}
	}
}

func TestWordAppReadsALineOfAnyLength(t *testing.T) {
	a := &App{Word: unicode.IsLetter, Combine: func(a, b int64) int64 { return a + b }, Map: func(t *Task, word []byte) error {
		if string(word) == "bad" {
			return errors.New("rejected")
		}
		t.EmitInt(word[:3], int64(len(word)))
		return nil
	}}
	unit := strings.Repeat("語", 333) + "。" // neither the words nor the separators are ASCII
	wordCount := format.MaxLineSize/len(unit) + 1000
	actual, err := runOnContent(t, a, bytes.Repeat([]byte(unit), wordCount), Job{})
	if expected := fmt.Sprintln("語", 999*wordCount); actual != expected || err != nil {
		t.Errorf("got %q, %v; expected %q", actual, err, expected)
	}
	_, err = runOnContent(t, a, []byte(strings.Repeat(unit, 3000)+"\nbad\n"), Job{})
	expectErrorText(t, err, "in:2:")
}

func BenchmarkHashManySmallFiles(b *testing.B) {
	directory := b.TempDir()
	for i := range 20_000 {
		requireNoError(b, os.WriteFile(fmt.Sprint(directory, "/", i), fmt.Appendf(nil, "%4000d", i), 0o666))
	}
	a := &App{TotalOrder: true, MapFile: func(t *Task, file io.Reader) error {
		hash := sha256.New()
		_, err := io.Copy(hash, file)
		t.Emit(fmt.Appendf(nil, "%x", hash.Sum(nil)), []byte(t.File()))
		return err
	}}
	for b.Loop() {
		_, err := Run(b.Context(), a, Job{Inputs: []string{directory}, Out: b.TempDir(), Reduces: 1})
		requireNoError(b, err)
	}
}
