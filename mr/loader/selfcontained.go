package loader

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mapreduce/mr/internal/digest"
	"mapreduce/mr/internal/eviction"
)

// An app is self-contained if it consists of Go files that import only the standard library
// and embed nothing. All inputs of its build are then known without the go command, whose
// check of an up-to-date plugin takes several times as long as a small job.

// dependencyTemplate makes go list print one "." for a self-contained app and its dependencies.
const dependencyTemplate = `{{if not .Standard}}.{{if or .EmbedPatterns .CgoFiles .SFiles .SysoFiles}}+{{end}}{{end}}`

// computeContentKey returns a digest of all that determines the plugin of b if it is
// self-contained, or "" if that is unknown.
func (b *pluginBuild) computeContentKey(source *sourcePackage) string {
	executable, err := os.Executable()
	if err != nil || len(source.files) == 0 {
		return ""
	}
	generatorID := readBuildIDNote(executable) // this program adds code to the app
	if generatorID == nil {
		return ""
	}
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !isEnvironmentVariable(entry) })
	slices.Sort(environment)
	configDirectory, _ := os.UserConfigDir()
	return digest.HashWrites(func(w io.Writer) {
		fmt.Fprintf(w, "%q %q %q %q %q", generatorID, b.directory, b.targets, b.host, environment)
		for _, path := range []string{filepath.Join(findModuleRoot(b.directory), "go.mod"), filepath.Join(configDirectory, "go", "env")} {
			text, _ := os.ReadFile(path) // either file may be missing
			fmt.Fprintf(w, "%q", text)
		}
		for _, file := range source.files {
			fmt.Fprintf(w, "%q %d %s", file.path, len(file.text), file.text)
		}
	}).FormatShort()
}

// findPluginByContent returns the cached plugin that the file at contentPath names, or "".
// isKnownDependent is true if that file says that the app is not self-contained.
func findPluginByContent(contentPath string) (pluginPath string, isKnownDependent bool) {
	name, err := os.ReadFile(contentPath)
	if err != nil || eviction.MarkUsed(contentPath) != nil {
		return "", false
	}
	if len(name) == 0 {
		return "", true
	}
	if pluginPath = filepath.Join(filepath.Dir(contentPath), string(name)); eviction.MarkUsed(pluginPath) != nil {
		return "", false
	}
	return pluginPath, false
}

// recordContent stores at contentPath the name of pluginPath if the app is self-contained, and
// otherwise an empty file. After a failure it stores nothing, and the next build tries again.
func (b *pluginBuild) recordContent(ctx context.Context, contentKey, contentPath, pluginPath, workDirectory string) {
	output, err := b.runGo(ctx, workDirectory, "list", "-deps", "-f", dependencyTemplate)
	if err != nil {
		return
	}
	// The go command may have read a later version of the source than contentKey describes.
	if source, err := inspectSource(b.directory, b.targets, b.host); err != nil || b.computeContentKey(source) != contentKey {
		return
	}
	name := ""
	if strings.TrimSpace(output) == "." {
		name = filepath.Base(pluginPath)
	}
	replaceFile(contentPath, filepath.Join(workDirectory, "content"), name)
}
