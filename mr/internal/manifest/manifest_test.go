package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"mapreduce/mr/status"
)

// readGoldenFile returns a _SUCCESS of version 1. Never regenerate it: a change that
// cannot read it needs a new version and a new golden file.
func readGoldenFile(t testing.TB) string {
	content, err := os.ReadFile("testdata/success-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func createDirectory(t *testing.T, files map[string]string) string {
	directory := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func TestSuccessOfVersion1IsReadAndReplaceable(t *testing.T) {
	expected := &Summary{
		Version: 1, Job: "job", Counters: map[string]int64{"lines": 2}, Skipped: 3, Inputs: 4,
		Start: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Seconds: 5.5, Workers: 6, Retries: 7, Backups: 8, PeakMemory: 9,
		Files:  []File{{Name: "mr-out-0", Bytes: 10, CRC32C: 11}},
		Phases: []status.Phase{{Name: "map", Tasks: 12, Done: 12, Resumed: 1, Cached: 2, BytesIn: 13, BytesOut: 14, Seconds: 1.5, TaskSeconds: 2.5}},
	}
	directory := createDirectory(t, map[string]string{SuccessFile: readGoldenFile(t), "mr-out-0": "", "notes": ""})
	if actual, err := ReadSummary(directory); err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, %v; expected %+v", actual, err, expected)
	}
	names, err := ListReplaceableFiles(directory)
	if err != nil || !reflect.DeepEqual(names, []string{"mr-out-0", SuccessFile}) {
		t.Errorf("got the replaceable files %q, %v", names, err)
	}
	if err := CheckNoResults(directory, names); !errors.Is(err, ErrResultsExist) {
		t.Errorf("got %v, expected ErrResultsExist", err)
	}
}

func TestSuccessOfNewerVersionIsRejected(t *testing.T) {
	for _, content := range []string{`{"version": 99, "job": "job"}`, `{"job": [], "version": 99}`} {
		if _, err := ReadSummary(createDirectory(t, map[string]string{SuccessFile: content})); !errors.Is(err, ErrNewerVersion) {
			t.Errorf("%s: got %v, expected ErrNewerVersion", content, err)
		}
	}
}

func FuzzCheckMarkers(f *testing.F) {
	f.Add(readGoldenFile(f), "in\t1\tcause\ttext\n")
	f.Fuzz(func(t *testing.T, success, skipped string) {
		err := CheckMarkers(createDirectory(t, map[string]string{SuccessFile: success, SkippedFile: skipped}))
		if err != nil && !errors.Is(err, ErrForeignFile) {
			t.Errorf("got %v, expected nil or ErrForeignFile", err)
		}
	})
}
