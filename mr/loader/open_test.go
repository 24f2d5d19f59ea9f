package loader

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"

	"mapreduce/mr/app"
)

func TestMismatchMessages(t *testing.T) {
	plain := parseBuildSettings(&debug.BuildInfo{GoVersion: "go1.26.8", Settings: []debug.BuildSetting{{Key: "GOARCH", Value: "amd64"}}})
	with := func(changes buildSettings) buildSettings {
		s := maps.Clone(plain)
		maps.Copy(s, changes)
		return s
	}
	const build = "go build -buildmode=plugin "
	tests := []struct {
		host, pluginSettings buildSettings
		difference, command  string
	}{
		{nil, buildSettings{goVersion: "go1.25.1"}, "go1.25.1, but this program with go1.26.8", "GOTOOLCHAIN=go1.26.8 " + build},
		{nil, buildSettings{"-race": "true"}, "-race, but this program with -race=false", build + "-race=false "},
		{buildSettings{"-race": "true"}, nil, "-race=false, but this program with -race", build + "-race "},
		{nil, buildSettings{"-trimpath": "true"}, "-trimpath, but this program with -trimpath=false", build + "-trimpath=false "},
		{nil, buildSettings{"GOARCH": "arm64"}, "GOARCH=arm64, but this program with GOARCH=amd64", "GOARCH=amd64 " + build},
		{nil, buildSettings{"GOEXPERIMENT": "arenas"}, "GOEXPERIMENT=arenas, but this program with GOEXPERIMENT=''", "GOEXPERIMENT='' " + build},
		{buildSettings{"-race": "true", "-gcflags": "all=-N -l"}, buildSettings{"-gcflags": "all=-N -l"},
			"-race=false, but this program with -race", build + "-gcflags='all=-N -l' -race "},
	}
	for _, test := range tests {
		_, err := openWithSettings("/my apps/a.so", with(test.host), with(test.pluginSettings))
		assertErrorContains(t, err, "built with "+test.difference+":", "\t"+test.command+"-o '/my apps/a.so' SOURCE")
	}
}

// The command in the error message must build a plugin that loads.
func TestSuggestedCommandFixesMismatch(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatClassicApp("rebuilt")})
	host, err := readHostSettings()
	if err != nil {
		t.Fatal(err)
	}
	other := maps.Clone(host)
	other["-trimpath"] = map[string]string{"true": "false", "false": "true"}[host["-trimpath"]]
	runShell(t, other.formatBuildCommand("job.so", []string{"-trimpath"}))

	_, err = resolveAndOpen(t, "job.so")
	assertErrorContains(t, err, "loading job.so: it was built with -trimpath")
	_, command, _ := strings.Cut(err.Error(), "\n\t")
	runShell(t, command)
	assertAppKey(t, "job.so", "rebuilt")
}

func runShell(t *testing.T, command string) {
	t.Helper()
	if out, err := exec.Command("sh", "-c", strings.Replace(command, "SOURCE", "job.go", 1)).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

func TestOtherVersionOfAPackage(t *testing.T) {
	module := newUniqueName()
	user := strings.Replace(formatClassicApp("x"), "package main", `package main; import "`+module+`/lib"; var V = lib.F()`, 1)
	enterTempDirectory(t, map[string]string{
		"go.mod": "module " + module, "lib/lib.go": "package lib; func F() int { return 1 }", "a/a.go": user, "b/b.go": user,
	})
	assertAppKey(t, "a", "x")
	writeFile(t, "lib/lib.go", `package lib; func F() string { return "" }`)
	_, err := resolveAndOpen(t, "b")
	assertErrorContains(t, err, "another version of package "+module+"/lib", "go build -buildmode=plugin")
}

func TestNotAPlugin(t *testing.T) {
	enterTempDirectory(t, map[string]string{"input.txt": "text", "empty.so": ""})
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"input.txt", "empty.so", "/bin/sh", program} {
		if _, err := resolveAndOpen(t, name); !errors.Is(err, errNotPlugin) {
			t.Errorf("%s: got %v, expected errNotPlugin", name, err)
		}
	}
}

func TestPanicInInit(t *testing.T) {
	enterTempDirectory(t, map[string]string{"job.go": formatClassicApp("x") + `func init() { panic("no config") }`})
	_, err := resolveAndOpen(t, "job.go")
	assertErrorContains(t, err, "loading job.go: panic: no config", "job.go:")
}

func resolveAndOpen(t *testing.T, name string) (*app.App, error) {
	p, err := Resolve(t.Context(), name)
	if err != nil {
		return nil, err
	}
	return p.Open()
}
