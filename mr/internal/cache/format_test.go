package cache

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"

	"mapreduce/mr/internal/commitrecord"
	"mapreduce/mr/internal/gobtest"
	"mapreduce/mr/internal/taskresult"
)

// The golden file represents entries that users have. Never regenerate it: a change that
// cannot read it needs a new version and a new golden file.
func TestEntryOfVersion1AndOfANewerOne(t *testing.T) {
	texts := []string{"one", "two"}
	expected := taskresult.Commit{Phase: "map", InputDigest: "7", Result: taskresult.Result{
		Counters: map[string]int64{"lines": 2},
		Skipped:  []taskresult.BadLine{{File: "in", Line: 8, Text: []byte("text"), Cause: "cause"}},
	}}
	for i, text := range texts {
		f := taskresult.File{Partition: i}
		f.Sum.Write([]byte(text))
		f.LongestLine = len(text)
		expected.Files = append(expected.Files, f)
	}
	entry, err := os.ReadFile("testdata/entry-v1")
	requireNoError(t, err)
	c, to := openCache(t, t.TempDir(), 1<<30), t.TempDir()

	requireNoError(t, os.WriteFile(c.getEntryPath(Key{1}), entry, 0o666))
	if actual, hit := c.Load(Key{1}, func(*taskresult.Commit) bool { return true }, newFiles(to)); !hit || !reflect.DeepEqual(actual, expected) {
		t.Errorf("hit %v with %+v, expected %+v", hit, actual, expected)
	}
	if actual, _ := loadEntry(c, 1, to); !slices.Equal(actual, texts) {
		t.Errorf("got the files %q, expected %q", actual, texts)
	}

	requireNoError(t, os.WriteFile(c.getEntryPath(Key{1}), bytes.Replace(entry, []byte("cache 1\n"), []byte("cache 99\n"), 1), 0o666))
	if actual, hit := loadEntry(c, 1, to); hit || actual != nil {
		t.Errorf("a newer entry: hit %v with the files %q", hit, actual)
	}
}

func TestHeaderSchemaIsFrozen(t *testing.T) {
	expected := "{Key:[32]uint8 Commit:" + gobtest.FormatSchema(reflect.TypeFor[commitrecord.Record]()) + "}"
	if actual := gobtest.FormatSchema(reflect.TypeFor[entryHeader]()); actual != expected {
		t.Errorf("got %s\nexpected %s", actual, expected)
	}
}
