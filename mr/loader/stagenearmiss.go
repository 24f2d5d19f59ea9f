package loader

import (
	"errors"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

var errUnusedDeclaration = errors.New("it is never called or read by the engine")

var (
	// engineFunctionPattern matches the type of a function that takes a Task, a Driver, an emit function or a sequence.
	engineFunctionPattern = regexp.MustCompile(`^func\((Task\b|Driver\b|Seq\)|.*,func\([^()]+\)\(\)\))`)
	// optionTypePattern matches the types of the other declarations of a stage.
	optionTypePattern = regexp.MustCompile(`^(bool|string|\?|func\(.*)$`)
)

// checkStageNearMisses returns an error for a declaration of an app with stages that has no
// effect, although its type or its name suggests that it belongs to a stage.
func checkStageNearMisses(source *sourcePackage) error {
	layouts, bound := parseStageLayouts(source.findStageFunctions()), source.listStageDeclarations()
	for _, declared := range source.declarations {
		name, inferred := declared.name.Name, source.inferType(declared)
		if declared.keyword == token.TYPE || slices.Contains(bound, declared) || slices.Contains([]string{"Setup", "Drive", "_"}, name) {
			continue
		}
		isSimilar := optionTypePattern.MatchString(inferred) && resemblesStageDeclaration(name, layouts)
		if (isSimilar || engineFunctionPattern.MatchString(inferred)) && !source.isReferenced(declared) {
			var stageNames []string
			for _, layout := range layouts {
				stageNames = append(stageNames, layout.name)
			}
			return fmt.Errorf("%s: %w; rename it, or delete it if it is unused.\nExpected Setup, Drive, or the name of a stage (%s) followed by one of\n"+
				"\t%s, LoadDATASET, or\n\t%s, each with an optional DATASET or InputN", source.formatDeclaration(declared), errUnusedDeclaration,
				strings.Join(stageNames, ", "), strings.Join(stageExports, ", "), strings.Join(inputExports, ", "))
		}
	}
	return nil
}

// resemblesStageDeclaration reports whether name is similar to that of an export, after no
// prefix or after one that is similar to the name of a stage, and before any suffix.
func resemblesStageDeclaration(name string, layouts []*stageLayout) bool {
	isExport := func(text string) bool {
		return slices.ContainsFunc(slices.Concat(inputExports, stageExports), func(exportName string) bool {
			return text == exportName || export{name: exportName}.isSimilarName(text) ||
				isWithinEditDistance(strings.ToLower(text), strings.ToLower(exportName), len(exportName)/4)
		})
	}
	for start := range name {
		prefix := strings.ToLower(strings.TrimSuffix(name[:start], "_"))
		isStage := slices.ContainsFunc(layouts, func(l *stageLayout) bool {
			return isWithinEditDistance(prefix, strings.ToLower(l.name), 1+len(l.name)/5)
		})
		if (isStage || token.IsExported(name)) && isExport(name[start:]) {
			return true
		}
		for end := start + 1; isStage && end < len(name); end++ {
			if token.IsExported(name[end:]) && isExport(name[start:end]) {
				return true
			}
		}
	}
	return false
}

// checkUnusedDriver returns an error if an app with a plain Map declares a driver.
func checkUnusedDriver(source *sourcePackage) error {
	declared := source.findDeclaration("Drive")
	if declared == nil || !strings.Contains(string(source.getText(declared.file, declared.node)), ".RunStage(") {
		return nil
	}
	return fmt.Errorf("%s: %w, since the app has a plain Map; begin the name of each Map with that of its stage, as in CountMap",
		source.formatDeclaration(declared), errUnusedDeclaration)
}
