package loader

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// newUniqueName returns a new name. A process cannot load two plugins of one name, or
// from equal files, even when a test is repeated.
func newUniqueName() string { return "u" + strings.ToLower(rand.Text()) }

// formatClassicApp returns a plugin whose Map emits the given key.
func formatClassicApp(key string) string {
	return fmt.Sprintf(`package main
type KeyValue struct{ Key, Value string }
func Map(_, _ string) []KeyValue { return []KeyValue{{%q, %q}} }
`, key, newUniqueName())
}

// enterTempDirectory changes to a new directory that holds files, and sets an empty plugin cache.
// The go command keeps its own cache.
func enterTempDirectory(t *testing.T, files map[string]string) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	for name, text := range files {
		writeFile(t, name, text)
	}
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// assertAppKey loads an app made by source, checks its key and returns its ID.
func assertAppKey(t *testing.T, name, key string) string {
	t.Helper()
	a, err := resolveAndOpen(t, name)
	if err != nil {
		t.Fatal(err)
	}
	if actual := a.ClassicMap("", "")[0].Key; actual != key {
		t.Errorf("%s emits %q, expected %q", name, actual, key)
	}
	return a.ID
}

func mustResolve(t *testing.T, name string) string {
	p, err := Resolve(t.Context(), name)
	if err != nil {
		t.Error(err)
	}
	return p.Path
}

func TestSourceCache(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatClassicApp("old")})
	t.Setenv("GOFLAGS", "-trimpath") // the host's own flags must take precedence
	var first, concurrent string
	var wg sync.WaitGroup
	wg.Go(func() { first = mustResolve(t, "job.go") })
	wg.Go(func() { concurrent = mustResolve(t, "./job.go") })
	wg.Wait()
	if first != concurrent {
		t.Errorf("two builds at once gave %s and %s", first, concurrent)
	}

	stale := filepath.Join(filepath.Dir(first), "stale.so")
	writeFile(t, stale, "")
	for _, path := range []string{stale, first} {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*cacheMaxAge)); err != nil {
			t.Fatal(err)
		}
	}
	if again := mustResolve(t, "job.go"); again != first {
		t.Errorf("unchanged source gave %s, then %s", first, again)
	}
	if _, err := os.Stat(stale); err == nil {
		t.Error("an unused plugin stays in the cache")
	}

	// An edit that keeps the size and time is seen, and leaves the first build
	// as it was for the workers that are still to load it.
	before, err := os.Stat("job.go")
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, "job.go", formatClassicApp("new"))
	if err := os.Chtimes("job.go", time.Time{}, before.ModTime()); err != nil {
		t.Fatal(err)
	}
	if assertAppKey(t, "job.go", "new") == assertAppKey(t, first, "old") {
		t.Error("an edit left the app's ID unchanged")
	}
}

func TestDirectoryWithoutModule(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"job/map.go":      strings.Replace(formatClassicApp("k"), `"k"`, "key", 1),
		"job/key.go":      `package main; const key = "both"`,
		"job/map_test.go": "package main; var _ = undefined",
	})
	assertAppKey(t, "job", "both")
}

func TestResolveErrors(t *testing.T) {
	enterTempDirectory(t, map[string]string{"bad.go": "package main\nvar x int = `text`\n", "data/a.txt": ""})
	for name, expected := range map[string]string{
		"bad.go":   "./bad.go:2:13: cannot use",
		"data":     `app "data" is a directory without Go files`,
		"wc.so":    "make wc.so",
		"other.go": `app "other.go" does not exist`,
	} {
		_, err := Resolve(t.Context(), name)
		if _, isNotFound := errors.AsType[appNotFoundError](err); isNotFound != (name != "bad.go") {
			t.Errorf("%s: got %v; an appNotFoundError: %v", name, err, isNotFound)
		}
		assertErrorContains(t, err, expected)
	}
	t.Setenv("PATH", "")
	if _, err := Resolve(t.Context(), "bad.go"); !errors.Is(err, errGoNotFound) {
		t.Errorf("got %v, expected errGoNotFound", err)
	}
}
