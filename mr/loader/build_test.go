package loader

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"plugin"
	"slices"
	"strings"
	"testing"

	"mapreduce/mr/internal/apptask"
)

// formatRecordApp returns a unique record-form app with additional declarations.
func formatRecordApp(declarations string) string {
	return sourcePrologue + "func Map(t Task, r []byte) error { t.Emit(r, []byte(`" + newUniqueName() + "`)); return nil }\n" + declarations
}

// buildPlugin builds job.go in the working directory into job.so, as a user does.
func buildPlugin(t testing.TB) {
	t.Helper()
	host, err := readHostSettings()
	if err != nil {
		t.Fatal(err)
	}
	directory, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	if err := (&pluginBuild{host, directory, []string{"job.go"}}).runGoBuild(t.Context(), filepath.Join(directory, "job.so"), nil); err != nil {
		t.Fatal(err)
	}
}

func TestConstantsInSource(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"job.go":            formatRecordApp("const SortValues, Blocks = true, false // no final newline"),
		"module/go.mod":     "module " + newUniqueName(),
		"module/map.go":     formatRecordApp(""),
		"module/order.go":   "package main; type flag bool; const TotalOrder flag = true",
		"module/ignored.go": "//go:build ignore\n\npackage main; const SortValues = true",
		"number.go":         formatRecordApp("const Blocks = 1"),
	})
	for name, expected := range map[string][3]bool{"job.go": {true, false, false}, "module": {false, true, false}} {
		loaded, err := resolveAndOpen(t, name)
		if err != nil {
			t.Fatal(err)
		}
		if actual := [3]bool{loaded.SortValues, loaded.TotalOrder, loaded.Blocks}; actual != expected {
			t.Errorf("%s: SortValues, TotalOrder and Blocks are %v, expected %v", name, actual, expected)
		}
	}
	first := mustResolve(t, "job.go")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if second := mustResolve(t, "job.go"); filepath.Base(first) != filepath.Base(second) {
		t.Errorf("two builds with generated code gave %s and %s, expected one digest", first, second)
	}
	_, err := Resolve(t.Context(), "number.go")
	assertErrorContains(t, err, "const Blocks", "not a boolean")
}

func TestPlainAppKeepsItsBuildID(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatRecordApp("var SortValues = true")})
	host, err := readHostSettings()
	if err != nil {
		t.Fatal(err)
	}
	// Stored journals and cache entries hold the digest of a build with exactly these settings.
	runShell(t, host.formatBuildCommand("job.so", slices.Collect(maps.Keys(defaultFlags))))
	expected, err := digestPlugin("job.so")
	if actual := filepath.Base(mustResolve(t, "job.go")); err != nil || actual != expected+".so" {
		t.Errorf("built %s, expected the digest %s of a plain go build (error %v)", actual, expected, err)
	}
}

func TestPrebuiltDeclarations(t *testing.T) {
	const combiner = "func Combiner(a, b int64) int64 { return a + b }\n"
	for _, test := range []struct {
		name, declarations string
		removesSource      bool
		expectedError      string
	}{
		{"constant", "const SortValues = true", false, "var SortValues = true"},
		{"unexported", "var sortValues = true", false, "rename it to SortValues"},
		{"exported", combiner, true, "rename it to Combine"},
		{"helper", combiner + "var Total = Combiner(1, 2); const Blocks = false", false, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterTempDirectory(t, map[string]string{"job.go": formatRecordApp(test.declarations), "other.go": formatRecordApp("const TotalOrder = true")})
			buildPlugin(t)
			if test.removesSource {
				if err := os.Remove("job.go"); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := resolveAndOpen(t, "job.so"); test.expectedError != "" {
				assertErrorContains(t, err, test.expectedError)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestPathsThroughSymbolicLinks(t *testing.T) {
	module := newUniqueName()
	enterTempDirectory(t, map[string]string{
		"job.go":              formatClassicApp("lexical"),
		"real/job.go":         formatClassicApp("physical"),
		"real/go.mod":         "module " + module,
		"real/key/key.go":     `package key; const Name = "imported"`,
		"real/sub/imports.go": strings.Replace(strings.Replace(formatClassicApp("k"), `"k"`, "key.Name", 1), "main", `main; import "`+module+`/key"`, 1),
	})
	link, err := filepath.Abs("link")
	if err = errors.Join(err, os.Symlink("real/sub", link)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(link)
	assertAppKey(t, "../job.go", "physical")
	assertAppKey(t, ".", "imported")
}

func TestGOFLAGSDoNotChangeThePlugin(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatClassicApp("k")})
	expected := mustResolve(t, "job.go")
	t.Setenv("GOFLAGS", "'-gcflags=all=-N -l' -asmflags=all=-D=X -cover")
	if actual := mustResolve(t, "job.go"); actual != expected {
		t.Errorf("built %s, expected %s", actual, expected)
	}
}

func TestInitializationPanicShowsOnlyAppFrames(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatClassicApp("x") + `func init() { panic("no config") }`})
	_, err := resolveAndOpen(t, "job.go")
	if _, ok := errors.AsType[*apptask.Error](err); !ok || strings.Count(err.Error(), "\n\t") != 1 {
		t.Errorf("got %v, expected an *apptask.Error with one frame", err)
	}
}

// BenchmarkCheckPrebuilt measures what the check adds to the start of a worker.
func BenchmarkCheckPrebuilt(b *testing.B) {
	text, err := os.ReadFile("../../mrapps/join/join.go")
	b.Chdir(b.TempDir())
	if err = errors.Join(err, os.WriteFile("job.go", text, 0o666)); err != nil {
		b.Fatal(err)
	}
	buildPlugin(b)
	loaded, err := plugin.Open("job.so")
	for err == nil && b.Loop() {
		err = checkPrebuilt(loaded)
	}
	if err != nil {
		b.Fatal(err)
	}
}
