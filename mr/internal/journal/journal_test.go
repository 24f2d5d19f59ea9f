package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"mapreduce/mr/internal/disk"
)

var (
	format  = Format{Name: "test", Version: 3}
	records = []string{"first", "", "\x00\xff\n\x00\x00\x00\x00\x00\x00\x00\x00", "last"}
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// encodeJournal returns the bytes of a journal, and where each record ends.
func encodeJournal(t testing.TB, records []string) (content []byte, ends []int) {
	path := filepath.Join(t.TempDir(), "journal")
	j, err := Create(disk.Disk{}, path, format)
	requireNoError(t, err)
	for _, r := range records {
		requireNoError(t, j.Append([]byte(r)))
		ends = append(ends, int(j.Size()))
	}
	requireNoError(t, errors.Join(j.Sync(), j.Close()))
	content, err = os.ReadFile(path)
	requireNoError(t, err)
	return content, ends
}

func openJournal(t *testing.T, path string) (j *Journal, actual []string) {
	t.Helper()
	j, err := Open(disk.Disk{}, path, format, func(r []byte) error { actual = append(actual, string(r)); return nil })
	requireNoError(t, err)
	t.Cleanup(func() { j.Close() })
	return j, actual
}

func TestTornTailIsDroppedAndAppendedOver(t *testing.T) {
	content, ends := encodeJournal(t, records)
	path := filepath.Join(t.TempDir(), "journal")
	for size := range len(content) + 1 {
		for _, zeros := range []int{0, 32} {
			torn := append(slices.Clone(content[:size]), make([]byte, zeros)...)
			intactCount := 0
			for intactCount < len(ends) && bytes.HasPrefix(torn, content[:ends[intactCount]]) {
				intactCount++
			}
			requireNoError(t, os.WriteFile(path, torn, 0o666))
			j, _ := openJournal(t, path)
			requireNoError(t, j.Append([]byte("new")))
			if _, actual := openJournal(t, path); !slices.Equal(actual, append(records[:intactCount:intactCount], "new")) {
				t.Fatalf("truncated at %d, then %d zeros: got %q", size, zeros, actual)
			}
		}
	}
}

func TestCorruptionEndsReplay(t *testing.T) {
	content, ends := encodeJournal(t, records)
	path := filepath.Join(t.TempDir(), "journal")
	for i := len(format.formatCurrentHeader()); i < len(content); i++ {
		corrupt := slices.Clone(content)
		corrupt[i] ^= 1
		requireNoError(t, os.WriteFile(path, corrupt, 0o666))
		intactCount, _ := slices.BinarySearch(ends, i+1)
		if _, actual := openJournal(t, path); !slices.Equal(actual, records[:intactCount]) {
			t.Fatalf("byte %d changed: got %q", i, actual)
		}
	}
}

func TestOtherFormatsAreRejectedAndNotModified(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	for content, isOtherVersion := range map[string]bool{
		"mapreduce test 4\n":  true,
		"mapreduce other 3\n": false,
	} {
		requireNoError(t, os.WriteFile(path, []byte(content), 0o666))
		_, err := Open(disk.Disk{}, path, format, nil)
		if _, ok := errors.AsType[*FormatError](err); !ok || errors.Is(err, ErrUnsupportedVersion) != isOtherVersion {
			t.Errorf("%q: got %v, expected a *FormatError; for its version: %v", content, err, isOtherVersion)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%q became %q", content, after)
		}
	}
}

func TestAppendFailsAfterEarlierError(t *testing.T) {
	var fault error
	d := disk.Disk{BeforeOperation: func(_, _ string) error { return fault }}
	j, err := Create(d, filepath.Join(t.TempDir(), "journal"), format)
	requireNoError(t, err)
	defer j.Close()
	for _, fault = range []error{syscall.ENOSPC, nil} {
		if err := j.Append(nil); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("got %v", err)
		}
	}
}

// FuzzRead checks that whatever is replayed is exactly the start of the file.
func FuzzRead(f *testing.F) {
	content, _ := encodeJournal(f, records)
	f.Add(content)
	f.Add(append(content, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0))
	f.Fuzz(func(t *testing.T, content []byte) {
		var actual []string
		intactSize, _, err := readRecords(bytes.NewReader(content), int64(len(content)), "", format, func(r []byte) error {
			actual = append(actual, string(r))
			return nil
		})
		if _, isRejected := errors.AsType[*FormatError](err); err != nil && !isRejected {
			t.Fatal(err)
		}
		if intactSize == 0 && actual == nil {
			return
		}
		if again, _ := encodeJournal(t, actual); !bytes.Equal(again, content[:intactSize]) {
			t.Fatalf("replayed %q from %q", actual, content)
		}
	})
}
