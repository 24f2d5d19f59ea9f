package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mapreduce/mr/internal/disk"
	"mapreduce/mr/internal/eviction"
	"mapreduce/mr/internal/taskresult"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openCache(t testing.TB, dir string, limit int64) *Cache {
	c, err := Open(disk.Disk{}, dir, limit)
	requireNoError(t, err)
	return c
}

func newFiles(dir string) Files {
	return Files{func(p int) string { return filepath.Join(dir, fmt.Sprint(p)) }, func() error { return nil }}
}

// storeEntry saves a commit that has a file for each of texts.
func storeEntry(t *testing.T, c *Cache, key byte, texts ...string) error {
	from := newFiles(t.TempDir())
	var commit taskresult.Commit
	for i, text := range texts {
		f := taskresult.File{Partition: i}
		f.Sum.Write([]byte(text))
		commit.Files = append(commit.Files, f)
		if err := os.WriteFile(from.GetPath(i), []byte(text), 0o666); err != nil {
			return err
		}
	}
	return c.Store(Key{key}, commit, from)
}

// loadEntry returns the files that Load leaves in dir, and removes them.
func loadEntry(c *Cache, key byte, dir string) (texts []string, hit bool) {
	_, hit = c.Load(Key{key}, func(*taskresult.Commit) bool { return true }, newFiles(dir))
	paths, _ := filepath.Glob(dir + "/*")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		texts = append(texts, string(text))
		os.Remove(path)
	}
	return texts, hit
}

func TestRoundTrip(t *testing.T) {
	c := openCache(t, filepath.Join(t.TempDir(), "new"), 1<<30)
	chunk := strings.Repeat("x", chunkSize)
	for i, expected := range [][]string{nil, {""}, {"a", "", "b"}, {chunk, chunk + "y", chunk + chunk}} {
		requireNoError(t, storeEntry(t, c, byte(i), expected...))
		if actual, hit := loadEntry(c, byte(i), t.TempDir()); !hit || !slices.Equal(actual, expected) {
			t.Errorf("entry %d: hit %v, %d files", i, hit, len(actual))
		}
	}
	if info, err := os.Stat(c.directory); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the directory's mode is not 0700: %v, %v", info, err)
	}
}

func TestCorruptEntryIsMiss(t *testing.T) {
	c, to := openCache(t, t.TempDir(), 1<<30), t.TempDir()
	requireNoError(t, storeEntry(t, c, 1, "one", "two"))
	intactEntry, err := os.ReadFile(c.getEntryPath(Key{1}))
	requireNoError(t, err)
	assertMiss := func(key byte, entry []byte) {
		os.Remove(c.getEntryPath(Key{key}))
		requireNoError(t, os.WriteFile(c.getEntryPath(Key{key}), entry, 0o666))
		if actual, hit := loadEntry(c, key, to); hit || actual != nil {
			t.Fatalf("hit %v and the files %q from %q", hit, actual, entry)
		}
	}
	for i := range intactEntry {
		flipped := slices.Clone(intactEntry)
		flipped[i] ^= 1
		assertMiss(1, flipped)
		assertMiss(1, intactEntry[:i])
	}
	assertMiss(2, intactEntry)
}

func TestEachOperationFails(t *testing.T) {
	for failing := 0; ; failing++ {
		c, n := openCache(t, t.TempDir(), 1<<30), 0
		c.disk.BeforeOperation = func(_, _ string) error {
			if n++; n-1 == failing {
				return errors.New("no space")
			}
			return nil
		}
		err := storeEntry(t, c, 1, "one", "two")
		if left, _ := os.ReadDir(c.directory); err != nil && len(left) > 1 { // the secret
			t.Fatalf("a failed Store left %v", left)
		}
		actual, hit := loadEntry(c, 1, t.TempDir())
		if failed := n > failing; hit == failed || hit && !slices.Equal(actual, []string{"one", "two"}) || !hit && actual != nil {
			t.Fatalf("with operation %d of %d failing: hit %v, files %q", failing, n, hit, actual)
		} else if !failed {
			return
		}
	}
}

func TestTrim(t *testing.T) {
	dir := t.TempDir()
	c := openCache(t, dir, 3*eviction.BlockSize)
	setAge := func(path string, hours int) {
		requireNoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(hours)*time.Hour)))
	}
	abandonedPath, activePath := c.getEntryPath(Key{9})+".A"+tempSuffix, c.getEntryPath(Key{9})+".B"+tempSuffix
	foreign := []string{filepath.Join(dir, filepath.Base(c.getEntryPath(Key{9}))), c.directory + "/notes-tmp", c.directory + "/cafe", c.getEntryPath(Key{9}) + ".bak"}
	for _, path := range append(foreign, abandonedPath) {
		requireNoError(t, os.WriteFile(path, make([]byte, 5*eviction.BlockSize), 0o666))
		setAge(path, 100)
	}
	requireNoError(t, os.WriteFile(activePath, nil, 0o666))
	for key := range byte(3) {
		requireNoError(t, storeEntry(t, c, key, "text"))
		setAge(c.getEntryPath(Key{key}), 10-int(key))
	}
	loadEntry(c, 0, t.TempDir())
	requireNoError(t, storeEntry(t, c, 3, "text"))
	requireNoError(t, storeEntry(t, c, 4, strings.Repeat("too large", eviction.BlockSize)))

	for key, expected := range []bool{true, false, true, true, false} {
		if _, hit := loadEntry(c, byte(key), t.TempDir()); hit != expected {
			t.Errorf("entry %d: hit %v, expected %v", key, hit, expected)
		}
	}
	for _, path := range append(foreign, activePath, abandonedPath) {
		if _, err := os.Stat(path); (err != nil) != (path == abandonedPath) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestConcurrentJobs(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for range 4 {
		c, to := openCache(t, dir, 2*eviction.BlockSize), t.TempDir()
		wg.Go(func() {
			for i := range byte(40) {
				expected := []string{fmt.Sprint(i % 3), "text"}
				if err := storeEntry(t, c, i%3, expected...); err != nil {
					t.Error(err)
				}
				if actual, hit := loadEntry(c, i%3, to); hit && !slices.Equal(actual, expected) {
					t.Errorf("got %q, expected %q", actual, expected)
				}
			}
		})
	}
	wg.Wait()
}

func computeKey(c *Cache, writes ...[]byte) Key {
	h := c.NewHasher(func() error { return nil })
	for _, p := range writes {
		h.Write(p)
	}
	return h.ComputeKey()
}

func TestHasher(t *testing.T) {
	dir, text := t.TempDir(), make([]byte, 300)
	c := openCache(t, dir, 1)
	if computeKey(c, text) != computeKey(openCache(t, dir, 1), text) || computeKey(c, text) == computeKey(openCache(t, t.TempDir(), 1), text) {
		t.Error("keys must be the same in one cache, and differ between two")
	}
	keys := map[Key]bool{computeKey(c, text): true}
	for i := range text {
		flipped := slices.Clone(text)
		flipped[i] = 1
		for _, key := range []Key{computeKey(c, flipped), computeKey(c, text[:i]), computeKey(c, flipped, text), computeKey(c, text, flipped)} {
			keys[key] = true
		}
	}
	if expected := 1 + 4*len(text); len(keys) != expected {
		t.Errorf("%d texts have %d keys", expected, len(keys))
	}
}

func BenchmarkHasher(b *testing.B) {
	c, text := openCache(b, b.TempDir(), 1), make([]byte, chunkSize)
	for name, hash := range map[string]func(){"Hasher": func() { computeKey(c, text) }, "SHA-256": func() { sha256.Sum256(text) }} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(chunkSize)
			for b.Loop() {
				hash()
			}
		})
	}
}
