package loader

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// An app without a plain Map declares stages. The name of each declaration is that of its
// stage, then that of an export, and for some exports that of an input: RankCombinePages.

// stageListSymbol, after generatedPrefix, lists each Map and Load of a plugin in source order.
const stageListSymbol = "StageFunctions"

var (
	stageMapPattern = regexp.MustCompile(`^(\p{Lu}.*?)Map(\p{Lu}.*)?$`)

	// inputExports can be declared for one input of a stage, and stageExports only for all.
	inputExports = []string{"Map", "Combine", "SortValues", "Word", "Match", "Blocks"}
	stageExports = []string{"Reduce", "Partition", "TotalOrder", "Output", "Only", "Except"}
)

// A stageLayout has the name of a stage, and the suffix of each Map and Load that it declares.
type stageLayout struct {
	name               string
	inputs, sideInputs []string
}

// parseStageLayouts groups the names that findStageFunctions has returned.
func parseStageLayouts(functionNames []string) (layouts []*stageLayout) {
	for _, name := range functionNames {
		if layout, dataset := findLoadingStage(layouts, name); layout != nil {
			layout.sideInputs = append(layout.sideInputs, dataset)
			continue
		}
		match := stageMapPattern.FindStringSubmatch(name)
		index := slices.IndexFunc(layouts, func(layout *stageLayout) bool { return layout.name == match[1] })
		if index < 0 {
			index, layouts = len(layouts), append(layouts, &stageLayout{name: match[1]})
		}
		layouts[index].inputs = append(layouts[index].inputs, match[2])
	}
	return layouts
}

// findLoadingStage returns the stage and the dataset of name if it has the form STAGELoadDATASET.
func findLoadingStage(layouts []*stageLayout, name string) (_ *stageLayout, dataset string) {
	for _, layout := range layouts {
		if dataset, isLoad := strings.CutPrefix(name, layout.name+"Load"); isLoad && token.IsExported(dataset) {
			return layout, dataset
		}
	}
	return nil, ""
}

// listNames returns every name that the loader binds for the stage.
func (l *stageLayout) listNames() (names []string) {
	for _, export := range slices.Concat(inputExports, stageExports) {
		names = append(names, l.name+export)
	}
	for _, input := range l.inputs {
		for _, export := range inputExports {
			names = append(names, l.name+export+input)
		}
	}
	for _, dataset := range l.sideInputs {
		names = append(names, l.name+"Load"+dataset)
	}
	return names
}

// findStageFunctions returns the name of each Map of a stage and then of each Load, or nil
// if s has a plain Map. A function that is only named like a Map is a helper if s refers to it.
func (s *sourcePackage) findStageFunctions() (names []string) {
	if declared := s.findDeclaration("Map"); declared != nil && declared.keyword != token.TYPE {
		return nil
	}
	mapType := regexp.MustCompile(nearMissRules["Map"].typePattern)
	functions := slices.DeleteFunc(slices.Clone(s.declarations), func(d *declaration) bool { return d.keyword != token.FUNC && d.keyword != token.VAR })
	for _, declared := range functions {
		if stageMapPattern.MatchString(declared.name.Name) && (mapType.MatchString(s.inferType(declared)) || !s.isReferenced(declared)) {
			names = append(names, declared.name.Name)
		}
	}
	layouts := parseStageLayouts(names)
	for _, declared := range functions {
		if layout, _ := findLoadingStage(layouts, declared.name.Name); layout != nil {
			names = append(slices.DeleteFunc(names, func(name string) bool { return name == declared.name.Name }), declared.name.Name)
		}
	}
	return names
}

// listStageDeclarations returns the declarations of s that belong to a stage.
func (s *sourcePackage) listStageDeclarations() (declarations []*declaration) {
	var names []string
	for _, layout := range parseStageLayouts(s.findStageFunctions()) {
		names = append(names, layout.listNames()...)
	}
	for _, declared := range s.declarations {
		if declared.keyword != token.TYPE && slices.Contains(names, declared.name.Name) {
			declarations = append(declarations, declared)
		}
	}
	return declarations
}

// generateStages adds the list of functionNames, a variable for each constant of a stage,
// and the adapter of each typed function.
func generateStages(source *sourcePackage, functionNames []string, code generatedCode) error {
	code.getAddition(source.files[0]).declarations += fmt.Sprintf("var %s%s = %#v\n", generatedPrefix, stageListSymbol, functionNames)
	var functions []string
	for _, declared := range source.listStageDeclarations() {
		if name := declared.name.Name; declared.keyword == token.CONST {
			code.getAddition(declared.file).declarations += fmt.Sprintf("var %s%s = %[2]s\n", generatedPrefix, name)
		} else {
			functions = append(functions, name)
		}
	}
	mapNames := slices.DeleteFunc(slices.Clone(functionNames), func(name string) bool { return !stageMapPattern.MatchString(name) })
	otherNames := slices.DeleteFunc(functions, func(name string) bool { return slices.Contains(functionNames, name) })
	return generateAdapter(source, mapNames, otherNames, code)
}
