package loader

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
)

// A plugin cannot export every declaration of an app, so the loader generates
// code for the others. If that code declares generatedPrefix+NAME, the symbol is
// bound instead of NAME.
const generatedPrefix = "MapReduceGenerated"

// generatedCode is the code to compile with each file that needs any.
type generatedCode map[*sourceFile]*fileAddition

type fileAddition struct {
	imports      string // follows the package clause on its line
	declarations string // follows the file
}

func (c generatedCode) getAddition(file *sourceFile) *fileAddition {
	if c[file] == nil {
		c[file] = new(fileAddition)
	}
	return c[file]
}

func generateCode(source *sourcePackage) (generatedCode, error) {
	code := generatedCode{}
	if functionNames := source.findStageFunctions(); functionNames != nil {
		return code, generateStages(source, functionNames, code)
	}
	for _, constant := range findFlagConstants(source) {
		code.getAddition(source.files[0]).declarations += fmt.Sprintf("var %s%s = bool(%[2]s)\n", generatedPrefix, constant.name.Name)
	}
	return code, generateAdapter(source, []string{"Map"}, []string{"Combine", "Reduce"}, code)
}

// findFlagConstants returns the constants that stand for a boolean export. One
// that is not known to be boolean is a helper if source refers to it.
func findFlagConstants(source *sourcePackage) []*declaration {
	var constants []*declaration
	for _, e := range exports {
		declared := source.findDeclaration(e.name)
		if declared != nil && declared.keyword == token.CONST && nearMissRules[e.name].typePattern == flagTypePattern &&
			(source.inferType(declared) == "bool" || !source.isReferenced(declared)) {
			constants = append(constants, declared)
		}
	}
	return constants
}

// writeOverlay writes the generated code for source into workDirectory, and
// returns the flags that make go build compile it in the directory of source.
// Without generated code there are no flags, and the build ID is that of a plain
// go build. The path of workDirectory does not affect the build ID.
//
// The code is added to copies of the app's files, whose line numbers it keeps.
// A separate file is not possible: to name a plugin that is built from a file
// list, the go command reads each file from disk, and ignores the overlay.
func writeOverlay(source *sourcePackage, workDirectory string) ([]string, error) {
	code, err := generateCode(source)
	if err != nil || len(code) == 0 {
		return nil, err
	}
	replacements := map[string]string{}
	for file, addition := range code {
		name, clauseEnd := filepath.Base(file.path), source.getOffset(file.syntax.Name.End())
		replacements[name] = filepath.Join(workDirectory, name)
		text := slices.Concat(file.text[:clauseEnd], []byte(addition.imports), file.text[clauseEnd:], []byte("\n//line mapreduce-generated.go:1\n"+addition.declarations))
		if err := os.WriteFile(replacements[name], text, 0o666); err != nil {
			return nil, err
		}
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	if err != nil {
		return nil, err
	}
	overlayPath := filepath.Join(workDirectory, "overlay.json")
	return []string{"-overlay=" + overlayPath}, os.WriteFile(overlayPath, overlay, 0o666)
}

// inspectSource parses the targets of a build in directory, and rejects
// declarations that the engine would otherwise ignore.
func inspectSource(directory string, targets []string, host buildSettings) (*sourcePackage, error) {
	paths := selectCompiledFiles(directory, targets)
	if slices.Equal(targets, []string{"."}) {
		paths = listPackageFiles(directory, host)
	}
	source := parseSource(paths)
	if source.findStageFunctions() != nil {
		return source, checkStageNearMisses(source)
	}
	for _, constant := range findFlagConstants(source) {
		if inferred := source.inferType(constant); inferred != "bool" && inferred != unknownType {
			return nil, fmt.Errorf("%s is not a boolean; expected\n\tconst %s = true", source.formatDeclaration(constant), constant.name.Name)
		}
	}
	return source, cmp.Or(checkNearMisses(source), checkUnusedDriver(source))
}
