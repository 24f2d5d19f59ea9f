package loader

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestOnlySelfContainedAppsSkipTheGoCommand(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the content key needs an ELF build ID")
	}
	addImport := func(source, importSpec string) string {
		return strings.Replace(source, "package main", "package main; import "+importSpec, 1)
	}
	moduleName := newUniqueName()
	enterTempDirectory(t, map[string]string{
		"plain.go":              formatRecordApp(""),
		"embedding.go":          addImport(formatRecordApp("//go:embed data.txt\nvar data string"), `_ "embed"`),
		"data.txt":              "data",
		"module/go.mod":         "module " + moduleName + "\ngo 1.24",
		"module/job.go":         addImport(formatRecordApp(""), `_ "`+moduleName+`/library"`),
		"module/library/lib.go": "package library",
	})
	expected := mustResolve(t, "plain.go")
	mustResolve(t, "embedding.go")
	mustResolve(t, "module")

	t.Setenv("PATH", t.TempDir())
	requireGoCommand := func(reason, name string) {
		t.Helper()
		if _, err := Resolve(t.Context(), name); !errors.Is(err, errGoNotFound) {
			t.Errorf("%s: resolving %s returned %v, expected errGoNotFound", reason, name, err)
		}
	}
	if actual := mustResolve(t, "plain.go"); actual != expected {
		t.Errorf("plain.go resolved to %s, expected the cached %s", actual, expected)
	}
	requireGoCommand("an embedded file", "embedding.go")
	requireGoCommand("an imported package", "module")
	writeFile(t, "go.mod", "module other")
	requireGoCommand("a new go.mod", "plain.go")
	os.Remove("go.mod")
	os.Rename(expected, expected+".evicted")
	requireGoCommand("an evicted plugin", "plain.go")
	os.Rename(expected+".evicted", expected)
	writeFile(t, "plain.go", formatRecordApp(""))
	requireGoCommand("edited source", "plain.go")
}
