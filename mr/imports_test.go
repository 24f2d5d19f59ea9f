package mr

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// importLayers lists the packages under mr/internal from top to bottom. A package may
// import only those of lower layers, so the coordinator and the worker cannot import each
// other. A subpackage is in the layer of its parent, and may import within that tree.
var importLayers = [][]string{
	{"coordinator", "worker"},
	{"protocol"},
	{"cache"},
	{"workdir"},
	{"commitrecord"},
	{"executor"},
	{"taskresult"},
	{"program"},
	{"plainpython"},
	{"plainrows", "pyformat"},
	{"record", "namedoutput"},
	{"shuffle", "output", "input"},
	{"codec", "rows"},
	{"command"},
	{"format"},
	{"storage", "manifest", "resultformat", "typecodec"},
	{"kvfile", "journal", "transport", "eviction", "fingerprint", "gobtest"},
	{"../app", "../status", "rclone"},
	{"python"},
	{"tempdir"},
	{"apptask", "subprocess", "flock"},
	{"hashtable", "disk", "digest"},
	{"simd", "hadoop", "offheap", "biased", "counter", "fspath", "parallel", "progress", "ranking", "adapter", "pyvalue"},
}

func TestImportsPointDownwards(t *testing.T) {
	// findLayer returns the root of importPath's tree, and its layer or -1.
	findLayer := func(importPath string) (root string, layer int) {
		root = strings.Replace(importPath, "mapreduce/mr/", "../", 1)
		if name, isInternal := strings.CutPrefix(root, "../internal/"); isInternal {
			root, _, _ = strings.Cut(name, "/")
		}
		return root, slices.IndexFunc(importLayers, func(names []string) bool { return slices.Contains(names, root) })
	}
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./app", "./status").Output()
	requireNoError(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		root, layer := findLayer(paths[0])
		if layer < 0 {
			t.Errorf("%s is in no layer; add it to importLayers", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			importedRoot, importedLayer := findLayer(imported)
			if strings.HasPrefix(imported, "mapreduce/") && importedRoot != root && importedLayer <= layer {
				t.Errorf("%s imports %s, expected only packages of lower layers", paths[0], imported)
			}
		}
	}
}
