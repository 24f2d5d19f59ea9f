package loader

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"plugin"
	"runtime/debug"
	"slices"
	"strings"
)

// checkoutMismatchFormat is the error for a plugin that imports this module.
// Rebuilding such a plugin does not help if its import resolves to another
// checkout, since the directory is part of a package's fingerprint.
const checkoutMismatchFormat = `it imports package %s from another checkout or version than this program was built from.
Either remove the app's imports of mapreduce/..., declare the types in the app, and pass its Go source as the app:
	type KeyValue struct{ Key, Value string }
	type Task interface{ Emit(key, value []byte) } // with the methods that the app calls
or build the commands in the CHECKOUT that the app imports, and pass the app's Go source to those in CHECKOUT/bin:
	make -C CHECKOUT commands`

var errNotPlugin = errors.New("it is not a Go plugin: the app comes before the inputs, and is a Go file or directory, " +
	"or the output of go build -buildmode=plugin; to run a script or program, use -mapper")

// openPlugin is plugin.Open with errors that say what is wrong and how to fix it.
// Some files make plugin.Open crash instead of fail, such as a C library or a
// plugin with another runtime, so it looks at the build information first.
func openPlugin(path string) (*plugin.Plugin, error) {
	host, err := readHostSettings()
	if err != nil {
		return nil, err
	}
	info, err := readPluginInfo(path)
	if err != nil {
		return nil, err
	}
	return openWithSettings(path, host, parseBuildSettings(info))
}

// readPluginInfo returns the build information of the file at path, or errNotPlugin.
func readPluginInfo(path string) (*debug.BuildInfo, error) {
	info, err := buildinfo.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if err != nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "plugin"}) {
		return nil, errNotPlugin
	}
	return info, nil
}

// openWithSettings opens a plugin that was built with the settings guest.
func openWithSettings(path string, host, pluginSettings buildSettings) (*plugin.Plugin, error) {
	differingKeys := host.listDifferences(pluginSettings)
	if !slices.ContainsFunc(differingKeys, changesRuntime) {
		p, err := plugin.Open(path)
		if err == nil {
			return p, nil
		}
		_, pkg, ok := strings.Cut(err.Error(), "different version of package ")
		if !ok {
			return nil, err
		}
		if strings.HasPrefix(pkg, "mapreduce/") {
			return nil, fmt.Errorf(checkoutMismatchFormat, pkg)
		}
		if len(differingKeys) == 0 {
			return nil, newMismatchError("another version of package "+pkg+" than this program", host.formatBuildCommand(path, nil))
		}
	}
	return nil, newMismatchError(pluginSettings.formatSettings(differingKeys)+", but this program with "+host.formatSettings(differingKeys), host.formatBuildCommand(path, differingKeys))
}

// changesRuntime reports whether a difference in the setting key always makes a plugin
// incompatible. Others, such as build tags, do so only if they affect a shared package.
func changesRuntime(key string) bool {
	return slices.Contains([]string{goVersion, "GOOS", "GOARCH", "GOEXPERIMENT", "-race", "-msan", "-asan", "-trimpath"}, key)
}

func newMismatchError(difference, command string) error {
	return fmt.Errorf("it was built with %s: name its Go file or directory instead, or rebuild it:\n\t%s", difference, command)
}
