package loader

import (
	"bytes"
	"fmt"
	"go/ast"
	"os"
	"path/filepath"
	"plugin"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"mapreduce/mr/app"
)

// checkPrebuilt rejects declarations that the engine would ignore in a plugin
// that the user built.
//
// Boolean constants and unused, unexported names are in neither the symbol table
// nor DWARF, which has only integer constants. The plugin does record the path
// of its source, so that is inspected if it still exists.
func checkPrebuilt(p *plugin.Plugin) error {
	switch {
	case lookupSymbol(p, stageListSymbol) != nil: // its declarations were checked when it was built
		return nil
	case lookupSymbol(p, "Map") == nil && slices.ContainsFunc(listSymbolNames(p), stageMapPattern.MatchString):
		return errNoStageList
	}
	source := parseSource(findPluginSource(lookupSymbol(p, "Map")))
	for _, constant := range findFlagConstants(source) {
		value, _ := constant.value.(*ast.Ident)
		if name := constant.name.Name; lookupSymbol(p, name) == nil && (value == nil || value.Name != "false") {
			return fmt.Errorf("%s is not exported by a prebuilt plugin: pass the Go source as the app, "+
				"or rebuild the plugin with\n\tvar %s = true", source.formatDeclaration(constant), name)
		}
	}
	if err := checkNearMisses(source); err != nil {
		return err
	}
	return checkExportedNearMisses(p, source)
}

// checkExportedNearMisses returns an error for a symbol that has the type of an
// export that p lacks and a similar name, unless source refers to it.
func checkExportedNearMisses(p *plugin.Plugin, source *sourcePackage) error {
	names := listSymbolNames(p)
	for _, e := range exports {
		if lookupSymbol(p, e.name) != nil {
			continue
		}
		for _, name := range names {
			if !e.isSimilarName(name) || !e.bind(new(app.App), reflect.Indirect(reflect.ValueOf(lookupSymbol(p, name)))) {
				continue
			}
			if declared := source.findDeclaration(name); declared == nil || !source.isReferenced(declared) {
				return &nearMissError{"exported symbol " + name, e}
			}
		}
	}
	return nil
}

// listSymbolNames returns the sorted names that p exports. Package plugin has no
// method for this, and its map is far quicker to read than the file's symbol table.
func listSymbolNames(p *plugin.Plugin) []string {
	var names []string
	if symbols := reflect.ValueOf(p).Elem().FieldByName("syms"); symbols.Kind() == reflect.Map {
		for _, key := range symbols.MapKeys() {
			names = append(names, key.String())
		}
	}
	slices.Sort(names)
	return names
}

// findPluginSource returns the paths of the source files of the package that
// defines mapSymbol, or nil if they are not on this host.
func findPluginSource(mapSymbol plugin.Symbol) []string {
	value := reflect.Indirect(reflect.ValueOf(mapSymbol))
	if value.Kind() != reflect.Func || value.IsNil() {
		return nil
	}
	function := runtime.FuncForPC(value.Pointer())
	if function == nil {
		return nil
	}
	mapPath, _ := function.FileLine(function.Entry())
	host, err := readHostSettings()
	if err != nil || !filepath.IsAbs(mapPath) { // -trimpath removes the directory
		return nil
	}
	mapFile := selectCompiledFiles(filepath.Dir(mapPath), []string{filepath.Base(mapPath)})
	if mapFile == nil {
		return nil
	}
	paths := listPackageFiles(filepath.Dir(mapPath), host)
	// A plugin does not record the file list that it was built from. The other
	// files of the directory are taken to be in it, unless one is another app.
	isAnotherApp := func(path string) bool {
		text, _ := os.ReadFile(path) // parseSource handles an unreadable file
		return path != mapPath && bytes.Contains(text, []byte("func Map("))
	}
	if strings.HasPrefix(function.Name(), "plugin/unnamed-") && (!slices.Contains(paths, mapPath) || slices.ContainsFunc(paths, isAnotherApp)) {
		return mapFile
	}
	return paths
}
