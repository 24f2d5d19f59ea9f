package loader

import (
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
)

// buildSettings are the build options that must be equal in a program and its plugins. The
// keys are flags of go build, environment variables and goVersion.
type buildSettings map[string]string

const goVersion = "Go version"

// defaultFlags are the flags that change how the standard library is compiled,
// with the values for which build information leaves them out.
var defaultFlags = buildSettings{
	"-race": "false", "-msan": "false", "-asan": "false", "-trimpath": "false",
	"-pgo": "off", "-tags": "", "-gcflags": "", "-asmflags": "",
}

func parseBuildSettings(info *debug.BuildInfo) buildSettings {
	s := maps.Clone(defaultFlags)
	s[goVersion] = info.GoVersion
	s["GOEXPERIMENT"] = ""
	for _, setting := range info.Settings {
		if _, ok := defaultFlags[setting.Key]; ok || isEnvironmentVariable(setting.Key) {
			s[setting.Key] = setting.Value
		}
	}
	return s
}

func isEnvironmentVariable(key string) bool {
	return strings.HasPrefix(key, "GO") || strings.HasPrefix(key, "CGO_")
}

// readHostSettings returns the settings of the running program.
func readHostSettings() (buildSettings, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil, errors.New("this program has no build information to match a plugin with: rebuild it with go build")
	}
	s := parseBuildSettings(info)
	if s["CGO_ENABLED"] == "0" {
		return nil, errors.New("this program was built without cgo, which plugins need: install a C compiler and rebuild it with CGO_ENABLED=1")
	}
	return s, nil
}

// formatFlags returns the flags that make go build use s, whatever GOFLAGS says.
func (s buildSettings) formatFlags() []string {
	flags := []string{"-cover=false", "-linkshared=false"}
	for _, key := range slices.Sorted(maps.Keys(defaultFlags)) {
		if isPerPackageFlag(key) {
			flags = append(flags, key+"=all=")
		}
		flags = append(flags, key+"="+s[key])
	}
	return flags
}

// isPerPackageFlag reports whether key is a flag whose values accumulate: each
// package gets the last value whose pattern matches it. Only the pattern "all"
// resets what GOFLAGS has set. Build information records the last value.
func isPerPackageFlag(key string) bool { return key == "-gcflags" || key == "-asmflags" }

// formatEnvironment returns the environment variables that make go build use s.
func (s buildSettings) formatEnvironment() []string {
	var env []string
	for key, value := range s {
		if isEnvironmentVariable(key) {
			env = append(env, key+"="+value)
		}
	}
	if release := s.getGoRelease(); version.IsValid(release) {
		env = append(env, "GOTOOLCHAIN="+release)
	}
	return env
}

// getGoRelease returns the Go version without the experiments that may follow it.
func (s buildSettings) getGoRelease() string {
	release, _, _ := strings.Cut(s[goVersion], "X:")
	return strings.TrimRight(release, " -")
}

// listDifferences returns, in order, the keys of s for which other has another value.
func (s buildSettings) listDifferences(other buildSettings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(key string) bool { return s[key] == other[key] })
}

// formatSettings returns the settings with the given keys, for a message.
func (s buildSettings) formatSettings(keys []string) string {
	var words []string
	for _, key := range keys {
		if key == goVersion {
			words = append(words, s[key])
		} else {
			words = append(words, s.formatSetting(key))
		}
	}
	return strings.Join(words, " ")
}

// formatBuildCommand returns a shell command that builds the plugin at path with s. It
// includes the flags that are not defaults, and the settings in wrong.
func (s buildSettings) formatBuildCommand(path string, differingKeys []string) string {
	words := []string{"go build -buildmode=plugin"}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value, isFlag := defaultFlags[key]
		switch {
		case isPerPackageFlag(key) && slices.Contains(differingKeys, key):
			words = append(words, key+"=all=", s.formatSetting(key))
		case isFlag && (s[key] != value || slices.Contains(differingKeys, key)):
			words = append(words, s.formatSetting(key))
		case isEnvironmentVariable(key) && slices.Contains(differingKeys, key):
			words = slices.Insert(words, 0, s.formatSetting(key))
		case key == goVersion && slices.Contains(differingKeys, key):
			words = slices.Insert(words, 0, "GOTOOLCHAIN="+s.getGoRelease())
		}
	}
	return fmt.Sprintf("%s -o %s SOURCE", strings.Join(words, " "), quoteShellWord(path))
}

// formatSetting returns one setting as it is typed in a shell.
func (s buildSettings) formatSetting(key string) string {
	if s[key] == "true" {
		return key
	}
	return key + "=" + cmp.Or(quoteShellWord(s[key]), "''")
}

// quoteShellWord returns text as one shell word.
func quoteShellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\`$&|;<>()[]{}*?!#~") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
