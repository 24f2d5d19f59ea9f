package input

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"os"
	"slices"
	"testing"

	"mapreduce/mr/internal/codec"
	"mapreduce/mr/internal/storage"
)

func TestChangesAreDetected(t *testing.T) {
	text := generateNumberedLines(3000)
	for name, c := range map[string]struct {
		change func(t *testing.T, f File)
		cause  error
	}{
		"replaced": {func(t *testing.T, f File) {
			writeFile(t, f.Path+".new", text)
			requireNoError(t, os.Rename(f.Path+".new", f.Path))
		}, storage.ErrReplaced},
		"shrunk":           {func(t *testing.T, f File) { requireNoError(t, os.Truncate(f.Path, 10)) }, storage.ErrShrunk},
		"longer, new head": {func(t *testing.T, f File) { writeFile(t, f.Path, "x"+text[1:]+"more\n") }, storage.ErrRewritten},
		"longer, new tail": {func(t *testing.T, f File) { writeFile(t, f.Path, text[:len(text)-2]+"more\n") }, storage.ErrRewritten},
	} {
		t.Run(name, func(t *testing.T) {
			var r Reader
			f := createInput(t, text)
			requireNoError(t, CheckFiles(f))
			during := r.ReadBlocks(newWholeRange(f), func([]byte, int64) error {
				c.change(t, f)
				return nil
			})
			_, all := r.ReadAll(f)
			for _, err := range []error{
				during, all, CheckFiles(f), VerifyRanges(t.Context(), r.Disk, f, nil),
				r.ReadBlocks(newWholeRange(f), func([]byte, int64) error { panic("a changed file was read") }),
				r.HashRange(newWholeRange(f), sha256.New()),
				r.SampleBlocks(newWholeRange(f), 1, 1, func([]byte) error { return nil }),
			} {
				expectInputError(t, err, f.Name, c.cause)
			}
		})
	}
}

func TestGrownLogEndsAtALineEnd(t *testing.T) {
	for _, c := range []struct{ planned, added, expected string }{
		{"a\nb\n", "c\n", "a\nb\n"},
		{"a\nb", "c\nd\n", "a\nbc\n"},
		{"a\nb\r", "\nd\n", "a\nb\r\n"},
		{"a\nbbb", "c", "a\n"},
		{"", "a\n", ""},
	} {
		f := createInput(t, c.planned)
		appendToFile(t, f, c.added)
		requireNoError(t, CheckFiles(f))
		if actual, err := new(Reader).ReadAll(f); actual != c.expected || err != nil {
			t.Errorf("%q: ReadAll returned %q, %v", c, actual, err)
		}
		for size := range f.Size + 1 {
			if actual, err := readSplits(f, size+1); actual != c.expected || err != nil {
				t.Errorf("%q: splits of %d returned %q, %v", c, size+1, actual, err)
			}
		}
	}
}

func TestLogThatGrowsWhileItIsRead(t *testing.T) {
	text := generateNumberedLines(50_000) + "half"
	f := createInput(t, text)
	var actual []byte
	requireNoError(t, new(Reader).ReadBlocks(newWholeRange(f), func(block []byte, _ int64) error {
		actual = append(actual, block...)
		appendToFile(t, f, " and whole\nnext")
		return nil
	}))
	if string(actual) != text+" and whole\n" {
		t.Errorf("the text ends in %q", actual[len(actual)-30:])
	}
}

func TestEncodedFileMustNotGrow(t *testing.T) {
	f := createInput(t, compressGzip("a\n"))
	appendToFile(t, f, compressGzip("b\n"))
	expectInputError(t, CheckFiles(f), f.Name, storage.ErrGrown)
}

func TestSplitsSurviveGob(t *testing.T) {
	plain := createInput(t, codec.BOM+"a\n")
	nonUTF8 := plain
	nonUTF8.Name, nonUTF8.Path = "caf\xe9", "/caf\xe9"
	expected := Split{{File: plain, Start: 1, End: 2}, newWholeRange(nonUTF8)}

	var actual Split
	var encoded bytes.Buffer
	requireNoError(t, gob.NewEncoder(&encoded).Encode(expected))
	requireNoError(t, gob.NewDecoder(&encoded).Decode(&actual))
	if !slices.Equal(actual, expected) {
		t.Errorf("decoded %#v, expected %#v", actual, expected)
	}
}
