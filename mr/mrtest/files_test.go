package mrtest

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestReadInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	w.Write([]byte("compressed\n"))
	w.Close()
	for name, text := range map[string]string{"a.txt": "\uFEFFx\r\ny", "b.gz": compressed.String(), "mr-out-0": "old\n"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	actual, err := ReadInputs(t.Context(), []string{"*"}, ".")
	if expected := []Input{{Name: "a.txt", Text: "x\r\ny"}, {Name: "b.gz", Text: "compressed\n", FirstRecordID: 1 << 62}}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("got %+v, %v; expected %+v", actual, err, expected)
	}
	if _, err := ReadInputs(t.Context(), []string{"missing"}, ""); err == nil {
		t.Error("a missing file was accepted")
	}
}

func TestLimitEndsReadingEarly(t *testing.T) {
	t.Chdir(t.TempDir())
	const recordCount = 3000
	text := "station,note,temperature\n" + strings.Repeat("a,\""+strings.Repeat("note \n", 330)+"\",1\n", recordCount)
	if err := os.WriteFile("a.csv", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	for limit, maxSize := range map[int]int{1: len(text) / 4, 600: len(text) - 1, recordCount + 1: len(text) * 3 / 2} {
		inputs, err := ReadInputsWithOptions(t.Context(), []string{"a.csv", "./a.csv"}, ReadOptions{App: &meanApp, Limit: limit})
		if err != nil {
			t.Fatal(err)
		}
		size := 0
		for _, in := range inputs {
			size += len(in.Text)
		}
		result, err := Run(t.Context(), &meanApp, Job{Inputs: inputs, Limit: limit, MapOnly: true})
		if actual := strings.Count(result.Output, "\n"); err != nil || actual != limit || size > maxSize {
			t.Errorf("limit %d: got %d results from %d bytes, and %v; expected at most %d bytes", limit, actual, size, err, maxSize)
		}
	}
}
